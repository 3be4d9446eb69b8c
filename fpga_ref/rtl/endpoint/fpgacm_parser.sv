// Takes a frame a byte a cycle, keeps its headers, and says what it is. An 802.1Q tag is taken out,
// so all else keeps its place. The answers stand from two cycles after `is_checked` rises, until
// the next frame begins.
module fpgacm_parser #(
    parameter bit INFINIBAND = 0,
    parameter bit SMA        = 0,
    parameter int VLAN       = 0,
    parameter int KEPT       = 2048  // The longest ping, with its tag.
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  wire logic                                is_listening,
    input  wire logic [7:0]                          s_tdata,
    input  wire logic                                s_tlast,
    input  wire logic                                s_tvalid,
    input  wire logic                                restarts,  // For the next frame.
    output logic      [12:0]                         count,     // Its bytes so far.
    output logic                                     is_checked,

    output logic      [10:0]                         last_index,
    output logic      [2:0]                          pcp,
    output logic      [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    output logic      [7:0]                          opcode,
    output logic      [23:0]                         destination_qp,
    output logic      [23:0]                         psn,
    output logic      [31:0]                         first_word,
    output logic      [12:0]                         body_size,
    output logic                                     names_no_bytes,
    output logic      [335:0]                        echo,  // The start of its answer.

    // One of these is high.
    output logic                                     is_malformed,
    output logic                                     is_not_ours,
    output logic                                     has_bad_crc,
    output logic                                     is_for_link,  // ARP, ping or the agent's.
    output logic                                     is_mad,
    output logic                                     is_packet
);
  localparam int TYPE_AT = fpgacm_pkg::ETHERTYPE_AT;
  localparam int IP_AT = fpgacm_pkg::ETHERNET_SIZE;
  localparam int UDP_AT = IP_AT + fpgacm_wire_pkg::IPV4_SIZE;
  localparam int BTH_AT =
      INFINIBAND ? fpgacm_wire_pkg::LRH_SIZE : UDP_AT + fpgacm_wire_pkg::UDP_SIZE;
  localparam int BODY_AT = BTH_AT + fpgacm_wire_pkg::BTH_SIZE;
  localparam int MAD_AT = BODY_AT + fpgacm_wire_pkg::DETH_SIZE;
  localparam int EMPTY_SIZE = BODY_AT + fpgacm_pkg::ICRC_SIZE;
  localparam int MAD_FRAME_SIZE = MAD_AT + fpgacm_wire_pkg::MAD_SIZE + fpgacm_pkg::ICRC_SIZE;
  localparam int LONGEST = EMPTY_SIZE + 32 + 4096;
  localparam int HEAD_SIZE = BODY_AT + fpgacm_wire_pkg::RETH_SIZE;
  localparam int TOP = 8 * HEAD_SIZE - 1;
  localparam int ECHO_SIZE = 42;
  localparam int LENGTH_KNOWN_AT = 19;  // From this byte on, `length_q` is this frame's.

  `define FPGACM_GET(START, F) \
    head[TOP-8*(START+fpgacm_wire_pkg::F``_BYTE)-fpgacm_wire_pkg::F``_BIT-: \
         fpgacm_wire_pkg::F``_WIDTH]

  typedef enum logic [1:0] {
    NO_TAG,
    IN_TAG,
    PAST_TAG
  } tag_e;

  // The bytes.

  tag_e tag_q;
  logic [TOP:0] head;
  logic [12:0] count_q;   // It stops at its top.
  logic [16:0] length_q;  // As the headers give it. Padding or a VCRC may follow.
  logic [16:0] last_but_one_q, ip_sum_q;
  logic [2:0] pcp_q;
  logic knows_length_q, is_covered_q, ends_cover_q, is_of_another_vlan_q;

  wire takes = s_tvalid && is_listening;
  wire [15:0] word = {head[TOP-8*TYPE_AT-:8], s_tdata};
  wire ends_word = !INFINIBAND && (count_q == 13'(IP_AT - 1));
  wire starts_tag = ends_word && (tag_q == NO_TAG) && (word == fpgacm_pkg::ETHERTYPE_VLAN);
  wire ends_tag = ends_word && (tag_q == IN_TAG);
  wire is_in_ip_header = (count_q >= 13'(IP_AT)) && (count_q < 13'(UDP_AT));
  wire [16:0] ip_term = count_q[0] ? 17'(s_tdata) : 17'({s_tdata, 8'd0});
  wire unused = &head;

  genvar i;
  generate
    for (i = 0; i < HEAD_SIZE; i++) begin : bytes
      logic [7:0] value_q;
      always_ff @(posedge clk) if (is_listening && (count_q == 13'(i))) value_q <= s_tdata;
      assign head[TOP-8*i-:8] = value_q;
    end
  endgenerate

  always_ff @(posedge clk) begin
    if (takes) begin
      count_q <= (starts_tag || ends_tag) ? 13'(TYPE_AT) : count_q + 13'(!(&count_q));
      if (starts_tag) tag_q <= IN_TAG;
      if (ends_tag) tag_q <= PAST_TAG;
      if (ends_word && (tag_q != PAST_TAG)) begin
        pcp_q <= ends_tag ? word[15:13] : '0;
        is_of_another_vlan_q <= ends_tag ? (word[11:0] != 12'(VLAN)) : (VLAN != 0);
      end
      if (count_q == 13'(LENGTH_KNOWN_AT)) knows_length_q <= 1'b1;
      ends_cover_q <= knows_length_q && (17'(count_q) == last_but_one_q);
      if (ends_cover_q) is_covered_q <= 1'b0;
      if (is_in_ip_header) ip_sum_q <= 17'(ip_sum_q[15:0]) + 17'(ip_sum_q[16]) + ip_term;
    end
    if (rst || restarts) begin
      count_q <= '0;
      tag_q <= NO_TAG;
      knows_length_q <= 1'b0;
      ends_cover_q <= 1'b0;
      is_covered_q <= 1'b1;
      ip_sum_q <= '0;
    end
    if (rst) pcp_q <= '0;
    if (rst) is_of_another_vlan_q <= 1'b0;
  end

  // The ICRC. It does not cover a tag, but must see the frame's end even there.

  logic crc_last, crc_wrong, crc_valid, unused_ready, unused_keep, has_crc_q, crc_is_wrong_q;
  logic [7:0] unused_data;

  wire is_extra = (tag_q != NO_TAG) && (count_q < 13'(IP_AT)) && !s_tlast;

  fpgacm_icrc #(
      .WIDTH(8),
      .INSERT(0),
      .INFINIBAND(INFINIBAND)
  ) icrc (
      .clk,
      .rst,
      .s_tdata,
      .s_tkeep(1'b1),
      .s_tlast(s_tlast || ends_cover_q),
      .s_tuser(1'b0),
      .s_tvalid(takes && is_covered_q && !is_extra),
      .s_tready(unused_ready),
      .m_tdata(unused_data),
      .m_tkeep(unused_keep),
      .m_tlast(crc_last),
      .m_tuser(crc_wrong),
      .m_tvalid(crc_valid),
      .m_tready(1'b1)
  );

  always_ff @(posedge clk) begin
    if (crc_valid && crc_last) has_crc_q <= 1'b1;
    if (crc_valid && crc_last) crc_is_wrong_q <= crc_wrong;
    if (rst || restarts) has_crc_q <= 1'b0;
  end

  // The headers.

  logic [12:0] body_size_q;
  logic is_whole_q, is_runt_q, is_too_long_to_keep_q, names_no_bytes_q, holds_a_bth_q;
  logic has_mad_size_q, is_in_partition_q, is_mad_q;
  logic is_for_us_q, is_sound_q, is_rdma_q, is_sound_rdma_q, is_for_agent, is_arp, is_ping;

  wire is_to_qp1 = (opcode == fpgacm_wire_pkg::MANAGEMENT_OPCODE) &&
      (destination_qp == fpgacm_wire_pkg::MANAGEMENT_QPN);
  wire has_sound_bth = (`FPGACM_GET(BTH_AT, BTH_VERSION) == 0) && holds_a_bth_q;
  wire is_answered_with_tag = (pcp_q != 0) || (VLAN != 0);

  assign count = count_q;
  assign is_checked = has_crc_q;
  assign last_index = length_q[10:0] - 1'b1;
  assign pcp = pcp_q;
  assign opcode = `FPGACM_GET(BTH_AT, BTH_OPCODE);
  assign destination_qp = `FPGACM_GET(BTH_AT, BTH_DESTINATION_QP);
  assign psn = `FPGACM_GET(BTH_AT, BTH_PSN);
  assign first_word = head[TOP-8*BODY_AT-:32];
  assign body_size = body_size_q;
  assign names_no_bytes = names_no_bytes_q;

  always_ff @(posedge clk) begin
    is_whole_q <= (17'(count_q) >= length_q) && (length_q <= 17'(LONGEST));
    is_runt_q <= count_q < (INFINIBAND ? 13'(EMPTY_SIZE) : 13'(ECHO_SIZE));
    is_too_long_to_keep_q <=
        length_q > (is_answered_with_tag ? 17'(KEPT - fpgacm_pkg::VLAN_TAG_SIZE) : 17'(KEPT));
    last_but_one_q <= length_q - 17'd2;
    names_no_bytes_q <= `FPGACM_GET(BODY_AT, RETH_DMA_LENGTH) == 0;
    holds_a_bth_q <= length_q >= 17'(EMPTY_SIZE);
    body_size_q <= length_q[12:0] - 13'(EMPTY_SIZE);
    has_mad_size_q <= length_q == 17'(MAD_FRAME_SIZE);
    is_in_partition_q <=
        (`FPGACM_GET(BTH_AT, BTH_PKEY) | 16'h8000) == fpgacm_wire_pkg::DEFAULT_PKEY;
    is_mad_q <= is_to_qp1 && (first_word == fpgacm_wire_pkg::MANAGEMENT_QKEY);
  end

  generate
    if (INFINIBAND) begin : infiniband
      logic is_for_agent_q;
      wire [15:0] lid = own_address[15:0];
      wire is_management_lane = &`FPGACM_GET(0, LRH_VIRTUAL_LANE);
      wire is_for_cm = `FPGACM_GET(MAD_AT, MAD_HEADER_METHOD) == fpgacm_wire_pkg::METHOD_SEND;
      wire unused_on_infiniband = &{own_address, ip_sum_q};

      assign peer_address =
          fpgacm_pkg::ADDRESS_BITS'({`FPGACM_GET(0, LRH_SL), `FPGACM_GET(0, LRH_SLID)});
      assign is_for_agent = is_for_agent_q;
      assign is_arp = 1'b0;
      assign is_ping = 1'b0;
      assign echo = '0;

      always_ff @(posedge clk) begin
        length_q <= 17'({`FPGACM_GET(0, LRH_PACKET_LENGTH), 2'd0});
        is_for_us_q <= is_management_lane || ((lid != 0) && (`FPGACM_GET(0, LRH_DLID) == lid));
        is_sound_q <= (`FPGACM_GET(0, LRH_LINK_VERSION) == 0) &&
            (is_management_lane == (destination_qp == 0));
        is_rdma_q <= `FPGACM_GET(0, LRH_NEXT_HEADER) == fpgacm_wire_pkg::LINK_NEXT_BTH;
        is_sound_rdma_q <= has_sound_bth;
        is_for_agent_q <= is_management_lane || (SMA && is_to_qp1 && !is_for_cm);
      end
    end else begin : ethernet
      logic holds_a_header_q;
      logic [16:0] length_by_udp_q;
      wire [47:0] destination = head[TOP-:48];
      wire [47:0] source = head[TOP-48-:48];
      wire [15:0] ethertype = head[TOP-8*TYPE_AT-:16];
      wire is_plain_ipv4 = (`FPGACM_GET(IP_AT, IPV4_VERSION) == 4) &&
          (`FPGACM_GET(IP_AT, IPV4_HEADER_WORDS) == 5) &&
          !`FPGACM_GET(IP_AT, IPV4_MORE_FRAGMENTS) &&
          (`FPGACM_GET(IP_AT, IPV4_FRAGMENT_OFFSET) == 0);
      wire has_sound_sum = (ip_sum_q == 17'h0ffff) || (ip_sum_q == 17'h1fffe);

      assign peer_address = {source, `FPGACM_GET(IP_AT, IPV4_SOURCE)};
      assign is_for_agent = 1'b0;

      fpgacm_echo answers (
          .clk,
          .own_address,
          .head(head[TOP-:8*ECHO_SIZE]),
          .is_arp,
          .is_ping,
          .echo
      );

      always_ff @(posedge clk) begin
        if (ethertype == fpgacm_pkg::ETHERTYPE_ARP) length_q <= 17'(ECHO_SIZE);
        else length_q <= 17'(`FPGACM_GET(IP_AT, IPV4_TOTAL_LENGTH)) + 17'(IP_AT);
        is_for_us_q <= (destination == own_address[79:32]) &&
            (ethertype == fpgacm_pkg::ETHERTYPE_IPV4) &&
            (`FPGACM_GET(IP_AT, IPV4_DESTINATION) == own_address[31:0]);
        is_sound_q <= is_plain_ipv4 && has_sound_sum && holds_a_header_q;
        holds_a_header_q <= length_q >= 17'(ECHO_SIZE);
        length_by_udp_q <= 17'(`FPGACM_GET(UDP_AT, UDP_LENGTH)) + 17'(UDP_AT);
        is_rdma_q <= (`FPGACM_GET(IP_AT, IPV4_PROTOCOL) == fpgacm_wire_pkg::NEXT_HEADER_UDP) &&
            (`FPGACM_GET(UDP_AT, UDP_DESTINATION_PORT) == fpgacm_wire_pkg::ROCE_V2_UDP_PORT);
        is_sound_rdma_q <=
            has_sound_bth && (length_q[1:0] == 2'(EMPTY_SIZE)) && (length_by_udp_q == length_q);
      end
    end
  endgenerate

  // The verdict. The first line that fits counts.

  wire is_foreign = is_of_another_vlan_q || !is_for_us_q || !(is_rdma_q || is_ping);
  wire is_unsound =
      !is_whole_q || !is_sound_q || (is_ping ? is_too_long_to_keep_q : !is_sound_rdma_q);

  always @* begin
    is_malformed = 1'b0;
    is_not_ours = 1'b0;
    has_bad_crc = 1'b0;
    is_for_link = 1'b0;
    is_mad = 1'b0;
    is_packet = 1'b0;
    if (is_arp && is_whole_q && !is_of_another_vlan_q) is_for_link = 1'b1;
    else if (is_runt_q) is_malformed = 1'b1;
    else if (is_foreign) is_not_ours = 1'b1;
    else if (is_unsound) is_malformed = 1'b1;
    else if (is_ping) is_for_link = 1'b1;
    else if (crc_is_wrong_q) has_bad_crc = 1'b1;
    else if (!is_for_agent && !is_in_partition_q) is_not_ours = 1'b1;
    else if ((is_for_agent || is_mad_q) && !has_mad_size_q) is_malformed = 1'b1;
    else if (is_for_agent) is_for_link = 1'b1;
    else if (is_mad_q) is_mad = 1'b1;
    else is_packet = 1'b1;
  end

  `undef FPGACM_GET
endmodule
