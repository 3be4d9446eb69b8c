// Puts the headers ahead of a payload, and the padding behind it. The ICRC is not its job.
// It keeps no copy of a packet's fields, and works the next one's out while a payload is leaving.
module fpgacm_framer #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter bit ECN        = 0,  // Packets say that we heed congestion notifications.
    // With more than 0 no stage waits. s_tdata comes so many cycles behind its transfer, as from a
    // RAM. m_tready only stops new beats, which take READ_DELAY + 2 cycles to come out. Each frame
    // leaves room behind it for an ICRC.
    parameter int READ_DELAY = 0
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    // A packet. These must hold from packet_valid until packet_ready, when its headers have left.
    input  wire logic                                packet_valid,
    output logic                                     packet_ready,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    input  wire logic [7:0]                          traffic_class,
    input  wire logic [7:0]                          opcode,
    input  wire logic [23:0]                         destination_qp,
    input  wire logic [23:0]                         psn,
    input  wire logic                                wants_ack,
    input  wire logic [159:0]                        extension,  // Behind the BTH, from the top.
    input  wire logic [2:0]                          extension_words,
    input  wire logic [12:0]                         payload_size,
    output logic                                     packet_starts,  // For a cycle,
    output logic [12:0]                              frame_size,     // with this.

    // Its payload, unless that is empty. Lanes behind the last byte must be zero.
    input  wire logic [WIDTH-1:0]                    s_tdata,
    input  wire logic                                s_tlast,
    input  wire logic                                s_tvalid,
    output logic                                     s_tready,

    output logic [WIDTH-1:0]                         m_tdata,
    output logic [WIDTH/8-1:0]                       m_tkeep,
    output logic                                     m_tlast,
    output logic                                     m_tvalid,
    input  wire logic                                m_tready
);
  `define FPGACM_FIELD(START, F) \
    headers[TOP-(8*(START+fpgacm_wire_pkg::F``_BYTE))-fpgacm_wire_pkg::F``_BIT-: \
            fpgacm_wire_pkg::F``_WIDTH]

  localparam int LANES = WIDTH / 8;
  localparam int IP_AT = fpgacm_pkg::ETHERNET_SIZE;
  localparam int UDP_AT = IP_AT + fpgacm_wire_pkg::IPV4_SIZE;
  localparam int BTH_AT =
      INFINIBAND ? fpgacm_wire_pkg::LRH_SIZE : (UDP_AT + fpgacm_wire_pkg::UDP_SIZE);
  localparam int EXTENSION_AT = BTH_AT + fpgacm_wire_pkg::BTH_SIZE;
  localparam int BEAT_BITS = fpgacm_pkg::bits_for((EXTENSION_AT + 20 + LANES - 1) / LANES);
  localparam int HEAD_SIZE = LANES << BEAT_BITS;
  localparam int TOP = (8 * HEAD_SIZE) - 1;
  localparam logic [7:0] TTL = 64;
  localparam logic [15:0] SOURCE_PORT = 16'hc000;
  localparam logic [18:0] FIXED_SUM =
      19'h4500 + 19'h4000 + 19'({TTL, fpgacm_wire_pkg::NEXT_HEADER_UDP});
  // The checksum takes five cycles, and is needed READ_DELAY + 1 after the start.
  localparam int START_AGE = READ_DELAY >= 2 ? 2 : 4;
  localparam int GAP = (READ_DELAY == 0 || LANES >= 4) ? 1 : (4 / LANES);

  // The lengths and the checksum, an addition a cycle.

  logic [15:0] ip_length_q, udp_length_q, checksum_q;
  logic [16:0] own_sum_q, peer_sum_q, folded_q;
  logic [18:0] address_sum_q, rest_sum_q, sum_q;

  wire [7:0] type_of_service = (traffic_class & 8'hfc) | {6'b0, ECN, 1'b0};
  wire [1:0] pad = -payload_size[1:0];
  wire [4:0] header_words = 5'(EXTENSION_AT / 4) + 5'(extension_words) + 5'(pad != 0);

  always_ff @(posedge clk) begin
    frame_size <= {payload_size[12:2] + 11'(header_words), 2'(EXTENSION_AT)};
    own_sum_q <= 17'(own_address[31:16]) + 17'(own_address[15:0]);
    peer_sum_q <= 17'(peer_address[31:16]) + 17'(peer_address[15:0]);

    ip_length_q <= 16'(frame_size) + 16'(fpgacm_pkg::ICRC_SIZE - IP_AT);
    udp_length_q <= 16'(frame_size) + 16'(fpgacm_pkg::ICRC_SIZE - UDP_AT);
    address_sum_q <= 19'(own_sum_q) + 19'(peer_sum_q);
    rest_sum_q <= 19'(frame_size) + 19'(type_of_service) +
        (FIXED_SUM + 19'(fpgacm_pkg::ICRC_SIZE - IP_AT));

    sum_q <= address_sum_q + rest_sum_q;
    folded_q <= 17'(sum_q[15:0]) + 17'(sum_q[18:16]);
    checksum_q <= ~(folded_q[15:0] + 16'(folded_q[16]));
  end

  logic [TOP:0] headers, in_lanes;

  generate
    if (INFINIBAND) begin : lrh
      wire unused = &{peer_address, ip_length_q, udp_length_q, checksum_q};
    end
  endgenerate

  always @* begin
    headers = '0;
    if (INFINIBAND) begin
      `FPGACM_FIELD(0, LRH_SL) = peer_address[19:16];
      `FPGACM_FIELD(0, LRH_NEXT_HEADER) = fpgacm_wire_pkg::LINK_NEXT_BTH;
      `FPGACM_FIELD(0, LRH_DLID) = peer_address[15:0];
      `FPGACM_FIELD(0, LRH_PACKET_LENGTH) = frame_size[12:2] + 11'd1;
      `FPGACM_FIELD(0, LRH_SLID) = own_address[15:0];
    end else begin
      headers[TOP-:8*IP_AT] = {peer_address[79:32], own_address[79:32], fpgacm_pkg::ETHERTYPE_IPV4};
      `FPGACM_FIELD(IP_AT, IPV4_VERSION) = 4'd4;
      `FPGACM_FIELD(IP_AT, IPV4_HEADER_WORDS) = 4'd5;
      `FPGACM_FIELD(IP_AT, IPV4_TYPE_OF_SERVICE) = type_of_service;
      `FPGACM_FIELD(IP_AT, IPV4_TOTAL_LENGTH) = ip_length_q;
      `FPGACM_FIELD(IP_AT, IPV4_DONT_FRAGMENT) = 1'b1;
      `FPGACM_FIELD(IP_AT, IPV4_TIME_TO_LIVE) = TTL;
      `FPGACM_FIELD(IP_AT, IPV4_PROTOCOL) = fpgacm_wire_pkg::NEXT_HEADER_UDP;
      `FPGACM_FIELD(IP_AT, IPV4_CHECKSUM) = checksum_q;
      `FPGACM_FIELD(IP_AT, IPV4_SOURCE) = own_address[31:0];
      `FPGACM_FIELD(IP_AT, IPV4_DESTINATION) = peer_address[31:0];
      `FPGACM_FIELD(UDP_AT, UDP_SOURCE_PORT) = SOURCE_PORT;
      `FPGACM_FIELD(UDP_AT, UDP_DESTINATION_PORT) = fpgacm_wire_pkg::ROCE_V2_UDP_PORT;
      `FPGACM_FIELD(UDP_AT, UDP_LENGTH) = udp_length_q;
    end
    `FPGACM_FIELD(BTH_AT, BTH_OPCODE) = opcode;
    `FPGACM_FIELD(BTH_AT, BTH_MIGRATION_REQUEST) = 1'b1;
    `FPGACM_FIELD(BTH_AT, BTH_PAD_COUNT) = pad;
    `FPGACM_FIELD(BTH_AT, BTH_PKEY) = fpgacm_wire_pkg::DEFAULT_PKEY;
    `FPGACM_FIELD(BTH_AT, BTH_DESTINATION_QP) = destination_qp;
    `FPGACM_FIELD(BTH_AT, BTH_ACKNOWLEDGE_REQUEST) = wants_ack;
    `FPGACM_FIELD(BTH_AT, BTH_PSN) = psn;
    headers[TOP-(8*EXTENSION_AT)-:160] = extension;
  end

  // The headers have one of a few shapes, by their extension's words. For each: their last beat,
  // their lanes in it, the first beat that takes payload, and how far that payload moves.

  logic [8*BEAT_BITS-1:0] last_beats, lead_beats;
  logic [8*LANES-1:0] last_lanes;
  logic [7:0] leads_with_payload;
  logic [8*WIDTH-1:0] moved;
  logic [WIDTH-1:0] payload_q, earlier_q;

  genvar i;
  generate
    for (i = 0; i < HEAD_SIZE; i++) begin : bytes
      assign in_lanes[8*i+:8] = headers[TOP-(8*i)-:8];
    end
    for (i = 0; i < 8; i++) begin : shapes
      localparam int SIZE = EXTENSION_AT + (4 * (i < 6 ? i : (i - 2)));
      assign last_beats[BEAT_BITS*i+:BEAT_BITS] = BEAT_BITS'((SIZE - 1) / LANES);
      assign last_lanes[LANES*i+:LANES] = {LANES{1'b1}} >> (LANES - 1 - ((SIZE - 1) % LANES));
      assign lead_beats[BEAT_BITS*i+:BEAT_BITS] = BEAT_BITS'((SIZE / LANES) - 1);
      assign leads_with_payload[i] = SIZE < LANES;
      assign moved[WIDTH*i+:WIDTH] =
          WIDTH'({payload_q, earlier_q} >> (8 * (LANES - (SIZE % LANES))));
    end
  endgenerate

  // Stage 0 counts the beats.

  logic [START_AGE-1:0] age_q;
  logic [GAP-1:0] gap_q;  // Its top bit is set while a frame leaves, and its lowest a while longer.
  logic has_started_q, has_payload_q, in_head_q, takes_payload_q, is_last_q;
  logic [BEAT_BITS-1:0] beat_q;
  logic [2:0] shape_q;
  logic [12:0] left_q;

  wire [GAP-1:0] shorter_gap = GAP'({1'b0, gap_q} >> 1);
  wire moves = (READ_DELAY != 0) || !m_tvalid || m_tready;
  wire may_emit = gap_q[GAP-1] && (READ_DELAY != 0 ? m_tready : moves);
  wire emits = may_emit && (!takes_payload_q || s_tvalid);
  wire ends_head = in_head_q && (beat_q == last_beats[BEAT_BITS*shape_q+:BEAT_BITS]);
  wire payload_is_next = in_head_q && (beat_q == lead_beats[BEAT_BITS*shape_q+:BEAT_BITS]);

  assign packet_starts = age_q[START_AGE-1] && !has_started_q && !gap_q[0];
  assign s_tready = may_emit && takes_payload_q;

  always_ff @(posedge clk) begin
    age_q <= packet_valid ? {age_q[START_AGE-2:0], 1'b1} : '0;
    if (!gap_q[GAP-1]) begin
      gap_q <= packet_starts ? '1 : shorter_gap;
      beat_q <= '0;
      shape_q <= extension_words;
      left_q <= frame_size;
      in_head_q <= 1'b1;
      is_last_q <= (LANES > EXTENSION_AT) && (frame_size <= 13'(LANES));
      has_payload_q <= payload_size != 0;
      takes_payload_q <= (payload_size != 0) && leads_with_payload[extension_words];
    end else if (emits) begin
      if (is_last_q) gap_q <= shorter_gap;
      beat_q <= beat_q + 1'b1;
      left_q <= left_q - 13'(LANES);
      if (ends_head) in_head_q <= 1'b0;
      is_last_q <= left_q <= 13'(2 * LANES);
      takes_payload_q <= takes_payload_q ? !s_tlast : (has_payload_q && payload_is_next);
    end
    if (packet_starts) has_started_q <= 1'b1;
    if (packet_ready || rst) begin
      age_q <= '0;
      has_started_q <= 1'b0;
    end
    if (rst) gap_q <= '0;
  end

  // What it has decided waits for the payload.

  generate
    for (i = 0; i <= READ_DELAY; i++) begin : late
      logic valid, in_header, ends_header, lacks_payload, last;
      logic [BEAT_BITS-1:0] beat;
      logic [2:0] shape;
      logic [6:0] left;
      if (i == 0) begin : in
        assign valid = emits;
        assign in_header = in_head_q;
        assign ends_header = ends_head;
        assign lacks_payload = !takes_payload_q;
        assign last = is_last_q;
        assign beat = beat_q;
        assign shape = shape_q;
        assign left = left_q[6:0] & 7'((2 * LANES) - 1);
      end else begin : held
        always_ff @(posedge clk) begin
          valid <= late[i-1].valid && !rst;
          in_header <= late[i-1].in_header;
          ends_header <= late[i-1].ends_header;
          lacks_payload <= late[i-1].lacks_payload;
          last <= late[i-1].last;
          beat <= late[i-1].beat;
          shape <= late[i-1].shape;
          left <= late[i-1].left;
        end
      end
    end
  endgenerate

  // Stage 1 has a beat of the headers and one of the payload. Stage 2 takes each lane from either.

  logic [WIDTH-1:0] head_q;
  logic [LANES-1:0] is_head_q, keep_q;
  logic [2:0] distance_q;
  logic last_q, valid_q;

  wire [2:0] late_shape = late[READ_DELAY].shape;
  wire [BEAT_BITS-1:0] late_beat = late[READ_DELAY].beat;
  wire [WIDTH-1:0] moved_payload = moved[WIDTH*distance_q+:WIDTH];

  assign packet_ready = late[READ_DELAY].valid && late[READ_DELAY].ends_header;

  always_ff @(posedge clk) begin
    if (moves) begin
      head_q <= in_lanes[WIDTH*late_beat+:WIDTH];
      is_head_q <= late[READ_DELAY].ends_header ? last_lanes[LANES*late_shape+:LANES] :
          {LANES{late[READ_DELAY].in_header}};
      payload_q <= late[READ_DELAY].lacks_payload ? '0 : s_tdata;
      // Shapes that differ by whole beats move it alike.
      distance_q <= late_shape & 3'((LANES - 1) / 4);
      keep_q <= late[READ_DELAY].last ? ~({LANES{1'b1}} << late[READ_DELAY].left) : '1;
      last_q <= late[READ_DELAY].last;
      valid_q <= late[READ_DELAY].valid;

      if (valid_q) earlier_q <= payload_q;
      for (int lane = 0; lane < LANES; lane++) begin
        m_tdata[8*lane+:8] <= is_head_q[lane] ? head_q[8*lane+:8] : moved_payload[8*lane+:8];
      end
      m_tkeep <= keep_q;
      m_tlast <= last_q;
      m_tvalid <= valid_q;
    end
    if (rst) begin
      valid_q  <= 1'b0;
      m_tvalid <= 1'b0;
    end
  end

  `undef FPGACM_FIELD
endmodule
