// The registers' and the identity's modules keep their handshakes, whatever comes in, and through
// any reset. The master does so even when an access is given up or takes too long.
module control (
    input logic       clk,
    input logic       any_reset,
    input logic [7:0] data,
    input logic       valid,
    input logic       other,
    input logic [2:0] ready,
    input logic [1:0] answers
);
  logic has_begun = 0;
  wire rst = any_reset || !has_begun;
  always @(posedge clk) has_begun <= 1;

  logic [31:0] awaddr, wdata, araddr;
  logic awvalid, wvalid, arvalid, bready, rready;

  // AXI's rule for a slave: it answers only what it has taken whole.
  wire bvalid = answers[0] && bready && !awvalid && !wvalid;
  wire rvalid = answers[1] && rready && !arvalid;

  fpgacm_axil_master #(16) master (
      .clk, .rst, .valid, .writes(other), .address(32'(data[1:0])), .write_data(32'(data[3:2])),
      .m_axil_awaddr(awaddr), .m_axil_awvalid(awvalid), .m_axil_awready(ready[0]),
      .m_axil_wdata(wdata), .m_axil_wvalid(wvalid), .m_axil_wready(ready[1]),
      .m_axil_bresp(data[5:4]), .m_axil_bvalid(bvalid), .m_axil_bready(bready),
      .m_axil_araddr(araddr), .m_axil_arvalid(arvalid), .m_axil_arready(ready[2]),
      .m_axil_rdata(32'd0), .m_axil_rresp(data[5:4]), .m_axil_rvalid(rvalid), .m_axil_rready(rready)
  );
  holds #(2) aw_holds (.clk, .rst, .valid(awvalid), .ready(ready[0]), .beat(awaddr[1:0]));
  holds #(2) w_holds (.clk, .rst, .valid(wvalid), .ready(ready[1]), .beat(wdata[1:0]));
  holds #(2) ar_holds (.clk, .rst, .valid(arvalid), .ready(ready[2]), .beat(araddr[1:0]));

  logic [8:0] answer, reply;
  logic answer_valid, reply_valid;

  fpgacm_mad_answer answerer (
      .clk, .rst, .is_lookup(other), .s_tdata(data), .s_tvalid(valid), .identity_byte(data),
      .m_tdata(answer[7:0]), .m_tlast(answer[8]), .m_tvalid(answer_valid), .m_tready(ready[0])
  );
  holds #(9) answer_holds (.clk, .rst, .valid(answer_valid), .ready(ready[0]), .beat(answer));

  fpgacm_register_replies replies (
      .clk, .rst, .mtu(4'd1), .keeps(1'b0), .keep_index(8'd0), .keep_word(32'd0), .starts(valid),
      .first_psn(24'd0), .is_response(other), .first_index(8'd0), .words(9'(data[1:0])),
      .syndrome(data), .messages({3{data}}),
      .m_tdata(reply[7:0]), .m_tlast(reply[8]), .m_tvalid(reply_valid), .m_tready(ready[0])
  );
  holds #(9) reply_holds (.clk, .rst, .valid(reply_valid), .ready(ready[0]), .beat(reply));
endmodule
