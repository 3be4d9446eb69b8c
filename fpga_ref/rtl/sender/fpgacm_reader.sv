// Gives the framer a packet's payload: a chunk header if it has one, and then the buffer's words.
// It always has a beat, whose data comes two cycles after the transfer.
module fpgacm_reader #(
    parameter int WIDTH      = 64,
    parameter int WORD_BITS  = 13,
    parameter int BEATS_BITS = 10
) (
    input  wire logic                  clk,
    input  wire logic                  rst,

    input  wire logic                  packet_starts,
    input  wire logic [WORD_BITS-1:0]  first_word,
    input  wire logic [BEATS_BITS-1:0] payload_beats,
    input  wire logic                  has_header,
    output logic                       is_reading,

    // The header's fields, which must hold while it is in use.
    output logic                       header_is_in_use,
    input  wire logic [31:0]           number,
    input  wire logic [63:0]           offset,
    input  wire logic                  has_ended,
    input  wire logic                  saw_stop,
    input  wire logic [63:0]           dropped,  // From a cycle before that.

    output logic [WORD_BITS-1:0]       read_address,
    input  wire logic [WIDTH-1:0]      read_data,

    output logic [WIDTH-1:0]           m_tdata,
    output logic                       m_tlast,
    input  wire logic                  m_tready
);
  `define FPGACM_FIELD(F) \
    header[TOP-(8*fpgacm_wire_pkg::F``_BYTE)-fpgacm_wire_pkg::F``_BIT-:fpgacm_wire_pkg::F``_WIDTH]

  localparam int SIZE = fpgacm_wire_pkg::CHUNK_HEADER_SIZE;
  localparam int TOP = (8 * SIZE) - 1;
  localparam int BEATS = (8 * SIZE) / WIDTH;
  localparam int BEAT_BITS = fpgacm_pkg::bits_for(BEATS);

  logic [TOP:0] header, in_lanes;
  logic [BEATS_BITS-1:0] left_q;
  // As of the transfer, and one and two cycles after.
  logic [2:0] in_header_q;
  logic [BEAT_BITS-1:0] beat_q, later_beat_q, data_beat_q;
  logic has_dropped_q;

  always @* begin
    header = '0;
    `FPGACM_FIELD(CHUNK_HEADER_NUMBER) = number;
    `FPGACM_FIELD(CHUNK_HEADER_HAS_ENDED) = has_ended;
    `FPGACM_FIELD(CHUNK_HEADER_SAW_STOP) = saw_stop;
    `FPGACM_FIELD(CHUNK_HEADER_HAS_DROPPED) = has_dropped_q;
    `FPGACM_FIELD(CHUNK_HEADER_OFFSET) = offset;
    `FPGACM_FIELD(CHUNK_HEADER_DROPPED) = dropped;
  end

  genvar i;
  generate
    for (i = 0; i < SIZE; i++) begin : bytes
      assign in_lanes[8*i+:8] = header[TOP-(8*i)-:8];
    end
  endgenerate

  wire [8:0] header_bit = 9'(32'(data_beat_q) * WIDTH);

  assign m_tdata = in_header_q[2] ? in_lanes[header_bit+:WIDTH] : read_data;
  // The table takes longer than the two later cycles to change.
  assign header_is_in_use = in_header_q[0];

  always_ff @(posedge clk) begin
    in_header_q[2:1] <= in_header_q[1:0];
    has_dropped_q <= dropped != 0;
    later_beat_q <= beat_q;
    data_beat_q <= later_beat_q;
    if (!is_reading) begin
      is_reading <= packet_starts && (payload_beats != 0);
      in_header_q[0] <= packet_starts && has_header;
      beat_q <= '0;
      read_address <= first_word;
      left_q <= payload_beats;
      m_tlast <= payload_beats == 1;
    end else if (m_tready) begin
      is_reading <= !m_tlast;
      if (beat_q == BEAT_BITS'(BEATS - 1)) in_header_q[0] <= 1'b0;
      beat_q <= beat_q + 1'b1;
      if (!in_header_q[0]) read_address <= read_address + 1'b1;
      left_q  <= left_q - 1'b1;
      m_tlast <= left_q == 2;
    end
    if (rst) is_reading <= 1'b0;
  end

  `undef FPGACM_FIELD
endmodule
