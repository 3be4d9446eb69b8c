// Takes a frame a byte a cycle, judges it, and then hands it on or drops it. Nothing acts on a
// frame before its ICRC has been checked. A board is sent little but ACKs, so this is fast enough.
module fpgacm_receiver #(
    parameter bit INFINIBAND = 0,
    parameter bit SMA        = 0,  // It also takes QP 1's MADs, but for Sends, which are the CM's.
    parameter int VLAN       = 0
) (
    input  logic                                clk,
    input  logic                                rst,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  logic [7:0]                          s_tdata,
    input  logic                                s_tlast,
    input  logic                                s_tvalid,
    output logic                                s_tready,

    // One stream of bytes with two takers.
    output logic [7:0]                          m_tdata,
    output logic                                m_tlast,
    output logic                                mad_tvalid,   // A MAD for QP 1.
    input  logic                                mad_tready,
    output logic                                link_tvalid,  // The answer to ARP or ping; or a frame for QP 0.
    input  logic                                link_tready,
    output logic [2:0]                          pcp,          // The priority in the frame's tag, or 0.

    // Any other packet, by its headers.
    output logic                                packet_valid,
    input  logic                                packet_ready,
    output logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,  // Of a MAD too.
    output logic [7:0]                          opcode,
    output logic [23:0]                         destination_qp,
    output logic [23:0]                         psn,
    output logic [31:0]                         first_word,    // Behind the BTH: an AETH, or immediate data.
    output logic [12:0]                         body_size,     // From there through the pad.
    output logic                                names_no_bytes,  // If that is a RETH.

    // For fpgacm_control: each frame from its BTH on, as it comes in and before it is judged. No
    // byte of the next frame shows here until this one has been handed on, taken or dropped.
    output logic [7:0]                          early_data,
    output logic                                early_first,
    output logic                                early_valid,

    // Each for a cycle.
    output logic                                arrived,
    output logic                                was_malformed,
    output logic                                had_bad_crc,
    output logic                                was_not_ours
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME
  `define GET(START, F) \
    head[TOP-8*(START+fpgacm_wire_pkg::F``_BYTE)-fpgacm_wire_pkg::F``_BIT-:fpgacm_wire_pkg::F``_WIDTH]

  localparam int IP_AT = fpgacm_pkg::ETHERNET_SIZE;
  localparam int UDP_AT = IP_AT + `WIRE(IPV4_SIZE);
  localparam int BTH_AT = INFINIBAND ? `WIRE(LRH_SIZE) : UDP_AT + `WIRE(UDP_SIZE);
  localparam int BODY_AT = BTH_AT + `WIRE(BTH_SIZE);
  localparam int MAD_AT = BODY_AT + `WIRE(DETH_SIZE);
  localparam int EMPTY_SIZE = BODY_AT + fpgacm_pkg::ICRC_SIZE;
  localparam int MAD_FRAME_SIZE = MAD_AT + `WIRE(MAD_SIZE) + fpgacm_pkg::ICRC_SIZE;
  localparam int LONGEST = EMPTY_SIZE + 32 + 4096;
  localparam int KEPT = 2048;  // Of a frame. A longer ping is not answered.
  localparam int HEAD_SIZE = BODY_AT + `WIRE(RETH_SIZE);
  localparam int TOP = 8 * HEAD_SIZE - 1;
  localparam int ECHO_SIZE = 42;
  localparam logic [2:0] TAKE = 0, AWAIT_CRC = 1, SORT = 2, JUDGE = 3, OFFER = 4, FETCH = 5, HAND_ON = 6;
  localparam logic [1:0] NO_TAG = 0, IN_TAG = 1, PAST_TAG = 2;

  logic [2:0] step;
  logic [12:0] count;   // It stops at its top.
  logic [16:0] length;  // As the headers give it. Padding or a VCRC may follow.
  logic [16:0] last_but_one;
  logic [TOP:0] head;
  logic [16:0] ip_sum;
  logic is_covered, ends_cover, has_crc, crc_is_wrong;

  wire takes = s_tvalid && s_tready;
  assign s_tready = step == TAKE;

  for (genvar i = 0; i < HEAD_SIZE; i++) begin : bytes
    logic [7:0] value;
    always_ff @(posedge clk) if (s_tready && count == 13'(i)) value <= s_tdata;
    assign head[TOP-8*i-:8] = value;
  end

  always_ff @(posedge clk) begin
    early_data <= s_tdata;
    early_first <= count == 13'(BTH_AT);
    early_valid <= takes && (count >= 13'(BTH_AT)) && !rst;
  end

  // An 802.1Q tag is taken out: `count` goes back to the EtherType twice, so all else keeps its place.

  logic [1:0] tag_step;
  logic is_of_a_vlan;

  wire [15:0] word = {head[TOP-8*fpgacm_pkg::ETHERTYPE_AT-:8], s_tdata};
  wire ends_word = !INFINIBAND && count == 13'(IP_AT - 1);
  wire goes_back = ends_word && (tag_step == IN_TAG || (tag_step == NO_TAG && word == fpgacm_pkg::ETHERTYPE_VLAN));
  // The ICRC must see the frame's end, even there.
  wire is_extra = tag_step != NO_TAG && count < 13'(IP_AT) && !s_tlast;

  always_ff @(posedge clk) begin
    if (takes && ends_word && tag_step != PAST_TAG)
      {pcp, is_of_a_vlan} <= tag_step == IN_TAG ? {word[15:13], word[11:0] != 12'(VLAN)} : 4'(VLAN != 0);
    if (rst) {pcp, is_of_a_vlan} <= '0;
  end

  logic crc_last, crc_wrong, crc_valid, unused_ready, unused_keep;
  logic [7:0] unused_data;
  wire unused = &head;

  fpgacm_icrc #(.WIDTH(8), .INSERT(0), .INFINIBAND(INFINIBAND)) icrc (
      .clk, .rst, .s_tdata, .s_tkeep(1'b1), .s_tlast(s_tlast || ends_cover), .s_tvalid(takes && is_covered && !is_extra),
      .s_tuser(1'b0), .s_tready(unused_ready), .m_tdata(unused_data), .m_tkeep(unused_keep), .m_tlast(crc_last), .m_tuser(crc_wrong),
      .m_tvalid(crc_valid), .m_tready(1'b1)
  );

  // What the frame is, from the step after AWAIT_CRC.

  logic is_whole, is_sound, is_for_us, is_rdma, is_sound_rdma, is_in_partition, is_mad, is_for_link, has_mad_size;
  logic is_arp, is_ping, is_runt, is_too_long_to_keep, holds_a_bth, knows_length;
  logic [8*ECHO_SIZE-1:0] echo;

  assign opcode = `GET(BTH_AT, BTH_OPCODE);
  assign destination_qp = `GET(BTH_AT, BTH_DESTINATION_QP);
  assign psn = `GET(BTH_AT, BTH_PSN);
  assign first_word = head[TOP-8*BODY_AT-:32];

  always_ff @(posedge clk) begin
    is_whole <= 17'(count) >= length && length <= 17'(LONGEST);
    is_runt <= count < (INFINIBAND ? 13'(EMPTY_SIZE) : 13'(ECHO_SIZE));
    is_too_long_to_keep <= length > 17'(pcp != 0 || VLAN != 0 ? KEPT - fpgacm_pkg::VLAN_TAG_SIZE : KEPT);
    last_but_one <= length - 17'd2;
    names_no_bytes <= `GET(BODY_AT, RETH_DMA_LENGTH) == 0;
    holds_a_bth <= length >= 17'(EMPTY_SIZE);
    body_size <= length[12:0] - 13'(EMPTY_SIZE);
    has_mad_size <= length == 17'(MAD_FRAME_SIZE);
    is_in_partition <= (`GET(BTH_AT, BTH_PKEY) | 16'h8000) == `WIRE(DEFAULT_PKEY);
    is_mad <= opcode == `WIRE(MANAGEMENT_OPCODE) && destination_qp == `WIRE(MANAGEMENT_QPN) &&
        first_word == `WIRE(MANAGEMENT_QKEY);
  end

  if (INFINIBAND) begin : infiniband
    wire is_management_lane = &`GET(0, LRH_VIRTUAL_LANE);
    wire unused_on_infiniband = &{own_address, ip_sum};

    assign peer_address = fpgacm_pkg::ADDRESS_BITS'({`GET(0, LRH_SL), `GET(0, LRH_SLID)});
    assign {is_arp, is_ping, echo} = '0;

    always_ff @(posedge clk) begin
      length <= 17'({`GET(0, LRH_PACKET_LENGTH), 2'b0});
      is_for_us <= is_management_lane || (own_address[15:0] != 0 && `GET(0, LRH_DLID) == own_address[15:0]);
      is_sound <= `GET(0, LRH_LINK_VERSION) == 0 && is_management_lane == (destination_qp == 0);
      is_rdma <= `GET(0, LRH_NEXT_HEADER) == `WIRE(LINK_NEXT_BTH);
      is_sound_rdma <= `GET(BTH_AT, BTH_VERSION) == 0 && holds_a_bth;
      is_for_link <= is_management_lane ||
          (SMA && opcode == `WIRE(MANAGEMENT_OPCODE) && destination_qp == `WIRE(MANAGEMENT_QPN) &&
           `GET(MAD_AT, MAD_HEADER_METHOD) != `WIRE(METHOD_SEND));
    end
  end else begin : ethernet
    wire [47:0] destination = head[TOP-:48];
    logic holds_a_header;
    logic [16:0] length_by_udp;

    assign peer_address = {head[TOP-48-:48], `GET(IP_AT, IPV4_SOURCE)};
    assign is_for_link = 1'b0;

    fpgacm_echo answers (.clk, .own_address, .head(head[TOP-:8*ECHO_SIZE]), .is_arp, .is_ping, .echo);

    always_ff @(posedge clk) begin
      length <= head[TOP-96-:16] == fpgacm_pkg::ETHERTYPE_ARP ? 17'(ECHO_SIZE) : 17'(`GET(IP_AT, IPV4_TOTAL_LENGTH)) + 17'(IP_AT);
      is_for_us <= destination == own_address[79:32] && head[TOP-96-:16] == fpgacm_pkg::ETHERTYPE_IPV4 &&
          `GET(IP_AT, IPV4_DESTINATION) == own_address[31:0];
      is_sound <= `GET(IP_AT, IPV4_VERSION) == 4 && `GET(IP_AT, IPV4_HEADER_WORDS) == 5 &&
          !`GET(IP_AT, IPV4_MORE_FRAGMENTS) && `GET(IP_AT, IPV4_FRAGMENT_OFFSET) == 0 &&
          (ip_sum == 17'h0ffff || ip_sum == 17'h1fffe) && holds_a_header;
      holds_a_header <= length >= 17'(ECHO_SIZE);
      length_by_udp <= 17'(`GET(UDP_AT, UDP_LENGTH)) + 17'(UDP_AT);
      is_rdma <= `GET(IP_AT, IPV4_PROTOCOL) == `WIRE(NEXT_HEADER_UDP) &&
          `GET(UDP_AT, UDP_DESTINATION_PORT) == `WIRE(ROCE_V2_UDP_PORT);
      is_sound_rdma <= `GET(BTH_AT, BTH_VERSION) == 0 && holds_a_bth && length[1:0] == 2'(EMPTY_SIZE) &&
          length_by_udp == length;
    end
  end

  // Handing on, a byte every other cycle.

  logic [10:0] index, last_index;
  logic to_link, is_echo;
  logic [7:0] kept_byte, echo_byte;

  fpgacm_ram #(.WIDTH(8), .DEPTH(KEPT)) frame (
      .clk, .write(takes && count < 13'(KEPT)), .write_address(count[10:0]), .write_data(s_tdata),
      .read(1'b1), .read_address(index), .read_data(kept_byte)
  );

  wire [511:0] padded_echo = {echo, (512 - 8 * ECHO_SIZE)'(0)};

  assign m_tdata = is_echo ? echo_byte : kept_byte;
  assign mad_tvalid = step == HAND_ON && !to_link;
  assign link_tvalid = step == HAND_ON && to_link;
  assign packet_valid = step == OFFER;

  task automatic begin_frame;
    {step, count, ip_sum, is_covered, ends_cover, has_crc, knows_length} <= {TAKE, 13'd0, 17'd0, 4'b1000};
    tag_step <= NO_TAG;
  endtask

  task automatic judge;
    begin_frame;
    {arrived, to_link, index, last_index} <= {2'b11, 11'd0, length[10:0] - 1'b1};
    if (is_arp && is_whole && !is_of_a_vlan) step <= FETCH;
    else if (is_runt) was_malformed <= 1'b1;
    else if (is_of_a_vlan || !is_for_us || !(is_rdma || is_ping)) was_not_ours <= 1'b1;
    else if (!is_whole || !is_sound || (is_ping ? is_too_long_to_keep : !is_sound_rdma)) was_malformed <= 1'b1;
    else if (is_ping) step <= FETCH;
    else if (crc_is_wrong) had_bad_crc <= 1'b1;
    else if (!is_for_link && !is_in_partition) was_not_ours <= 1'b1;
    else if ((is_for_link || is_mad) && !has_mad_size) was_malformed <= 1'b1;
    else if (is_for_link) step <= FETCH;
    else if (is_mad) {step, to_link, index, last_index} <= {FETCH, 1'b0, 11'(MAD_AT), 11'(MAD_AT + `WIRE(MAD_SIZE) - 1)};
    else step <= OFFER;
  endtask

  always_ff @(posedge clk) begin
    {arrived, was_malformed, had_bad_crc, was_not_ours} <= '0;
    if (crc_valid && crc_last) {has_crc, crc_is_wrong} <= {1'b1, crc_wrong};
    is_echo <= !INFINIBAND && to_link && index < 11'(ECHO_SIZE);
    echo_byte <= padded_echo[{~index[5:0], 3'b0}+:8];
    m_tlast <= index == last_index;
    case (step)
      TAKE:
      if (s_tvalid) begin
        count <= count + 13'(!(&count));
        if (goes_back) {count, tag_step} <= {13'(fpgacm_pkg::ETHERTYPE_AT), tag_step + 2'd1};
        // By the twentieth byte, the length is this frame's.
        if (count == 19) knows_length <= 1'b1;
        ends_cover <= knows_length && 17'(count) == last_but_one;
        if (ends_cover) is_covered <= 1'b0;
        if (count >= 13'(IP_AT) && count < 13'(UDP_AT))
          ip_sum <= 17'(ip_sum[15:0]) + 17'(ip_sum[16]) + (count[0] ? 17'(s_tdata) : 17'({s_tdata, 8'b0}));
        if (s_tlast) step <= AWAIT_CRC;
      end
      AWAIT_CRC: if (has_crc) step <= SORT;
      SORT: step <= JUDGE;
      JUDGE: judge;
      OFFER: if (packet_ready) step <= TAKE;
      FETCH: step <= HAND_ON;
      default: if (to_link ? link_tready : mad_tready) {index, step} <= {index + 1'b1, m_tlast ? TAKE : FETCH};
    endcase
    if (rst) begin
      begin_frame;
      {arrived, was_malformed, had_bad_crc, was_not_ours} <= '0;
    end
  end

  `undef WIRE
  `undef GET
endmodule
