// Counts the protocol's unit of time, 4.096 us, for the other modules' `now`.
module fpgacm_clock #(
    parameter int CLOCK_KHZ = 250_000
) (
    input  wire logic                       clk,
    input  wire logic                       rst,
    output logic [fpgacm_pkg::NOW_BITS-1:0] now
);
  // Rounded up, so that no timeout is short.
  localparam int CYCLES = ((CLOCK_KHZ * 64) + 15_624) / 15_625;
  localparam int BITS = fpgacm_pkg::bits_for(CYCLES);

  logic [BITS-1:0] cycle_q;

  always_ff @(posedge clk) begin
    cycle_q <= cycle_q + 1'b1;
    if (cycle_q == BITS'(CYCLES - 1)) begin
      cycle_q <= '0;
      now <= now + 1'b1;
    end
    if (rst) begin
      cycle_q <= '0;
      now <= '0;
    end
  end
endmodule
