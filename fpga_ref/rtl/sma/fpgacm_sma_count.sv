// A count of faults, which stops at its largest value as InfiniBand's do.
module fpgacm_sma_count #(
    parameter int BITS = 16
) (
    input  wire logic            clk,
    input  wire logic            clears,
    input  wire logic            counts,
    output      logic [BITS-1:0] count
);
  logic [BITS-1:0] count_q;

  always_ff @(posedge clk) begin
    if (counts && !(&count_q)) count_q <= count_q + BITS'(1);
    if (clears) count_q <= '0;
  end

  assign count = count_q;
endmodule
