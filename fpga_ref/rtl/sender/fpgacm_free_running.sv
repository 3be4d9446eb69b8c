// The UC sender's payload: each chunk's header, and then the source's beats as they come.
module fpgacm_free_running #(
    parameter int WIDTH = 64
) (
    input  logic             clk,
    input  logic             clear,
    input  logic             is_stopping,  // The packet under way must end, whatever the source does.
    input  logic [31:0]      chunk_size,

    input  logic [WIDTH-1:0] s_tdata,
    input  logic             s_tvalid,
    output logic             s_tready,

    input  logic             starts_chunk,  // For a cycle, between packets.
    input  logic             wants,
    output logic             gives,
    output logic [WIDTH-1:0] data  // From the cycle after `gives`.
);
  localparam int SIZE = fpgacm_wire_pkg::CHUNK_HEADER_SIZE;
  localparam int BEATS = 8 * SIZE / WIDTH;

  logic [31:0] number, data_size;
  logic [63:0] offset;
  logic [8*SIZE-1:0] header, in_lanes, shifter;
  logic [BEATS-1:0] in_header;

  always @* begin
    header = '0;
    header[8*(SIZE-fpgacm_wire_pkg::CHUNK_HEADER_NUMBER_BYTE)-1-:32] = number;
    header[8*(SIZE-fpgacm_wire_pkg::CHUNK_HEADER_OFFSET_BYTE)-1-:64] = offset;
  end
  for (genvar i = 0; i < SIZE; i++) assign in_lanes[8*i+:8] = header[8*(SIZE-i)-1-:8];

  assign s_tready = wants && !in_header[0] && !is_stopping;
  assign gives = wants && (in_header[0] || is_stopping || s_tvalid);

  always_ff @(posedge clk) begin
    data_size <= chunk_size - 32'(SIZE);
    if (gives) begin
      data <= in_header[0] ? shifter[WIDTH-1:0] : s_tdata;
      {shifter, in_header} <= {shifter >> WIDTH, in_header >> 1};
    end
    if (starts_chunk) begin
      {shifter, in_header} <= {in_lanes, {BEATS{1'b1}}};
      {number, offset} <= {number + 1'b1, offset + 64'(data_size)};
    end
    if (clear) {number, offset, in_header} <= '0;
  end
endmodule
