// A pulse each 4.096 us x 2^SHIFT, for timers that need not be exact.
module fpgacm_ticks #(
    parameter int SHIFT = 0
) (
    input  wire logic                            clk,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    output logic                                 ticks
);
  // All the upper bits count, since a simulation may step `now` by any amount.
  logic [fpgacm_pkg::NOW_BITS-1:0] seen_q;

  always_ff @(posedge clk) begin
    seen_q <= now;
    ticks  <= (now >> SHIFT) != (seen_q >> SHIFT);
  end
endmodule
