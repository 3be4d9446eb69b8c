// The private data of a REP to the registers: the window's buffer record, and its limits.
module fpgacm_window_record #(
    parameter int BYTES = 4096
) (
    input  wire logic        clk,
    input  wire logic [31:0] rkey,
    input  wire logic [7:0]  private_index,
    output logic [7:0]       private_byte  // A cycle later.
);
  `define FPGACM_PUT(START, F, VALUE) \
    record[255-(8*(START+fpgacm_wire_pkg::F``_BYTE))-:fpgacm_wire_pkg::F``_WIDTH] = VALUE

  localparam int LIMITS_AT = fpgacm_wire_pkg::BUFFER_RECORD_SIZE;

  logic [255:0] record;
  logic [7:0] byte_q;

  always @* begin
    record = '0;
    `FPGACM_PUT(0, BUFFER_RECORD_MAGIC, fpgacm_wire_pkg::BUFFER_RECORD_MAGIC);
    `FPGACM_PUT(0, BUFFER_RECORD_VERSION, fpgacm_wire_pkg::BUFFER_RECORD_VERSION);
    `FPGACM_PUT(0, BUFFER_RECORD_KIND, fpgacm_wire_pkg::BUFFER_KIND_MEMORY);
    `FPGACM_PUT(0, BUFFER_RECORD_LENGTH, 64'(BYTES));
    `FPGACM_PUT(0, BUFFER_RECORD_RKEY, rkey);
    `FPGACM_PUT(LIMITS_AT, WINDOW_LIMITS_READ_SHIFT, 8'(fpgacm_pkg::READ_SHIFT));
    `FPGACM_PUT(LIMITS_AT, WINDOW_LIMITS_WORD_SHIFT, 8'd2);
  end

  assign private_byte = byte_q;

  always_ff @(posedge clk) begin
    byte_q <= (private_index < 32) ? record[{~private_index[4:0], 3'b0}+:8] : '0;
  end

  `undef FPGACM_PUT
endmodule
