// Appends the ICRC to each frame, or checks the one that ends it, at a beat a cycle.
//
// The last beat goes through the CRC as if zeros filled it. Later stages then take those zeros out
// again, by powers of two, so only a 32-bit matrix is ever inside the loop.
module fpgacm_icrc #(
    parameter int WIDTH      = 64,
    parameter bit INSERT     = 1,
    parameter bit INFINIBAND = 0,  // Frames start at the LRH. Otherwise they are RoCEv2, on IPv4 or IPv6,
    parameter int IP_OFFSET  = 14  // with so many bytes ahead of the IP header: 0, 14, or 18 with a VLAN tag.
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [WIDTH-1:0]   s_tdata,
    input  logic [WIDTH/8-1:0] s_tkeep,
    input  logic               s_tlast,
    input  logic               s_tuser,  // With s_tlast, when inserting: make the ICRC wrong.
    input  logic               s_tvalid,
    output logic               s_tready,
    output logic [WIDTH-1:0]   m_tdata,
    output logic [WIDTH/8-1:0] m_tkeep,
    output logic               m_tlast,
    output logic               m_tuser,  // With m_tlast, when checking: the ICRC is wrong.
    output logic               m_tvalid,
    input  logic               m_tready
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME
  `define BITS_OF(START, F) \
    (((1024'b1 << fpgacm_wire_pkg::F``_WIDTH) - 1) << 1024 - 8 * (START + fpgacm_wire_pkg::F``_BYTE) - \
     fpgacm_wire_pkg::F``_BIT - fpgacm_wire_pkg::F``_WIDTH)

  localparam int LANES = WIDTH / 8;
  localparam int REWINDS = $clog2(LANES);
  localparam int STAGES = 3 + REWINDS;
  localparam int SKIPPED = INFINIBAND ? 0 : IP_OFFSET;
  localparam int GRH_AT = INFINIBAND ? `WIRE(LRH_SIZE) : IP_OFFSET;  // An IPv6 header has a GRH's layout.
  localparam int UDP = INFINIBAND ? 0 : `WIRE(UDP_SIZE);
  localparam int SHORT_BTH_AT = GRH_AT + UDP + (INFINIBAND ? 0 : `WIRE(IPV4_SIZE));
  localparam int LONG_BTH_AT = GRH_AT + UDP + `WIRE(GRH_SIZE);
  // The bit that tells the long headers from the short: of the LRH's next header, or the IP version.
  localparam int LONG_BIT = INFINIBAND ? 8 * `WIRE(LRH_NEXT_HEADER_BYTE) : 8 * IP_OFFSET + 5;
  localparam int HEAD_BEATS = 128 / LANES;

  // The bits that count as ones, since a switch or a router may change them. Byte 0 is lowest.
  function automatic logic [1023:0] variant_bits(input bit is_long);
    logic [1023:0] bits;
    int bth;
    bth  = is_long ? LONG_BTH_AT : SHORT_BTH_AT;
    bits = 1024'hff << 1024 - 8 * (bth + `WIRE(BTH_FECN_BYTE) + 1);
    if (!INFINIBAND) bits = bits | `BITS_OF(bth - UDP, UDP_CHECKSUM);
    if (is_long) begin
      bits = bits | `BITS_OF(GRH_AT, GRH_TRAFFIC_CLASS) | `BITS_OF(GRH_AT, GRH_FLOW_LABEL) | `BITS_OF(GRH_AT, GRH_HOP_LIMIT);
      if (INFINIBAND) bits = bits | ~(~1024'b0 >> 8 * GRH_AT);
    end else if (INFINIBAND) begin
      bits = bits | `BITS_OF(0, LRH_VIRTUAL_LANE);
    end else begin
      bits = bits | `BITS_OF(GRH_AT, IPV4_TYPE_OF_SERVICE) | `BITS_OF(GRH_AT, IPV4_TIME_TO_LIVE) | `BITS_OF(GRH_AT, IPV4_CHECKSUM);
    end
    for (int i = 0; i < 128; i++) variant_bits[8*i+:8] = bits[1023-8*i-:8];
  endfunction

  localparam logic [1023:0] SHORT_ONES = variant_bits(0);
  localparam logic [1023:0] LONG_ONES = variant_bits(1);
  localparam logic [1023:0] COVERED = ~1024'b0 << 8 * SKIPPED;
  // RoCE starts with eight bytes of ones, of which four only clear the register. The bytes that it
  // skips then pass as zeros, so the register starts as far back.
  localparam logic [31:0] START = INFINIBAND ? ~32'b0 : fpgacm_pkg::crc_shifted(~32'b0, 32 - 8 * SKIPPED);
  localparam logic [31:0] AFTER_A_BYTE_OF_ONES = 32'h00ffffff;
  localparam logic [31:0] RESIDUE = 32'hdebb20e3;  // Of any frame with its own CRC.

  logic [3:0] spill_keep;  // The ICRC's bytes that did not fit the last beat.
  wire has_room = !m_tvalid || m_tready;
  assign s_tready = has_room && !spill_keep[0];

  // The beats, on their way beside the sums.
  for (genvar i = 0; i <= STAGES; i++) begin : stage
    logic [WIDTH-1:0] data;
    logic [LANES-1:0] keep;
    logic [6:0] empty;
    logic last, spoils, valid;
    wire unused = &empty;
    if (i == 0) begin : in
      assign {data, keep, empty, last, spoils, valid} = {s_tdata, s_tkeep | LANES'(1), 7'd0, s_tlast, s_tuser, s_tvalid};
    end else begin : held
      always_ff @(posedge clk) begin
        if (s_tready) begin
          {data, keep, last, valid} <= {stage[i-1].data, stage[i-1].keep, stage[i-1].last, stage[i-1].valid};
          spoils <= stage[i-1].spoils;
          empty <= i == 2 ? fpgacm_pkg::kept_bytes(64'(stage[i-1].keep)) : i == 3 ? 7'(LANES) - stage[i-1].empty : stage[i-1].empty;
        end
        if (rst) valid <= 1'b0;
      end
    end
  end

  logic [$clog2(HEAD_BEATS):0] beat;  // It stops behind the headers.
  logic was_long, is_first;
  logic [2:1] restarts;
  logic [WIDTH-1:0] masked, kept;
  logic [31:0] of_beat, beat_sum, of_earlier, sum;

  wire in_head = !beat[$clog2(HEAD_BEATS)];
  wire [9:0] head_bit = 10'(beat) << $clog2(WIDTH);
  wire shows_length = 32'(beat) == LONG_BIT / WIDTH;
  wire is_long = shows_length ? s_tdata[LONG_BIT%WIDTH] : was_long;
  wire [WIDTH-1:0] ones = !in_head ? '0 : is_long ? LONG_ONES[head_bit+:WIDTH] : SHORT_ONES[head_bit+:WIDTH];
  wire [WIDTH-1:0] covered = in_head ? COVERED[head_bit+:WIDTH] : '1;

  for (genvar lane = 0; lane < LANES; lane++) assign kept[8*lane+:8] = {8{stage[0].keep[lane]}};

  fpgacm_crc_matrix #(.INPUTS(WIDTH), .BITS(WIDTH)) beat_matrix (.in(masked), .out(of_beat));
  fpgacm_crc_matrix #(.BITS(WIDTH)) loop_matrix (
      .in(is_first ? START : restarts[2] ? AFTER_A_BYTE_OF_ONES : sum), .out(of_earlier)
  );

  always_ff @(posedge clk) begin
    if (s_tready) begin
      if (s_tvalid) beat <= s_tlast ? '0 : in_head ? beat + 1'b1 : beat;
      if (s_tvalid) was_long <= is_long && !s_tlast;
      masked <= (s_tdata | ones) & covered & kept;
      // On a bus of one byte, the LRH's first has gone before its second says to mask them all.
      restarts <= {restarts[1], INFINIBAND && WIDTH == 8 && shows_length && is_long};
      beat_sum <= of_beat;
      if (stage[2].valid) {sum, is_first} <= {of_earlier ^ beat_sum, stage[2].last};
    end
    if (rst) {beat, was_long, is_first} <= 1;
  end

  for (genvar i = 0; i <= REWINDS; i++) begin : rewind
    logic [31:0] crc;
    if (i == 0) begin : none
      assign crc = sum;
    end else begin : some
      logic [31:0] earlier;
      fpgacm_crc_matrix #(.BITS(-(8 << i - 1))) matrix (.in(rewind[i-1].crc), .out(earlier));
      always_ff @(posedge clk) if (s_tready) crc <= stage[2+i].empty[i-1] ? earlier : rewind[i-1].crc;
    end
  end

  // The last beat with the ICRC behind it, on a bus that is four lanes wider.
  logic [WIDTH+31:0] longer;
  logic [31:0] spill;
  wire [WIDTH+31:0] data = (WIDTH + 32)'(stage[STAGES].data);
  wire [LANES+7:0] keep = {4'h0, stage[STAGES].keep, 4'hf};
  wire [31:0] trailer = ~rewind[REWINDS].crc ^ 32'(stage[STAGES].spoils) << 24;
  wire appends = INSERT && stage[STAGES].last;

  for (genvar lane = 0; lane < LANES + 4; lane++) begin : lanes
    assign longer[8*lane+:8] = keep[lane+4] ? data[8*lane+:8] : keep[lane+3] ? trailer[7:0] :
        keep[lane+2] ? trailer[15:8] : keep[lane+1] ? trailer[23:16] : trailer[31:24];
  end

  always_ff @(posedge clk) begin
    if (s_tready) begin
      {spill, m_tdata} <= INSERT ? longer : data;
      {spill_keep, m_tkeep} <= appends && stage[STAGES].valid ? keep[LANES+3:0] : keep[LANES+7:4];
      m_tlast <= stage[STAGES].last && !(appends && keep[LANES]);
      m_tuser <= !INSERT && stage[STAGES].last && rewind[REWINDS].crc != RESIDUE;
      m_tvalid <= stage[STAGES].valid;
    end else if (has_room) begin
      {spill, m_tdata} <= (WIDTH + 32)'(spill);
      {spill_keep, m_tkeep} <= (LANES + 4)'(spill_keep);
      m_tlast <= spill_keep >> LANES == 0;
    end
    if (rst) {spill_keep, m_tvalid} <= '0;
  end

  `undef WIRE
  `undef BITS_OF
endmodule
