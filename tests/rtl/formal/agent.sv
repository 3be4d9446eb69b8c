// fpgacm_sma keeps its stream's handshake, and its port's state moves only as InfiniBand allows.
module agent (
    input logic        clk,
    input logic        any_reset,
    input logic [25:0] now,
    input logic [7:0]  data,
    input logic        last,
    input logic        valid,
    input logic        ready,
    input logic        link_lost,
    input logic        data_arrived
);
  logic has_begun = 0;
  wire rst = any_reset || !has_begun;

  logic [7:0] m_tdata;
  logic [3:0] state, last_state;
  logic s_tready, m_tlast, m_tvalid, retrain, was_lost;

  fpgacm_sma sma (
      .clk, .rst, .now, .node_guid({8{data}}), .port_guid({8{data}}), .mtu(data[3:0]),
      .s_tdata(data), .s_tlast(last), .s_tvalid(valid), .s_tready,
      .m_tdata, .m_tlast, .m_tvalid, .m_tready(ready),
      .link_state(state), .link_retrain(retrain), .link_lost, .data_arrived,
      .received(1'b0), .received_words(11'd0), .receive_error(1'b0), .sent(1'b0), .sent_words(11'd0)
  );
  holds #(9) answer (.clk, .rst, .valid(m_tvalid), .ready, .beat({m_tlast, m_tdata}));

  always @(posedge clk) begin
    has_begun <= 1;
    last_state <= state;
    was_lost <= link_lost || rst;
  end

  always @* begin
    if (has_begun) begin
      assert (!(s_tready && m_tvalid));
      assert ((state >= fpgacm_sma_pkg::INIT) && (state <= fpgacm_sma_pkg::ACTIVE));
      assert ((state == fpgacm_sma_pkg::INIT) || (state == last_state) || (state == last_state + 4'd1));
      if (was_lost) assert (state == fpgacm_sma_pkg::INIT);
    end
  end
endmodule
