// The modules next to the MAC keep the handshake. The padder adds no register, so what it is given
// must keep it too.
module mac (
    input logic        clk,
    input logic        any_reset,
    input logic [15:0] data,
    input logic [2:0]  count,
    input logic        last,
    input logic        valid,
    input logic        ready
);
  logic has_begun = 0;
  wire rst = any_reset || !has_begun;
  always @(posedge clk) has_begun <= 1;

  logic [7:0] stored;
  logic stored_last, stored_valid;

  fpgacm_byte_fifo #(16, 1, 1) fifo (
      .clk, .rst, .writes(valid), .word(data), .words_written(count[1:0]), .keeps(last),
      .last_lane(7'(data[0])), .is_ack(count[2]), .frames_written(data[2:1]),
      .m_tdata(stored), .m_tlast(stored_last), .m_tvalid(stored_valid), .m_tready(ready)
  );
  holds #(9) fifo_holds (.clk, .rst, .valid(stored_valid), .ready, .beat({stored_last, stored}));

  logic [127:0] padded;
  logic [15:0] offered, padded_keep;
  logic offered_last, offered_valid, offered_ready, padded_last, padded_valid;

  always @(posedge clk) begin
    if (!offered_valid || offered_ready) {offered, offered_last, offered_valid} <= {data, last, valid};
    if (rst) offered_valid <= 0;
  end

  fpgacm_padder #(128) padder (
      .clk, .rst, .s_tdata({8{offered}}), .s_tkeep(offered), .s_tlast(offered_last),
      .s_tvalid(offered_valid), .s_tready(offered_ready), .m_tdata(padded), .m_tkeep(padded_keep),
      .m_tlast(padded_last), .m_tvalid(padded_valid), .m_tready(ready)
  );
  holds #(145) padder_holds (
      .clk, .rst, .valid(padded_valid), .ready, .beat({padded_last, padded_keep, padded})
  );
endmodule
