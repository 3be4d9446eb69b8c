// Compares a field of a frame as it passes at the bus's width. The answer stands from the cycle
// after the field's last beat, until that after the next frame's first.
module fpgacm_field #(
    parameter int                 WIDTH = 64,
    parameter int                 AT    = 0,
    parameter int                 BYTES = 1,
    parameter logic [8*BYTES-1:0] MASK  = '1
) (
    input  wire logic               clk,
    input  wire logic [WIDTH-1:0]   data,
    input  wire logic [6:0]         beat,  // Of the frame, from 0. It stops at its top.
    input  wire logic               valid,
    input  wire logic [8*BYTES-1:0] expected,  // Its first byte is at the top.
    output logic                    is_equal
);
  localparam int LANES = WIDTH / 8;

  logic [BYTES-1:0] differs;
  logic is_equal_q;
  wire unused = &data;

  always_comb begin
    for (int i = 0; i < BYTES; i++) begin
      differs[i] = (beat == 7'((AT + i) / LANES)) && (MASK[8*(BYTES-1-i)+:8] &
          (data[8*((AT+i)%LANES)+:8] ^ expected[8*(BYTES-1-i)+:8])) != 0;
    end
  end

  assign is_equal = is_equal_q;

  always_ff @(posedge clk) if (valid) is_equal_q <= ((beat == 0) || is_equal_q) && (differs == 0);
endmodule
