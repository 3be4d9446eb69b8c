// Appends the ICRC to each frame, or checks the one that ends it, at a beat a cycle.
//
// The last beat goes through the CRC as if zeros filled it. Later stages then take those zeros out
// again, by powers of two, so only a 32-bit matrix is ever inside the loop.
//
// Where the ICRC needs beats of its own, s_tready falls for as many behind s_tlast. So with
// m_tready tied high, no stage has an enable.
module fpgacm_icrc #(
    parameter int WIDTH      = 64,
    parameter bit INSERT     = 1,
    // Frames start at the LRH. Otherwise they are RoCEv2, on IPv4 or IPv6,
    parameter bit INFINIBAND = 0,
    // with so many bytes ahead of the IP header: 0, 14, or 18 with a VLAN tag.
    parameter int IP_OFFSET  = 14,
    // Each packet is whole words of four bytes, as one that is sound must be. That spares logic.
    parameter bit IN_WORDS   = 0
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic [WIDTH-1:0]   s_tdata,
    input  wire logic [WIDTH/8-1:0] s_tkeep,
    input  wire logic               s_tlast,
    input  wire logic               s_tuser,  // With s_tlast, when inserting: make the ICRC wrong.
    input  wire logic               s_tvalid,
    output logic                    s_tready,
    output logic [WIDTH-1:0]        m_tdata,
    output logic [WIDTH/8-1:0]      m_tkeep,
    output logic                    m_tlast,
    output logic                    m_tuser,  // With m_tlast, when checking: the ICRC is wrong.
    output logic                    m_tvalid,
    input  wire logic               m_tready
);
  `define FPGACM_BITS_OF(START, F) \
    bits_at((8 * (START + fpgacm_wire_pkg::F``_BYTE)) + fpgacm_wire_pkg::F``_BIT, \
            fpgacm_wire_pkg::F``_WIDTH)

  localparam int LANES = WIDTH / 8;
  // A wide beat is summed in slices first.
  localparam int SLICE = WIDTH > 64 ? 64 : WIDTH;
  localparam int SLICES = WIDTH / SLICE;
  localparam int LOOP_STAGE = SLICES > 1 ? 3 : 2;
  localparam int REWINDS = $clog2(LANES);
  localparam int CRC_STAGE = LOOP_STAGE + 1 + REWINDS;
  localparam int STAGES = CRC_STAGE + (INSERT ? 1 : 0);

  localparam int SKIPPED = INFINIBAND ? 0 : IP_OFFSET;
  // An IPv6 header has a GRH's layout.
  localparam int GRH_AT = INFINIBAND ? fpgacm_wire_pkg::LRH_SIZE : IP_OFFSET;
  localparam int UDP = INFINIBAND ? 0 : fpgacm_wire_pkg::UDP_SIZE;
  localparam int SHORT_BTH_AT = GRH_AT + UDP + (INFINIBAND ? 0 : fpgacm_wire_pkg::IPV4_SIZE);
  localparam int LONG_BTH_AT = GRH_AT + UDP + fpgacm_wire_pkg::GRH_SIZE;
  // The bit that tells the long headers from the short: of the LRH's next header, or IP's version.
  localparam int LONG_BIT =
      INFINIBAND ? (8 * fpgacm_wire_pkg::LRH_NEXT_HEADER_BYTE) : ((8 * IP_OFFSET) + 5);
  localparam int HEAD_BEAT_BITS = $clog2(128 / LANES);

  // The bits of a last beat's empty lanes that are known, and what they are.
  localparam logic [6:0] KNOWN = (IN_WORDS && LANES >= 4) ? 7'd3 : 7'd0;
  localparam logic [6:0] KNOWN_EMPTY = 7'(-SKIPPED) & KNOWN;

  // In the order of the wire, from the top.
  function automatic logic [1023:0] bits_at(input int first, input int count);
    bits_at = ~(~1024'b0 >> count) >> first;
  endfunction

  // The bits that count as ones, since a switch or a router may change them. Byte 0 is lowest.
  function automatic logic [1023:0] variant_bits(input bit is_long);
    logic [1023:0] bits;
    int bth;
    bth  = is_long ? LONG_BTH_AT : SHORT_BTH_AT;
    bits = bits_at(8 * (bth + fpgacm_wire_pkg::BTH_FECN_BYTE), 8);
    if (!INFINIBAND) bits = bits | `FPGACM_BITS_OF(bth - UDP, UDP_CHECKSUM);
    if (is_long) begin
      bits = bits | `FPGACM_BITS_OF(GRH_AT, GRH_TRAFFIC_CLASS);
      bits = bits | `FPGACM_BITS_OF(GRH_AT, GRH_FLOW_LABEL);
      bits = bits | `FPGACM_BITS_OF(GRH_AT, GRH_HOP_LIMIT);
      if (INFINIBAND) bits = bits | bits_at(0, 8 * GRH_AT);
    end else if (INFINIBAND) begin
      bits = bits | `FPGACM_BITS_OF(0, LRH_VIRTUAL_LANE);
    end else begin
      bits = bits | `FPGACM_BITS_OF(GRH_AT, IPV4_TYPE_OF_SERVICE);
      bits = bits | `FPGACM_BITS_OF(GRH_AT, IPV4_TIME_TO_LIVE);
      bits = bits | `FPGACM_BITS_OF(GRH_AT, IPV4_CHECKSUM);
    end
    for (int i = 0; i < 128; i++) variant_bits[8*i+:8] = bits[1023-(8*i)-:8];
  endfunction

  // Byte i of the result is byte i + bytes of the word, modulo 4.
  function automatic logic [31:0] rotated(input logic [31:0] word, input logic [1:0] bytes);
    rotated = 32'({word, word} >> {bytes, 3'b0});
  endfunction

  localparam logic [1023:0] SHORT_ONES = variant_bits(0);
  localparam logic [1023:0] LONG_ONES = variant_bits(1);
  localparam logic [1023:0] COVERED = ~1024'b0 << (8 * SKIPPED);
  // RoCE starts with eight bytes of ones, of which four only clear the register. The bytes that it
  // skips then pass as zeros, so the register starts as far back.
  localparam logic [31:0] START =
      INFINIBAND ? ~32'b0 : fpgacm_pkg::crc_shifted(~32'b0, 32 - (8 * SKIPPED));
  localparam logic [31:0] AFTER_A_BYTE_OF_ONES = 32'h00ffffff;
  localparam logic [31:0] RESIDUE = 32'hdebb20e3;  // Of any frame with its own CRC.

  wire moves = !m_tvalid || m_tready;
  wire takes = s_tvalid && s_tready;

  // The beats, on their way beside the sums.

  genvar i;
  generate
    for (i = 0; i <= STAGES; i++) begin : stage
      logic [WIDTH-1:0] data;
      logic [LANES-1:0] keep;
      logic [6:0] empty;  // Lanes, from stage 3 on.
      logic last, spoils, valid;
      wire unused = &{empty, spoils};
      if (i == 0) begin : in
        assign data = s_tdata;
        assign keep = s_tkeep | LANES'(1);
        assign empty = '0;
        assign last = s_tlast;
        assign spoils = s_tuser;
        assign valid = takes;
      end else begin : held
        always_ff @(posedge clk) begin
          if (moves) begin
            data <= stage[i-1].data;
            keep <= (INSERT && (i == STAGES) && !stage[i-1].valid) ? '0 : stage[i-1].keep;
            last <= stage[i-1].last;
            spoils <= stage[i-1].spoils;
            valid <= stage[i-1].valid;
            if (i == 2) empty <= fpgacm_pkg::kept_bytes(64'(stage[i-1].keep));
            else if (i == 3) empty <= ((7'(LANES) - stage[i-1].empty) & ~KNOWN) | KNOWN_EMPTY;
            else empty <= stage[i-1].empty;
          end
          if (rst) valid <= 1'b0;
        end
      end
    end
  endgenerate

  // Stage 1: the beat as the CRC sees it.

  logic [HEAD_BEAT_BITS:0] beat_q;  // It stops behind the headers.
  logic was_long_q;
  logic [2:1] restarts_q;
  logic [WIDTH-1:0] masked_q;

  wire in_head = !beat_q[HEAD_BEAT_BITS];
  wire [9:0] head_bit = 10'(beat_q) << $clog2(WIDTH);
  wire shows_length = 32'(beat_q) == (LONG_BIT / WIDTH);
  wire is_long = shows_length ? s_tdata[LONG_BIT%WIDTH] : was_long_q;
  wire [WIDTH-1:0] ones = is_long ? LONG_ONES[head_bit+:WIDTH] : SHORT_ONES[head_bit+:WIDTH];
  wire [WIDTH-1:0] seen = in_head ? ((s_tdata | ones) & COVERED[head_bit+:WIDTH]) : s_tdata;

  always_ff @(posedge clk) begin
    if (takes) begin
      if (in_head) beat_q <= beat_q + 1'b1;
      if (s_tlast) beat_q <= '0;
      was_long_q <= is_long && !s_tlast;
    end
    if (moves) begin
      for (int lane = 0; lane < LANES; lane++) begin
        masked_q[8*lane+:8] <= stage[0].keep[lane] ? seen[8*lane+:8] : '0;
      end
      // On a bus of one byte, the LRH's first has gone before its second says to mask them all.
      restarts_q <= {restarts_q[1], INFINIBAND && (WIDTH == 8) && shows_length && is_long};
    end
    if (rst) begin
      beat_q <= '0;
      was_long_q <= 1'b0;
    end
  end

  // The beat's own sum, and then the frame's.

  logic [32*SLICES-1:0] of_slices, slice_sums_q;
  logic [31:0] beat_sum, of_earlier, earlier_q, sum_q;

  function automatic logic [31:0] sum_of(input logic [32*SLICES-1:0] sums);
    sum_of = '0;
    for (int slice = 0; slice < SLICES; slice++) sum_of = sum_of ^ sums[32*slice+:32];
  endfunction

  generate
    for (i = 0; i < SLICES; i++) begin : slices
      fpgacm_crc_matrix #(
          .INPUTS(SLICE),
          .BITS(WIDTH - (SLICE * i))
      ) matrix (
          .in(masked_q[SLICE*i+:SLICE]),
          .out(of_slices[32*i+:32])
      );
    end
    if (SLICES > 1) begin : many_slices
      always_ff @(posedge clk) if (moves) beat_sum <= sum_of(slice_sums_q);
    end else begin : one_slice
      assign beat_sum = sum_of(slice_sums_q);
    end
  endgenerate

  fpgacm_crc_matrix #(
      .BITS(WIDTH)
  ) loop_matrix (
      .in(restarts_q[2] ? AFTER_A_BYTE_OF_ONES : earlier_q),
      .out(of_earlier)
  );

  always_ff @(posedge clk) begin
    if (moves) begin
      slice_sums_q <= of_slices;
      sum_q <= of_earlier ^ beat_sum;
    end
    if (moves && stage[LOOP_STAGE].valid) earlier_q <= of_earlier ^ beat_sum;
    if (rst || (moves && stage[LOOP_STAGE].valid && stage[LOOP_STAGE].last)) earlier_q <= START;
  end

  generate
    for (i = 0; i <= REWINDS; i++) begin : rewind
      logic [31:0] crc;
      if (i == 0) begin : none
        assign crc = sum_q;
      end else begin : some
        logic [31:0] earlier;
        fpgacm_crc_matrix #(
            .BITS(-(8 << (i - 1)))
        ) matrix (
            .in(rewind[i-1].crc),
            .out(earlier)
        );
        always_ff @(posedge clk) begin
          if (moves) crc <= stage[LOOP_STAGE+i].empty[i-1] ? earlier : rewind[i-1].crc;
        end
      end
    end

    if (INSERT) begin : inserting
      // The lanes that the ICRC has left to fill, behind the input and behind the output.
      logic [3:0] gap_q, spill_q;
      logic [31:0] trailer_q;  // Byte i is for lanes i, i + 4 and so on.

      wire [LANES+3:0] keep_in = (takes && s_tlast) ? {stage[0].keep, 4'hf} : (LANES + 4)'(gap_q);
      wire [31:0] trailer = ~rewind[REWINDS].crc ^ (32'(stage[CRC_STAGE].spoils) << 24);
      wire appends = stage[STAGES].valid && stage[STAGES].last;
      wire [LANES+3:0] keep = appends ? {stage[STAGES].keep, 4'hf} :
          ((LANES + 4)'(stage[STAGES].keep) | (LANES + 4)'(spill_q));

      assign s_tready = moves && !gap_q[0];
      assign m_tuser = 1'b0;

      always_ff @(posedge clk) begin
        if (moves) begin
          gap_q <= 4'(keep_in >> LANES);
          if (stage[CRC_STAGE].valid) begin
            trailer_q <= rotated(trailer, stage[CRC_STAGE].empty[1:0] - 2'(LANES));
          end else begin
            trailer_q <= rotated(trailer_q, 2'(LANES));
          end
          for (int lane = 0; lane < LANES; lane++) begin
            m_tdata[8*lane+:8] <= stage[STAGES].keep[lane] ? stage[STAGES].data[8*lane+:8] :
                trailer_q[8*(lane%4)+:8];
          end
          spill_q <= keep[LANES+:4];
          m_tkeep <= keep[LANES-1:0];
          m_tlast <= (appends || spill_q[0]) && !keep[LANES];
          m_tvalid <= stage[STAGES].valid || spill_q[0];
        end
        if (rst) begin
          gap_q <= '0;
          spill_q <= '0;
          m_tvalid <= 1'b0;
        end
      end
    end else begin : checking
      assign s_tready = moves;

      always_ff @(posedge clk) begin
        if (moves) begin
          m_tdata <= stage[STAGES].data;
          m_tkeep <= stage[STAGES].keep;
          m_tlast <= stage[STAGES].last;
          m_tuser <= stage[STAGES].last && (rewind[REWINDS].crc != RESIDUE);
          m_tvalid <= stage[STAGES].valid;
        end
        if (rst) m_tvalid <= 1'b0;
      end
    end
  endgenerate

  `undef FPGACM_BITS_OF
endmodule
