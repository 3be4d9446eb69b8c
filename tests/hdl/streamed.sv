// The host model takes the pattern from the RTL, and sends it a message. +streamed runs it.
module streamed;
  import fpgacm_sim_pkg::*;

  logic clk = 0, rst = 1, connect = 0, disconnect = 0, streaming, s_tready, event_valid, failed;
  logic [63:0] rx_tdata, tx_tdata, s_tdata;
  logic [7:0] rx_tkeep, tx_tkeep;
  logic rx_tlast, rx_tvalid, rx_tready, tx_tlast, tx_tvalid, tx_tready;
  logic [fpgacm_pkg::NOW_BITS-1:0] now;
  logic [31:0] checked;
  /* verilator lint_off UNUSEDSIGNAL */
  event_t event_info;
  /* verilator lint_on UNUSEDSIGNAL */
  longint count = 0;

  initial if ($test$plusargs("streamed") != 0) forever #1 clk = !clk;

  fpgacm_host #(.FRAMING(ETHERNET), .STALL_PERCENT(20), .RING_BYTES(16384), .PCAP("host.pcap")) host (
      .m_tdata(rx_tdata), .m_tkeep(rx_tkeep), .m_tlast(rx_tlast), .m_tvalid(rx_tvalid), .m_tready(rx_tready),
      .s_tdata(tx_tdata), .s_tkeep(tx_tkeep), .s_tlast(tx_tlast), .s_tvalid(tx_tvalid), .s_tready(tx_tready), .*
  );
  fpgacm_scoreboard #(.FRAMING(ETHERNET), .PCAP("scoreboard.pcap")) scoreboard (.*);

  fpgacm_clock clock (.*);
  fpgacm_pattern pattern (.clk, .runs(streaming), .m_tdata(s_tdata), .m_tready(s_tready));
  /* verilator lint_off PINMISSING */
  fpgacm_endpoint endpoint (
      .clk, .rst, .now, .seed(64'd1), .ca_guid(64'd2), .mtu(4'd5), .mac(48'h02_00_00_00_00_02), .ip(32'hc0000202), .lid(16'd0),
      .rx_tdata, .rx_tkeep, .rx_tlast, .rx_tvalid, .rx_tready, .tx_tdata, .tx_tkeep, .tx_tlast, .tx_tvalid, .tx_tready,
      .s_tdata, .s_tkeep(8'hff), .s_tlast(1'b0), .s_tvalid(1'b1), .s_tready, .streaming, .disconnect(1'b0),
      .to_sma_tready(1'b0), .from_sma_tdata(8'd0), .from_sma_tlast(1'b0), .from_sma_tvalid(1'b0)
  );
  /* verilator lint_on PINMISSING */

  always @(posedge clk) begin : judging
    automatic int next = count < 40000 ? host.receive() : -1;
    {rst, connect, disconnect} <= {1'b0, rst, next >= 0 && count == 39999};
    if (next >= 0 && next[7:0] != 8'(count / 8 >> count % 8 * 8)) $fatal(1, "byte %0d is wrong", count);
    if (next >= 0) count <= count + 1;
    if (event_valid && event_info.kind == ESTABLISHED) host.send(8'h5a, 1);
    if (failed || (event_valid && event_info.kind >= CLOSED) || now > 2000) begin
      $display("verified %0d bytes, checked %0d", count, checked);
      $finish;
    end
  end
endmodule
