// Puts the headers ahead of a payload, and the padding behind it. The ICRC is not its job.
// It works a packet's headers out while the packet before is still leaving.
module fpgacm_framer #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0
) (
    input  logic                                clk,
    input  logic                                rst,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    // A packet. These must hold from packet_valid until packet_ready.
    input  logic                                packet_valid,
    output logic                                packet_ready,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    input  logic [7:0]                          traffic_class,
    input  logic [7:0]                          opcode,
    input  logic [23:0]                         destination_qp,
    input  logic [23:0]                         psn,
    input  logic                                wants_ack,
    input  logic [159:0]                        extension,  // The headers behind the BTH, at the top; then zeros.
    input  logic [2:0]                          extension_words,
    input  logic [12:0]                         payload_size,

    // Its payload, unless that is empty. Lanes behind the last byte must be zero.
    input  logic [WIDTH-1:0]                    s_tdata,
    input  logic                                s_tlast,
    input  logic                                s_tuser,  // With s_tlast. It comes out with m_tlast.
    input  logic                                s_tvalid,
    output logic                                s_tready,

    output logic [WIDTH-1:0]                    m_tdata,
    output logic [WIDTH/8-1:0]                  m_tkeep,
    output logic                                m_tlast,
    output logic                                m_tuser,
    output logic                                m_tvalid,
    input  logic                                m_tready
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME
  `define PUT(START, F, VALUE) \
    headers[TOP-8*(START+fpgacm_wire_pkg::F``_BYTE)-fpgacm_wire_pkg::F``_BIT-:fpgacm_wire_pkg::F``_WIDTH] = VALUE

  localparam int LANES = WIDTH / 8;
  localparam int IP_AT = fpgacm_pkg::ETHERNET_SIZE;
  localparam int UDP_AT = IP_AT + `WIRE(IPV4_SIZE);
  localparam int BTH_AT = INFINIBAND ? `WIRE(LRH_SIZE) : UDP_AT + `WIRE(UDP_SIZE);
  localparam int EXTENSION_AT = BTH_AT + `WIRE(BTH_SIZE);
  localparam int HEAD_SIZE = 128;
  localparam int TOP = 8 * HEAD_SIZE - 1;
  localparam logic [7:0] TTL = 64;
  localparam logic [15:0] SOURCE_PORT = 16'hc000;
  localparam logic [19:0] FIXED_SUM = 20'h4500 + 20'h4000 + 20'({TTL, `WIRE(NEXT_HEADER_UDP)});

  // Three cycles of sums.
  logic [1:0] age;
  logic [12:0] size;  // Through the pad.
  logic [19:0] own_sum, peer_sum, sum;
  logic [15:0] checksum;
  logic [2:0] shape;

  // The low bits would claim that we heed congestion notifications (ECN).
  wire [7:0] type_of_service = traffic_class & 8'hfc;
  wire [1:0] pad = -payload_size[1:0];
  wire [15:0] ip_length = 16'(size) + 16'(fpgacm_pkg::ICRC_SIZE - IP_AT);
  wire [16:0] folded = 17'(sum[15:0]) + 17'(sum[19:16]);

  always_ff @(posedge clk) begin
    size <= (payload_size + 13'(4 * extension_words) + 13'd3 & ~13'd3) + 13'(EXTENSION_AT);
    own_sum <= FIXED_SUM + 20'(own_address[31:16]) + 20'(own_address[15:0]);
    peer_sum <= 20'(type_of_service) + 20'(peer_address[31:16]) + 20'(peer_address[15:0]);
    sum <= own_sum + peer_sum + 20'(ip_length);
    checksum <= ~(folded[15:0] + 16'(folded[16]));
    age <= !packet_valid || packet_ready || rst ? '0 : age + 2'(age != 3);
  end

  logic [TOP:0] headers, in_lanes;

  always @* begin
    headers = '0;
    if (INFINIBAND) begin
      `PUT(0, LRH_SL, peer_address[19:16]);
      `PUT(0, LRH_NEXT_HEADER, `WIRE(LINK_NEXT_BTH));
      `PUT(0, LRH_DLID, peer_address[15:0]);
      `PUT(0, LRH_PACKET_LENGTH, size[12:2] + 11'd1);
      `PUT(0, LRH_SLID, own_address[15:0]);
    end else begin
      headers[TOP-:8*IP_AT] = {peer_address[79:32], own_address[79:32], fpgacm_pkg::ETHERTYPE_IPV4};
      `PUT(IP_AT, IPV4_VERSION, 4'd4);
      `PUT(IP_AT, IPV4_HEADER_WORDS, 4'd5);
      `PUT(IP_AT, IPV4_TYPE_OF_SERVICE, type_of_service);
      `PUT(IP_AT, IPV4_TOTAL_LENGTH, ip_length);
      `PUT(IP_AT, IPV4_DONT_FRAGMENT, 1'b1);
      `PUT(IP_AT, IPV4_TIME_TO_LIVE, TTL);
      `PUT(IP_AT, IPV4_PROTOCOL, `WIRE(NEXT_HEADER_UDP));
      `PUT(IP_AT, IPV4_CHECKSUM, checksum);
      `PUT(IP_AT, IPV4_SOURCE, own_address[31:0]);
      `PUT(IP_AT, IPV4_DESTINATION, peer_address[31:0]);
      `PUT(UDP_AT, UDP_SOURCE_PORT, SOURCE_PORT);
      `PUT(UDP_AT, UDP_DESTINATION_PORT, `WIRE(ROCE_V2_UDP_PORT));
      `PUT(UDP_AT, UDP_LENGTH, 16'(size) + 16'(fpgacm_pkg::ICRC_SIZE - UDP_AT));
    end
    `PUT(BTH_AT, BTH_OPCODE, opcode);
    `PUT(BTH_AT, BTH_MIGRATION_REQUEST, 1'b1);
    `PUT(BTH_AT, BTH_PAD_COUNT, pad);
    `PUT(BTH_AT, BTH_PKEY, `WIRE(DEFAULT_PKEY));
    `PUT(BTH_AT, BTH_DESTINATION_QP, destination_qp);
    `PUT(BTH_AT, BTH_ACKNOWLEDGE_REQUEST, wants_ack);
    `PUT(BTH_AT, BTH_PSN, psn);
    headers[TOP-8*EXTENSION_AT-:160] = extension;
  end

  for (genvar i = 0; i < HEAD_SIZE; i++) assign in_lanes[8*i+:8] = headers[TOP-8*i-:8];

  // The headers shift out, and zeros follow them. The payload, moved by what the headers leave of a
  // beat, is ORed in. There are only six such distances, so that is a small multiplexer.
  logic is_busy, wants_payload, is_last, user;
  logic [TOP:0] head;
  logic [6:0] header_beats;
  logic [12:0] left;
  logic [WIDTH-1:0] earlier;
  logic [6*WIDTH-1:0] moved;
  logic [6*7-1:0] beats_by_shape;

  wire has_room = !m_tvalid || m_tready;
  wire takes_payload = wants_payload && header_beats == 0;
  wire [WIDTH-1:0] payload = takes_payload ? s_tdata : '0;
  wire emits = is_busy && has_room && (!takes_payload || s_tvalid);

  for (genvar words = 0; words < 6; words++) begin : shapes
    localparam int SIZE = EXTENSION_AT + 4 * words;
    assign moved[WIDTH*words+:WIDTH] = WIDTH'({payload, earlier} >> 8 * (LANES - SIZE % LANES));
    assign beats_by_shape[7*words+:7] = 7'(SIZE / LANES);
  end

  assign packet_ready = age == 3 && !is_busy;
  assign s_tready = is_busy && has_room && takes_payload;

  always_ff @(posedge clk) begin
    if (has_room) m_tvalid <= emits;
    if (!is_busy) begin
      {head, earlier, left, shape} <= {in_lanes, WIDTH'(0), size, extension_words};
      header_beats <= beats_by_shape[7*extension_words+:7];
      wants_payload <= payload_size != 0;
      is_last <= size <= 13'(LANES);
      {is_busy, user} <= {packet_ready, 1'b0};
    end else if (emits) begin
      m_tdata <= head[WIDTH-1:0] | moved[WIDTH*shape+:WIDTH];
      for (int lane = 0; lane < LANES; lane++) m_tkeep[lane] <= !is_last || left[6:0] > 7'(lane);
      m_tlast <= is_last;
      {m_tuser, user} <= {2{takes_payload ? s_tuser : user}};
      {head, earlier, left} <= {head >> WIDTH, payload, left - 13'(LANES)};
      if (header_beats != 0) header_beats <= header_beats - 1'b1;
      if (takes_payload && s_tlast) wants_payload <= 1'b0;
      is_last <= left <= 13'(2 * LANES);
      is_busy <= !is_last;
    end
    if (rst) {is_busy, m_tvalid} <= '0;
  end

  `undef WIRE
  `undef PUT
endmodule
