// A number that differs at each boot, though an FPGA starts the same each time. A shift register
// runs from configuration until the link has come up, which takes a different number of cycles each
// time, and the drift of a second oscillator is stirred into it. It is not fit for a secret.
module boot_seed (
    input  wire logic   clk,
    input  wire logic   rst,
    input  wire logic   link_up,    // On `clk`.
    input  wire logic   other_clk,  // From another oscillator. It need not run.
    output logic [63:0] seed,
    output logic        is_ready    // `seed` then holds until a reset.
);
  localparam logic [63:0] TAPS = 64'h1b;  // x^64 + x^4 + x^3 + x + 1

  logic [63:0] state_q;
  logic [8:0] cycles_q;
  logic toggle_q, phase;

  // No reset reaches these two, so that a reset gives a new seed too.
  initial state_q = 64'd1;
  initial toggle_q = 1'b0;

  always @(posedge other_clk) toggle_q <= !toggle_q;

  fpgacm_synchronizer synchronizer (
      .clk,
      .theirs(toggle_q),
      .ours(phase)
  );

  assign seed = state_q;
  assign is_ready = cycles_q[8] && !rst;

  wire drift = phase && cycles_q[7] && !rst;

  always @(posedge clk) begin
    if (!is_ready) state_q <= {state_q[62:0], drift} ^ (state_q[63] ? TAPS : 64'd0);
    if (link_up && !is_ready) cycles_q <= cycles_q + 1'b1;
    if (rst) cycles_q <= '0;
  end
endmodule
