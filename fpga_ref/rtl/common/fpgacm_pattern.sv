// The test pattern that `fpgacm connect --verify-pattern` expects: 64-bit little-endian counters,
// from 0 at each rise of `runs`. It always has a beat.
module fpgacm_pattern #(
    parameter int WIDTH = 64
) (
    input  wire logic             clk,
    input  wire logic             runs,
    output logic      [WIDTH-1:0] m_tdata,
    input  wire logic             m_tready
);
  logic [66:0] offset_q;  // In bytes.

  genvar i;
  generate
    if (WIDTH < 64) begin : parts
      wire [63:0] counter = offset_q[66:3];
      assign m_tdata = counter[{offset_q[2:0], 3'd0}+:WIDTH];
    end else begin : wholes
      for (i = 0; i < WIDTH / 64; i++) begin : counters
        assign m_tdata[64*i+:64] = offset_q[66:3] | 64'(i);
      end
    end
  endgenerate

  always_ff @(posedge clk) begin
    if (m_tready) offset_q <= offset_q + (67'(WIDTH) / 67'd8);
    if (!runs) offset_q <= '0;
  end
endmodule
