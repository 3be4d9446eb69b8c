// All that an endpoint sends but its data: MADs, ACKs, and the link's own frames. It makes them a
// byte at a time, and lets each go at the bus's full rate once it is whole.
module fpgacm_transmitter #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter int VLAN       = 0
) (
    input  logic                                clk,
    input  logic                                rst,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  logic [7:0]                          mad_tdata,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] mad_tuser,
    input  logic [2:0]                          mad_pcp,  // Each of the three is a priority, for a tag.
    input  logic                                mad_tlast,
    input  logic                                mad_tvalid,
    output logic                                mad_tready,

    // With is_reply, mad_* carry no MAD but all that follows the BTH in a packet of the registers'
    // queue pair: 4 to 1,028 bytes. These hold from mad_tvalid until its first byte is taken.
    input  logic                                is_reply,
    input  logic [7:0]                          reply_traffic_class,
    input  logic [7:0]                          reply_opcode,
    input  logic [23:0]                         reply_qp,
    input  logic [23:0]                         reply_psn,
    input  logic [12:0]                         reply_size,

    input  logic                                answer_valid,
    output logic                                answer_ready,
    input  logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    input  logic [2:0]                          peer_pcp,
    input  logic [7:0]                          traffic_class,
    input  logic [23:0]                         dest_qp_num,
    input  logic [7:0]                          syndrome,
    input  logic [23:0]                         answer_psn,
    input  logic [23:0]                         messages,

    input  logic [7:0]                          link_tdata,  // Whole frames, but for their tags.
    input  logic [2:0]                          link_pcp,
    input  logic                                link_tlast,
    input  logic                                link_tvalid,
    output logic                                link_tready,

    output logic [WIDTH-1:0]                    m_tdata,
    output logic [WIDTH/8-1:0]                  m_tkeep,
    output logic                                m_tlast,
    output logic                                m_tvalid,
    input  logic                                m_tready
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  logic [12:0] unused_size;
  logic packet_valid, packet_starts, packet_ready, is_mad, mad_is_leaving;
  logic [2:0] packet_pcp, joined_pcp;

  assign answer_ready = packet_ready && !is_mad;

  always_ff @(posedge clk) begin
    if (!packet_valid) begin
      is_mad <= mad_tvalid && !mad_is_leaving;
      packet_valid <= answer_valid || (mad_tvalid && !mad_is_leaving);
    end else if (packet_ready) begin
      {packet_valid, mad_is_leaving} <= {1'b0, is_mad};
    end
    // The packet before has only its last few bytes left in the ICRC, well behind its tag.
    if (packet_starts) packet_pcp <= is_mad ? mad_pcp : peer_pcp;
    if (mad_tvalid && mad_tready && mad_tlast) mad_is_leaving <= 1'b0;
    if (rst) {packet_valid, mad_is_leaving} <= '0;
  end

  logic [7:0] bare_data, sealed_data, joined_data, tagged_data;
  logic bare_last, bare_valid, bare_ready, sealed_last, sealed_valid, sealed_ready, joined_last, joined_valid, joined_ready;
  logic tagged_last, tagged_valid, tagged_ready;
  logic [3:0] unused;
  logic [WIDTH-1:0] wide_data;
  logic [WIDTH/8-1:0] wide_keep;
  logic wide_last, wide_valid, wide_ready;

  wire [159:0] mad_extension = is_reply ? '0 : {`WIRE(MANAGEMENT_QKEY), 8'b0, `WIRE(MANAGEMENT_QPN), 96'b0};
  wire [2:0] mad_extension_words = is_reply ? 3'd0 : 3'd2;
  wire [7:0] mad_traffic_class = is_reply ? reply_traffic_class : 8'd0;
  wire [7:0] mad_opcode = is_reply ? reply_opcode : `WIRE(MANAGEMENT_OPCODE);
  wire [23:0] mad_qp = is_reply ? reply_qp : `WIRE(MANAGEMENT_QPN);
  wire [23:0] mad_psn = is_reply ? reply_psn : 24'd0;
  wire [12:0] mad_size = is_reply ? reply_size : 13'(`WIRE(MAD_SIZE));

  fpgacm_framer #(.WIDTH(8), .INFINIBAND(INFINIBAND)) framer (
      .clk, .rst, .own_address, .packet_valid, .packet_ready, .packet_starts, .frame_size(unused_size),
      .peer_address(is_mad ? mad_tuser : peer_address), .traffic_class(is_mad ? mad_traffic_class : traffic_class),
      .opcode(is_mad ? mad_opcode : `WIRE(OPCODE_OPERATION_ACKNOWLEDGE)),
      .destination_qp(is_mad ? mad_qp : dest_qp_num), .psn(is_mad ? mad_psn : answer_psn), .wants_ack(1'b0),
      .extension(is_mad ? mad_extension : {syndrome, messages, 128'b0}),
      .extension_words(is_mad ? mad_extension_words : 3'd1), .payload_size(is_mad ? mad_size : 13'd0),
      .s_tdata(mad_tdata), .s_tlast(mad_tlast), .s_tvalid(mad_tvalid), .s_tready(mad_tready),
      .m_tdata(bare_data), .m_tkeep(unused[0]), .m_tlast(bare_last),
      .m_tvalid(bare_valid), .m_tready(bare_ready)
  );
  fpgacm_icrc #(.WIDTH(8), .INFINIBAND(INFINIBAND)) icrc (
      .clk, .rst, .s_tdata(bare_data), .s_tkeep(1'b1), .s_tlast(bare_last), .s_tuser(1'b0),
      .s_tvalid(bare_valid), .s_tready(bare_ready),
      .m_tdata(sealed_data), .m_tkeep(unused[1]), .m_tlast(sealed_last), .m_tuser(unused[2]),
      .m_tvalid(sealed_valid), .m_tready(sealed_ready)
  );
  fpgacm_arbiter #(.BITS(11)) arbiter (
      .clk, .rst, .a_tdata({packet_pcp, sealed_data}), .a_tlast(sealed_last), .a_tvalid(sealed_valid), .a_tready(sealed_ready),
      .b_tdata({link_pcp, link_tdata}), .b_tlast(link_tlast), .b_tvalid(link_tvalid), .b_tready(link_tready),
      .m_tdata({joined_pcp, joined_data}), .m_tlast(joined_last), .m_tvalid(joined_valid), .m_tready(joined_ready)
  );
  fpgacm_tagger #(.WIDTH(8), .VLAN(VLAN)) tagger (
      .clk, .rst, .pcp(joined_pcp), .s_tdata(joined_data), .s_tkeep(1'b1), .s_tlast(joined_last),
      .s_tvalid(joined_valid), .s_tready(joined_ready),
      .m_tdata(tagged_data), .m_tkeep(unused[3]), .m_tlast(tagged_last), .m_tvalid(tagged_valid), .m_tready(tagged_ready)
  );
  fpgacm_widen #(.WIDTH(WIDTH)) widen (
      .clk, .rst, .s_tdata(tagged_data), .s_tlast(tagged_last), .s_tvalid(tagged_valid), .s_tready(tagged_ready),
      .m_tdata(wide_data), .m_tkeep(wide_keep), .m_tlast(wide_last), .m_tvalid(wide_valid), .m_tready(wide_ready)
  );
  fpgacm_frame_fifo #(.BITS(WIDTH * 9 / 8), .DEPTH(2048 * 8 / WIDTH)) fifo (
      .clk, .rst, .s_tdata({wide_keep, wide_data}), .s_tlast(wide_last), .s_tvalid(wide_valid), .s_tready(wide_ready),
      .m_tdata({m_tkeep, m_tdata}), .m_tlast, .m_tvalid, .m_tready
  );

  `undef WIRE
endmodule
