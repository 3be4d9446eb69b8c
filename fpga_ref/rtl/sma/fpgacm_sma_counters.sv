// Performance management: the port's counters, as `perfquery` reads and clears them.
module fpgacm_sma_counters (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        received,
    input  wire logic [10:0] received_words,
    input  wire logic        receive_error,
    input  wire logic        sent,
    input  wire logic [10:0] sent_words,
    input  wire logic        discarded,
    input  wire logic        went_down,

    input  wire logic        checks,
    input  wire logic [8:0]  at,
    input  wire logic [15:0] word,
    input  wire logic [4:0]  attribute,
    input  wire logic        clears,   // Those that the request selects.
    input  wire logic [7:0]  request,  // Its byte, two cycles behind `at`.
    output      logic [7:0]  shown     // The answer's, as far behind.
);
  localparam logic [8:0] COUNTER_SELECT_AT = fpgacm_sma_pkg::DATA_AT + 9'd2;
  localparam logic [15:0] HAS_EXTENDED_COUNTERS = 16'd1 << 10;
  // Bits of PortCounters' select. The traffic's four are the extended form's lowest.
  localparam int LINK_DOWNED = 2;
  localparam int RECEIVE_ERRORS = 3;
  localparam int TRANSMIT_DISCARDS = 6;
  localparam int TRAFFIC = 12;

  logic [15:0] select_q;
  logic is_extended_q, copies_q, discarded_q;

  wire [15:0] cleared = {16{rst}} | (clears ? select_q : 16'd0);
  wire unused = &cleared;

  always_ff @(posedge clk) begin
    is_extended_q <= (attribute == fpgacm_sma_pkg::PORT_COUNTERS_EXTENDED);
    if (checks && (at == (COUNTER_SELECT_AT + 9'd1))) begin
      select_q <= is_extended_q ? (word << TRAFFIC) : word;
    end
    discarded_q <= discarded && !rst;  // It may be the answer to the Set that clears its count.
    // An answer's counts are those of one moment, before its first byte of data.
    copies_q <= !at[6];
  end

  logic [7:0] link_downed;
  logic [15:0] receive_errors, held_receive_errors_q, transmit_discards;

  fpgacm_sma_count #(
      .BITS(8)
  ) downs (
      .clk,
      .clears(cleared[LINK_DOWNED]),
      .counts(went_down),
      .count(link_downed)
  );
  fpgacm_sma_count errors (
      .clk,
      .clears(cleared[RECEIVE_ERRORS]),
      .counts(receive_error),
      .count(receive_errors)
  );
  fpgacm_sma_count discards (
      .clk,
      .clears(cleared[TRANSMIT_DISCARDS]),
      .counts(discarded_q),
      .count(transmit_discards)
  );
  always_ff @(posedge clk) if (copies_q) held_receive_errors_q <= receive_errors;

  // Words sent and received, and then packets. The first is at the top.
  logic [255:0] totals;
  logic [3:0] is_large;

  genvar i;
  generate
    for (i = 0; i < 4; i = i + 1) begin : traffic
      fpgacm_sma_total counter (
          .clk,
          .clears(cleared[TRAFFIC+i]),
          .counts(((i % 2) == 0) ? sent : received),
          .amount((i == 0) ? sent_words : (i == 1) ? received_words : 11'd1),
          .copies(copies_q),
          .total(totals[64*(3-i)+:64]),
          .is_large(is_large[i])
      );
    end
  endgenerate

  wire [511:0] class_port_info = {
    fpgacm_sma_pkg::VERSION,
    fpgacm_sma_pkg::VERSION,
    HAS_EXTENDED_COUNTERS,
    {27'd0, fpgacm_sma_pkg::RESPONSE_TIME},
    448'd0
  };
  wire [511:0] port_counters = {
    56'd0,
    link_downed,            //  7
    held_receive_errors_q,  //  8
    32'd0,
    transmit_discards,      // 14
    384'd0
  };

  // Both forms end their traffic at byte 40. It begins at 8 or 24.
  wire [5:0] index = at[5:0];
  wire [4:0] traffic_index = index[4:0] - 5'd8;
  wire is_class = (attribute == fpgacm_sma_pkg::CLASS_PORT_INFO);

  logic [4:0] total_index_q;
  logic [7:0] other_q, total_q;
  logic is_traffic_q, is_select_q;

  always_ff @(posedge clk) begin
    is_traffic_q <= !is_class && (index >= (is_extended_q ? 6'd8 : 6'd24)) && (index < 6'd40);
    is_select_q <= !is_class && (index >= 6'd1) && (index < 6'd4);
    total_index_q <= is_extended_q ? traffic_index : {traffic_index[3:2], 1'b1, index[1:0]};
    total_q <= totals[{~total_index_q, 3'b0}+:8];
    if (!is_extended_q && is_large[total_index_q[4:3]]) total_q <= '1;
    if (is_extended_q) other_q <= '0;
    else if (is_class) other_q <= fpgacm_sma_pkg::byte_of(class_port_info, index);
    else other_q <= fpgacm_sma_pkg::byte_of(port_counters, index);
  end

  assign shown = is_traffic_q ? total_q : is_select_q ? request : other_q;
endmodule
