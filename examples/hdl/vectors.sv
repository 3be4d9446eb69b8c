// The exported vectors against a CM. Put yours in the place of fpgacm_cm.
module vectors #(
    parameter logic [3:0] MTU = 4
);
  localparam int PERIOD_PS = 64_000;

  logic clk = 0, rst, done;
  logic [31:0] to_cm, from_cm;
  logic to_last, to_valid, to_ready, from_last, from_valid;
  logic [fpgacm_pkg::NOW_BITS-1:0] now;
  int checked;

  initial forever #1 clk = !clk;

  fpgacm_vectors #(.WIDTH(32), .PERIOD_PS(PERIOD_PS)) player (
      .clk, .rst, .done, .checked, .m_tdata(to_cm), .m_tlast(to_last), .m_tvalid(to_valid), .m_tready(to_ready),
      .s_tdata(from_cm), .s_tlast(from_last), .s_tvalid(from_valid)
  );

  fpgacm_clock #(.CLOCK_KHZ(1_000_000_000 / PERIOD_PS)) clock (.clk, .rst, .now);
  /* verilator lint_off PINMISSING */
  fpgacm_cm #(.WIDTH(32), .PROBE_TIMEOUT(5'd8)) cm (
      .clk, .rst, .now, .seed(64'd1), .ca_guid(64'd2), .mtu(MTU),
      .s_tdata(to_cm), .s_tkeep(4'hf), .s_tuser(80'd0), .s_tlast(to_last), .s_tvalid(to_valid), .s_tready(to_ready),
      .m_tdata(from_cm), .m_tlast(from_last), .m_tvalid(from_valid), .m_tready(1'b1),
      .event_ready(1'b1), .refuse(1'b0), .refuse_reason(16'd0), .peek_index(8'd0), .private_byte(8'd0),
      .command_valid(1'b0), .command(2'd0), .command_slot(12'd0)
  );
  /* verilator lint_on PINMISSING */

  always @(posedge done) begin
    $display("PASS: %0d messages checked", checked);
    $finish;
  end
endmodule
