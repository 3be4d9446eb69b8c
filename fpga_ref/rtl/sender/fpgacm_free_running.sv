// The UC sender's payload: each chunk's header, and then the source's beats as they come.
// A packet that has begun must end. If the source fails it, filler does that, and the chunk is spoiled.
module fpgacm_free_running #(
    parameter int WIDTH    = 64,
    parameter int PATIENCE = 12  // With the source, in 2^n cycles.
) (
    input  logic             clk,
    input  logic             clear,
    input  logic             is_stopping,

    input  logic [WIDTH-1:0] s_tdata,
    input  logic             s_tvalid,
    output logic             s_tready,

    input  logic             starts_chunk,  // For a cycle, between packets.
    input  logic             wants,
    output logic             gives,
    output logic [WIDTH-1:0] data,  // These two from the cycle after `gives`.
    output logic             is_filler
);
  localparam int SIZE = fpgacm_wire_pkg::CHUNK_HEADER_SIZE;
  localparam int BEATS = 8 * SIZE / WIDTH;

  logic [31:0] number;
  logic [PATIENCE:0] waited;  // It stops at its top bit, until the next chunk.
  logic [63:0] offset;
  logic [8*SIZE-1:0] header, in_lanes, shifter;
  logic [BEATS-1:0] in_header;

  always @* begin
    header = '0;
    header[8*(SIZE-fpgacm_wire_pkg::CHUNK_HEADER_NUMBER_BYTE)-1-:32] = number;
    header[8*(SIZE-fpgacm_wire_pkg::CHUNK_HEADER_OFFSET_BYTE)-1-:64] = offset;
  end
  for (genvar i = 0; i < SIZE; i++) assign in_lanes[8*i+:8] = header[8*(SIZE-i)-1-:8];

  wire fills = is_stopping || waited[PATIENCE];

  assign s_tready = wants && !in_header[0] && !fills;
  assign gives = wants && (in_header[0] || fills || s_tvalid);

  always_ff @(posedge clk) begin
    if (gives) begin
      {data, is_filler} <= {in_header[0] ? shifter[WIDTH-1:0] : s_tdata, fills};
      {shifter, in_header} <= {shifter >> WIDTH, in_header >> 1};
    end
    if (s_tready) waited <= s_tvalid ? '0 : waited + 1'b1;
    if (s_tready && s_tvalid) offset <= offset + 64'(WIDTH) / 64'd8;
    if (starts_chunk) begin
      {shifter, in_header, number} <= {in_lanes, {BEATS{1'b1}}, number + 1'b1};
      waited <= '0;
    end
    if (clear) {number, offset, in_header} <= '0;
  end
endmodule
