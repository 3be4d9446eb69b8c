// A device that real programs can reach at 127.0.0.2, until its first connection has ended:
//
//   fpgacm connect 127.0.0.2 --transport udp --bind 127.0.0.1
//
// Put your design in the place of fpgacm_device.
module bridged;
  import fpgacm_sim_pkg::*;

  localparam int WIDTH = 64;

  logic clk = 0, rst = 1, ended = 0;
  logic [WIDTH-1:0] rx_tdata, tx_tdata;
  logic [WIDTH/8-1:0] rx_tkeep, tx_tkeep;
  logic rx_tlast, rx_tvalid, rx_tready, tx_tlast, tx_tvalid, tx_tready;
  logic event_valid;
  /* verilator lint_off UNUSEDSIGNAL */
  event_t event_info;
  /* verilator lint_on UNUSEDSIGNAL */

  initial forever #2 clk = !clk;

  fpgacm_bridge #(.WIDTH(WIDTH), .ADDRESS("127.0.0.2")) bridge (
      .m_tdata(rx_tdata), .m_tkeep(rx_tkeep), .m_tlast(rx_tlast), .m_tvalid(rx_tvalid), .m_tready(rx_tready),
      .s_tdata(tx_tdata), .s_tkeep(tx_tkeep), .s_tlast(tx_tlast), .s_tvalid(tx_tvalid), .s_tready(tx_tready),
      .*
  );

  fpgacm_device #(.WIDTH(WIDTH)) your_design (
      .s_tdata(rx_tdata), .s_tkeep(rx_tkeep), .s_tlast(rx_tlast), .s_tvalid(rx_tvalid), .s_tready(rx_tready),
      .m_tdata(tx_tdata), .m_tkeep(tx_tkeep), .m_tlast(tx_tlast), .m_tvalid(tx_tvalid), .m_tready(tx_tready),
      .disconnect(1'b0), .disconnect_slot('0),
      .*
  );

  always @(posedge clk) begin
    rst <= 0;
    if (!rst && event_valid) begin
      $display("%s: QPN 0x%h", event_info.kind.name(), event_info.qp.qp_num);
      ended <= event_info.kind >= CLOSED;
    end
    if (ended && !tx_tvalid) $finish;
  end
endmodule
