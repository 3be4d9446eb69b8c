// Brings a level, or a Gray code, from another clock to `clk`. fpgacm.xdc and fpgacm.sdc find the
// first register by its name.
module fpgacm_synchronizer #(
    parameter int BITS = 1
) (
    input  wire logic            clk,
    input  wire logic [BITS-1:0] theirs,  // Straight from a register.
    output logic      [BITS-1:0] ours
);
  (* ASYNC_REG = "TRUE" *) logic [BITS-1:0] fpgacm_meta_q;
  (* ASYNC_REG = "TRUE" *) logic [BITS-1:0] settled_q;

  assign ours = settled_q;

  always_ff @(posedge clk) begin
    fpgacm_meta_q <= theirs;
    settled_q <= fpgacm_meta_q;
  end
endmodule
