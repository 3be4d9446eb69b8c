// The test pattern that `fpgacm connect --verify-pattern` expects: 64-bit little-endian counters,
// from 0 at each rise of `runs`. It always has a beat.
module fpgacm_pattern #(
    parameter int WIDTH = 64
) (
    input  logic             clk,
    input  logic             runs,
    output logic [WIDTH-1:0] m_tdata,
    input  logic             m_tready
);
  logic [66:0] offset;  // In bytes.

  if (WIDTH < 64) begin : parts
    wire [63:0] counter = offset[66:3];
    assign m_tdata = counter[{offset[2:0], 3'b0}+:WIDTH];
  end else begin : wholes
    for (genvar i = 0; i < WIDTH / 64; i++) assign m_tdata[64*i+:64] = offset[66:3] | 64'(i);
  end

  always_ff @(posedge clk) begin
    if (m_tready) offset <= offset + 67'(WIDTH) / 67'd8;
    if (!runs) offset <= '0;
  end
endmodule
