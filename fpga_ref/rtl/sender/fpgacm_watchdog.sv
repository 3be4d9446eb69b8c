// Pulses after each silence of 4.3 to 5.4 s.
module fpgacm_watchdog (
    input  wire logic                            clk,
    input  wire logic                            restarts,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    output logic                                 expires
);
  logic [2:0] seconds_q;
  logic ticks;

  fpgacm_ticks #(
      .SHIFT(18)
  ) timer (
      .clk,
      .now,
      .ticks
  );

  always_ff @(posedge clk) begin
    if (ticks) seconds_q <= seconds_q + 1'b1;
    expires <= ticks && seconds_q[2] && !restarts;
    if (restarts || expires) seconds_q <= '0;
  end
endmodule
