// A count of traffic in 64 bits, and a copy of it that holds still to be read. The high half
// is a cycle behind the low one, in both.
module fpgacm_sma_total (
    input  wire logic        clk,
    input  wire logic        clears,
    input  wire logic        counts,
    input  wire logic [10:0] amount,
    input  wire logic        copies,
    output      logic [63:0] total,
    output      logic        is_large  // It does not fit 32 bits.
);
  logic [31:0] low_q, high_q, held_low_q, held_high_q;
  logic carry_q, is_large_q, held_is_large_q, copies_high_q;

  wire [32:0] sum = 33'(low_q) + 33'(amount);

  always_ff @(posedge clk) begin
    if (counts) low_q <= sum[31:0];
    carry_q <= counts && sum[32];
    if (carry_q) high_q <= high_q + 32'd1;
    if (carry_q) is_large_q <= 1'b1;
    if (clears) begin
      low_q <= '0;
      carry_q <= 1'b0;
      high_q <= '0;
      is_large_q <= 1'b0;
    end

    copies_high_q <= copies;
    if (copies) held_low_q <= low_q;
    if (copies_high_q) held_high_q <= high_q;
    if (copies_high_q) held_is_large_q <= is_large_q;
  end

  assign total = {held_high_q, held_low_q};
  assign is_large = held_is_large_q;
endmodule
