// All that an endpoint sends but its data: MADs, ACKs, and the link's own frames. It makes them a
// byte at a time, and lets each go at the bus's full rate once it is whole.
module fpgacm_transmitter #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter int VLAN       = 0
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  wire logic [7:0]                          mad_tdata,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] mad_tuser,
    input  wire logic [2:0]                          mad_pcp,  // A priority, for a tag.
    input  wire logic                                mad_tlast,
    input  wire logic                                mad_tvalid,
    output logic                                     mad_tready,

    // With is_reply, mad_* carry no MAD but all that follows the BTH in a packet of the registers'
    // queue pair: 4 to 1,028 bytes. These hold from mad_tvalid until its first byte is taken.
    input  wire logic                                is_reply,
    input  wire logic [7:0]                          reply_traffic_class,
    input  wire logic [7:0]                          reply_opcode,
    input  wire logic [23:0]                         reply_qp,
    input  wire logic [23:0]                         reply_psn,
    input  wire logic [12:0]                         reply_size,

    input  wire logic                                answer_valid,
    output logic                                     answer_ready,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    input  wire logic [2:0]                          peer_pcp,
    input  wire logic [7:0]                          traffic_class,
    input  wire logic [23:0]                         dest_qp_num,
    input  wire logic [7:0]                          syndrome,
    input  wire logic [23:0]                         answer_psn,
    input  wire logic [23:0]                         messages,

    input  wire logic [7:0]                          link_tdata,  // Whole frames, with no tag.
    input  wire logic [2:0]                          link_pcp,
    input  wire logic                                link_tlast,
    input  wire logic                                link_tvalid,
    output logic                                     link_tready,

    output logic      [WIDTH-1:0]                    m_tdata,
    output logic      [WIDTH/8-1:0]                  m_tkeep,
    output logic                                     m_tlast,
    output logic                                     m_tvalid,
    input  wire logic                                m_tready
);
  localparam logic [7:0] MAD_OPCODE = fpgacm_wire_pkg::MANAGEMENT_OPCODE;
  localparam logic [7:0] ACKNOWLEDGE = fpgacm_wire_pkg::OPCODE_OPERATION_ACKNOWLEDGE;
  localparam logic [23:0] MAD_QPN = fpgacm_wire_pkg::MANAGEMENT_QPN;
  localparam logic [63:0] DETH = {fpgacm_wire_pkg::MANAGEMENT_QKEY, 8'd0, MAD_QPN};

  logic [12:0] unused_size;
  logic packet_valid_q, packet_starts, packet_ready, is_mad_q, mad_is_leaving_q;
  logic [2:0] packet_pcp_q, joined_pcp;

  assign answer_ready = packet_ready && !is_mad_q;

  always_ff @(posedge clk) begin
    if (!packet_valid_q) begin
      is_mad_q <= mad_tvalid && !mad_is_leaving_q;
      packet_valid_q <= answer_valid || (mad_tvalid && !mad_is_leaving_q);
    end else if (packet_ready) begin
      packet_valid_q <= 1'b0;
      mad_is_leaving_q <= is_mad_q;
    end
    // The packet before has only its last few bytes left in the ICRC, well behind its tag.
    if (packet_starts) packet_pcp_q <= is_mad_q ? mad_pcp : peer_pcp;
    if (mad_tvalid && mad_tready && mad_tlast) mad_is_leaving_q <= 1'b0;
    if (rst) packet_valid_q <= 1'b0;
    if (rst) mad_is_leaving_q <= 1'b0;
  end

  logic [7:0] bare_data, sealed_data, joined_data, tagged_data;
  logic bare_last, bare_valid, bare_ready, sealed_last, sealed_valid, sealed_ready;
  logic joined_last, joined_valid, joined_ready, tagged_last, tagged_valid, tagged_ready;
  logic [3:0] unused;
  logic [WIDTH-1:0] wide_data;
  logic [WIDTH/8-1:0] wide_keep;
  logic wide_last, wide_valid, wide_ready;

  wire [159:0] mad_extension = is_reply ? '0 : {DETH, 96'd0};
  wire [2:0] mad_extension_words = is_reply ? 3'd0 : 3'd2;
  wire [7:0] mad_traffic_class = is_reply ? reply_traffic_class : 8'd0;
  wire [7:0] mad_opcode = is_reply ? reply_opcode : MAD_OPCODE;
  wire [23:0] mad_qp = is_reply ? reply_qp : MAD_QPN;
  wire [23:0] mad_psn = is_reply ? reply_psn : 24'd0;
  wire [12:0] mad_size = is_reply ? reply_size : 13'(fpgacm_wire_pkg::MAD_SIZE);

  fpgacm_framer #(
      .WIDTH(8),
      .INFINIBAND(INFINIBAND)
  ) framer (
      .clk,
      .rst,
      .own_address,
      .packet_valid(packet_valid_q),
      .packet_ready,
      .peer_address(is_mad_q ? mad_tuser : peer_address),
      .traffic_class(is_mad_q ? mad_traffic_class : traffic_class),
      .opcode(is_mad_q ? mad_opcode : ACKNOWLEDGE),
      .destination_qp(is_mad_q ? mad_qp : dest_qp_num),
      .psn(is_mad_q ? mad_psn : answer_psn),
      .wants_ack(1'b0),
      .extension(is_mad_q ? mad_extension : {syndrome, messages, 128'b0}),
      .extension_words(is_mad_q ? mad_extension_words : 3'd1),
      .payload_size(is_mad_q ? mad_size : 13'd0),
      .packet_starts,
      .frame_size(unused_size),
      .s_tdata(mad_tdata),
      .s_tlast(mad_tlast),
      .s_tvalid(mad_tvalid),
      .s_tready(mad_tready),
      .m_tdata(bare_data),
      .m_tkeep(unused[0]),
      .m_tlast(bare_last),
      .m_tvalid(bare_valid),
      .m_tready(bare_ready)
  );
  fpgacm_icrc #(
      .WIDTH(8),
      .INFINIBAND(INFINIBAND)
  ) icrc (
      .clk,
      .rst,
      .s_tdata(bare_data),
      .s_tkeep(1'b1),
      .s_tlast(bare_last),
      .s_tuser(1'b0),
      .s_tvalid(bare_valid),
      .s_tready(bare_ready),
      .m_tdata(sealed_data),
      .m_tkeep(unused[1]),
      .m_tlast(sealed_last),
      .m_tuser(unused[2]),
      .m_tvalid(sealed_valid),
      .m_tready(sealed_ready)
  );
  fpgacm_arbiter #(
      .BITS(11)
  ) arbiter (
      .clk,
      .rst,
      .a_tdata({packet_pcp_q, sealed_data}),
      .a_tlast(sealed_last),
      .a_tvalid(sealed_valid),
      .a_tready(sealed_ready),
      .b_tdata({link_pcp, link_tdata}),
      .b_tlast(link_tlast),
      .b_tvalid(link_tvalid),
      .b_tready(link_tready),
      .m_tdata({joined_pcp, joined_data}),
      .m_tlast(joined_last),
      .m_tvalid(joined_valid),
      .m_tready(joined_ready)
  );
  fpgacm_tagger #(
      .WIDTH(8),
      .VLAN(VLAN)
  ) tagger (
      .clk,
      .rst,
      .pcp(joined_pcp),
      .s_tdata(joined_data),
      .s_tkeep(1'b1),
      .s_tlast(joined_last),
      .s_tvalid(joined_valid),
      .s_tready(joined_ready),
      .m_tdata(tagged_data),
      .m_tkeep(unused[3]),
      .m_tlast(tagged_last),
      .m_tvalid(tagged_valid),
      .m_tready(tagged_ready)
  );
  fpgacm_widen #(
      .WIDTH(WIDTH)
  ) widen (
      .clk,
      .rst,
      .s_tdata(tagged_data),
      .s_tlast(tagged_last),
      .s_tvalid(tagged_valid),
      .s_tready(tagged_ready),
      .m_tdata(wide_data),
      .m_tkeep(wide_keep),
      .m_tlast(wide_last),
      .m_tvalid(wide_valid),
      .m_tready(wide_ready)
  );
  fpgacm_frame_fifo #(
      .BITS(WIDTH * 9 / 8),
      .DEPTH(2048 * 8 / WIDTH)
  ) fifo (
      .clk,
      .rst,
      .s_tdata({wide_keep, wide_data}),
      .s_tlast(wide_last),
      .s_tvalid(wide_valid),
      .s_tready(wide_ready),
      .m_tdata({m_tkeep, m_tdata}),
      .m_tlast,
      .m_tvalid,
      .m_tready
  );
endmodule
