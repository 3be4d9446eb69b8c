// What a CRC-32 register of zeros holds BITS steps after `in` began to enter it, bit 0 first.
// A register's own bits enter in just that way, so this also moves one forwards or, if BITS is
// negative, back. Each output is one XOR of the inputs that a constant selects.
module fpgacm_crc_matrix #(
    parameter int INPUTS = 32,
    parameter int BITS   = 32
) (
    input  wire logic [INPUTS-1:0] in,
    output logic [31:0]            out
);
  localparam logic [31:0] OF_FIRST = fpgacm_pkg::crc_shifted(32'h1, BITS);

  function automatic logic [INPUTS-1:0] taps_of(input logic [4:0] position);
    logic [31:0] column;
    column = OF_FIRST;
    for (int i = 0; i < INPUTS; i++) begin
      taps_of[i] = column[position];
      column = column[31] ? (((column ^ fpgacm_pkg::CRC_POLYNOMIAL) << 1) | 32'h1) : (column << 1);
    end
  endfunction

  genvar position;
  generate
    for (position = 0; position < 32; position++) begin : outputs
      localparam logic [INPUTS-1:0] TAPS = taps_of(5'(position));
      assign out[position] = ^(in & TAPS);
    end
  endgenerate
endmodule
