// Shows a count that rises by at most one a cycle to another clock, a few cycles late.
module fpgacm_count_crossing #(
    parameter int BITS    = 1,
    parameter bit CROSSES = 1  // With 0 the two clocks are one, and this is a wire.
) (
    input  wire logic            from_clk,
    input  wire logic [BITS-1:0] count,
    input  wire logic            to_clk,
    output logic      [BITS-1:0] seen
);
  generate
    if (CROSSES) begin : two_clocks
      logic [BITS-1:0] gray_q, arrived, seen_q;

      always_ff @(posedge from_clk) gray_q <= count ^ (count >> 1);

      fpgacm_synchronizer #(.BITS(BITS)) synchronizer (
          .clk(to_clk),
          .theirs(gray_q),
          .ours(arrived)
      );

      always_ff @(posedge to_clk) for (int i = 0; i < BITS; i++) seen_q[i] <= ^(arrived >> i);
      assign seen = seen_q;
    end else begin : one_clock
      wire unused = from_clk || to_clk;
      assign seen = count;
    end
  endgenerate
endmodule
