// A host connects to a device and disconnects, while a scoreboard watches.
// Put your design in the place of fpgacm_device.
module testbench;
  import fpgacm_sim_pkg::*;

  localparam int WIDTH = 64;

  logic clk = 0, rst = 1, connect = 0, disconnect = 0;
  logic [WIDTH-1:0] rx_tdata, tx_tdata;
  logic [WIDTH/8-1:0] rx_tkeep, tx_tkeep;
  logic rx_tlast, rx_tvalid, rx_tready, tx_tlast, tx_tvalid, tx_tready;
  logic event_valid, unused_valid, failed;
  logic [31:0] checked;
  /* verilator lint_off UNUSEDSIGNAL */
  event_t event_info, unused_info;
  /* verilator lint_on UNUSEDSIGNAL */

  initial forever #2 clk = !clk;

  fpgacm_host #(.WIDTH(WIDTH), .STALL_PERCENT(30)) host (
      .m_tdata(rx_tdata), .m_tkeep(rx_tkeep), .m_tlast(rx_tlast), .m_tvalid(rx_tvalid), .m_tready(rx_tready),
      .s_tdata(tx_tdata), .s_tkeep(tx_tkeep), .s_tlast(tx_tlast), .s_tvalid(tx_tvalid), .s_tready(tx_tready),
      .*
  );

  fpgacm_device #(.WIDTH(WIDTH)) your_design (
      .s_tdata(rx_tdata), .s_tkeep(rx_tkeep), .s_tlast(rx_tlast), .s_tvalid(rx_tvalid), .s_tready(rx_tready),
      .m_tdata(tx_tdata), .m_tkeep(tx_tkeep), .m_tlast(tx_tlast), .m_tvalid(tx_tvalid), .m_tready(tx_tready),
      .disconnect(1'b0), .disconnect_slot('0), .event_valid(unused_valid), .event_info(unused_info),
      .*
  );

  fpgacm_scoreboard #(.WIDTH(WIDTH)) scoreboard (.*);

  always @(posedge clk) begin
    rst <= 0;
    connect <= rst;
    disconnect <= 0;
    if (!rst && event_valid) begin
      case (event_info.kind)
        OPENED: $display("the design's QPN is 0x%h", event_info.qp.dest_qp_num);
        ESTABLISHED: disconnect <= 1;
        CLOSED: begin
          $display("%s: %0d messages checked", failed ? "FAIL" : "PASS", checked);
          $finish;
        end
        default: $fatal(1, "%s, reason %0d", event_info.kind.name(), event_info.reason);
      endcase
    end
  end
endmodule
