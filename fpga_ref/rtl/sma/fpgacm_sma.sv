// The management agents of an InfiniBand port: it answers the subnet manager and `perfquery`, as
// ref::InfiniBandPort does. It checks a request while that goes into a RAM, and then reads it out
// again, changed into its answer. Each byte has several cycles, so no path is long.
module fpgacm_sma #(
    parameter logic [511:0] DESCRIPTION = "fpgacm",  // Up to 64 characters.
    parameter logic [23:0]  VENDOR_ID   = 0,         // With 0, the top of `node_guid`.
    parameter logic [15:0]  DEVICE_ID   = 0,
    parameter logic [31:0]  REVISION    = 0,
    parameter int           LINK_LANES  = 4,         // 1, 4, 8 or 12.
    parameter int           LINK_SPEED  = 4          // As verbs give it: 4 is QDR, 32 is EDR.
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     node_guid,
    input  wire logic [63:0]                     port_guid,
    input  wire logic [3:0]                      mtu,  // The largest: 1 to 5, for 256 to 4096.

    // Frames from the LRH through the ICRC, which you have checked: those of lane 15, and MADs for
    // QP 1 that are not your CM's.
    input  wire logic [7:0]  s_tdata,
    input  wire logic        s_tlast,
    input  wire logic        s_tvalid,
    output      logic        s_tready,
    output      logic [7:0]  m_tdata,
    output      logic        m_tlast,
    output      logic        m_tvalid,  // It falls inside a frame.
    input  wire logic        m_tready,

    // What the manager has set, in the codes of PortInfo.
    output      logic [15:0] lid,
    output      logic [3:0]  link_state,
    output      logic [3:0]  link_mtu,
    output      logic [3:0]  link_widths,
    output      logic [3:0]  link_speeds,
    output      logic [3:0]  link_extended_speeds,
    output      logic        link_retrain,  // For a cycle, behind the answer that must leave first.
    input  wire logic        link_lost,     // For a cycle, or for as long as the link is down.

    // All the port's traffic, this module's too. Each is for a cycle; a word is four bytes.
    input  wire logic        received,
    input  wire logic [10:0] received_words,
    input  wire logic        receive_error,
    input  wire logic        sent,
    input  wire logic [10:0] sent_words,
    input  wire logic        data_arrived   // A packet for `lid`. It makes an Armed port Active.
);
  typedef enum logic [3:0] {
    TAKE, COMPARE, CHECK,              // For each byte of a request.
    JUDGE, DECIDE,
    ADDRESS, READ, MIX, CHOOSE, OFFER  // For each byte of its answer.
  } step_t;

  step_t step_q, step_d;
  logic [8:0] at_q;
  logic [15:0] word_q;  // The last two bytes that came.
  logic is_last_q, is_too_long_q, is_whole_q, is_answering_q, must_retrain_q, retrain_q;
  logic answers;

  wire takes = s_tvalid && s_tready;
  wire gives = m_tvalid && m_tready;
  wire compares = (step_q == COMPARE);
  wire checks = (step_q == CHECK);
  wire judges = (step_q == JUDGE);
  wire decides = (step_q == DECIDE);
  wire chooses = (step_q == CHOOSE);
  wire is_at_end = (at_q == fpgacm_sma_pkg::LAST_AT);

  assign s_tready = (step_q == TAKE);
  assign m_tvalid = (step_q == OFFER);
  assign m_tlast = is_last_q;
  assign link_retrain = retrain_q;

  always_comb begin
    step_d = step_q;
    case (step_q)
      TAKE:    if (s_tvalid) step_d = COMPARE;
      COMPARE: step_d = CHECK;
      CHECK:   if (is_last_q) step_d = JUDGE; else step_d = TAKE;
      JUDGE:   step_d = DECIDE;
      DECIDE:  if (answers) step_d = ADDRESS; else step_d = TAKE;
      ADDRESS: step_d = READ;
      READ:    step_d = MIX;
      MIX:     step_d = CHOOSE;
      CHOOSE:  step_d = OFFER;
      OFFER: begin
        if (m_tready && is_last_q) step_d = TAKE;
        else if (m_tready) step_d = ADDRESS;
      end
      default: step_d = TAKE;
    endcase
  end

  logic takes_link_down;

  always_ff @(posedge clk) begin
    step_q <= step_d;
    if (checks || gives) at_q <= is_last_q ? fpgacm_sma_pkg::LRH_AT : (at_q + 9'd1);
    if (takes) word_q <= {word_q[7:0], s_tdata};
    if (takes) is_last_q <= s_tlast;
    if (chooses) is_last_q <= is_at_end;
    if (checks) is_too_long_q <= !is_last_q && (is_too_long_q || is_at_end);
    if (checks) is_whole_q <= is_at_end && !is_too_long_q;
    if (decides) is_answering_q <= answers;
    if (gives && is_last_q) is_answering_q <= 1'b0;
    must_retrain_q <= takes_link_down || (must_retrain_q && is_answering_q);
    retrain_q <= must_retrain_q && !is_answering_q;
    if (rst) begin
      step_q <= TAKE;
      at_q <= fpgacm_sma_pkg::LRH_AT;
      is_too_long_q <= 1'b0;
      is_answering_q <= 1'b0;
      must_retrain_q <= 1'b0;
      retrain_q <= 1'b0;
    end
  end

  logic [8:0] request_at;
  logic [7:0] request_byte, request_q, stored, info_kept, info_added, counters_byte;
  logic [7:0] status;
  logic [5:0] hops;
  logic [4:0] attribute;
  logic [3:0] sl;
  logic [2:0] lmc;
  logic [1:0] protection;
  logic is_smp, is_directed, is_set, is_to_any, returns_directed, is_full_member;
  logic has_data, applies, hides_key, may_set, sets_port, clears_counters, went_down;
  logic was_malformed, was_data, was_barred;
  logic had_right_key, had_wrong_key, had_wrong_pkey, had_wrong_qkey;

  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(512)
  ) frame (
      .clk,
      .write(compares),
      .write_address(at_q),
      .write_data(word_q[7:0]),
      .read(1'b1),
      .read_address(request_at),
      .read_data(request_byte)
  );
  always_ff @(posedge clk) request_q <= request_byte;

  fpgacm_sma_tables tables (
      .clk,
      .rst,
      .at(at_q),
      .is_answering(is_answering_q),
      .attribute,
      .sl,
      .writes(applies && chooses),
      .wanted(request_q),
      .stored
  );
  fpgacm_sma_request request (
      .clk,
      .rst,
      .checks,
      .at(at_q),
      .word(word_q),
      .stored,
      .judges,
      .is_whole(is_whole_q),
      .lid,
      .lmc,
      .link_state,
      .protection,
      .may_set,
      .is_smp,
      .is_directed,
      .is_set,
      .is_to_any,
      .returns_directed,
      .is_full_member,
      .sl,
      .hops,
      .attribute,
      .status,
      .has_data,
      .applies,
      .hides_key,
      .answers,
      .sets_port,
      .clears_counters,
      .was_malformed,
      .was_data,
      .was_barred,
      .had_right_key,
      .had_wrong_key,
      .had_wrong_pkey,
      .had_wrong_qkey
  );
  fpgacm_sma_port_info #(
      .LINK_LANES(LINK_LANES),
      .LINK_SPEED(LINK_SPEED)
  ) port_info (
      .clk,
      .rst,
      .now,
      .mtu,
      .checks,
      .at(at_q),
      .word(word_q),
      .may_set,
      .sets(sets_port),
      .takes_link_down,
      .link_lost,
      .data_arrived(data_arrived || was_data),
      .had_right_key,
      .had_wrong_key,
      .had_wrong_pkey,
      .had_wrong_qkey,
      .went_down,
      .lid,
      .lmc,
      .protection,
      .link_state,
      .link_mtu,
      .link_widths,
      .link_speeds,
      .link_extended_speeds,
      .hides_key,
      .kept(info_kept),
      .added(info_added)
  );
  fpgacm_sma_counters counters (
      .clk,
      .rst,
      .received,
      .received_words,
      .receive_error(receive_error || was_malformed),
      .sent,
      .sent_words,
      .discarded(was_barred),
      .went_down,
      .checks,
      .at(at_q),
      .word(word_q),
      .attribute,
      .clears(clears_counters),
      .request(request_q),
      .shown(counters_byte)
  );
  fpgacm_sma_answer #(
      .DESCRIPTION(DESCRIPTION),
      .VENDOR_ID(VENDOR_ID),
      .DEVICE_ID(DEVICE_ID),
      .REVISION(REVISION)
  ) answer (
      .clk,
      .node_guid,
      .port_guid,
      .lid,
      .is_smp,
      .is_directed,
      .is_set,
      .is_to_any,
      .returns_directed,
      .is_full_member,
      .hops,
      .attribute,
      .status,
      .has_data,
      .applies,
      .at(at_q),
      .request_at,
      .request(request_q),
      .stored,
      .info_kept,
      .info_added,
      .counters_byte,
      .begins(decides),
      .chooses,
      .gives,
      .data(m_tdata)
  );
endmodule
