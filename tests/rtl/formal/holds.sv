// The rule of AXI4-Stream: what is on offer stays so, unchanged, until it is taken.
module holds #(
    parameter int BITS = 1
) (
    input logic            clk,
    input logic            rst,
    input logic            valid,
    input logic            ready,
    input logic [BITS-1:0] beat
);
  logic waited = 0;
  logic [BITS-1:0] offered;

  always @(posedge clk) {waited, offered} <= {valid && !ready && !rst, beat};

  always @* begin
    if (waited) assert (valid && beat == offered);
    cover (waited && ready);
  end
endmodule
