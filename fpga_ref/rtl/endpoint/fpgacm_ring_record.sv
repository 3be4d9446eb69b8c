// Finds the host's ring in the private data of a REQ, and spells out the record of our answer.
module fpgacm_ring_record (
    input  logic                             clk,
    input  logic                             reads,  // From its rise until is_done, the REQ must be at peek_byte.
    output logic                             is_done,
    output logic [7:0]                       peek_index,
    input  logic [7:0]                       peek_byte,

    // These hold until the next read.
    output logic                             has_ring,
    output logic                             is_usable,
    output logic [63:0]                      address,
    output logic [fpgacm_pkg::RING_BITS-1:0] length,
    output logic [31:0]                      rkey,
    output logic [4:0]                       slot_shift,

    input  logic                             runs_free,
    input  logic [7:0]                       private_index,
    output logic [7:0]                       private_byte
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME
  `define AT(F) TOP-8*fpgacm_wire_pkg::BUFFER_RECORD_``F``_BYTE-fpgacm_wire_pkg::BUFFER_RECORD_``F``_BIT-: \
    fpgacm_wire_pkg::BUFFER_RECORD_``F``_WIDTH

  localparam int SIZE = `WIRE(BUFFER_RECORD_SIZE);
  localparam int TOP = 255;
  // It comes first, or behind an IP CM header. No such header can be mistaken for one.
  localparam int FIRST_AT = `WIRE(REQ_PRIVATE_DATA_MAD_BYTE);
  localparam int SECOND_AT = FIRST_AT + `WIRE(IP_CM_HEADER_SIZE);

  logic [8*SIZE-1:0] bytes;
  logic [TOP:0] answer;
  logic is_shifting, has_enough_slots;

  wire [TOP:0] record = {bytes, (TOP + 1 - 8 * SIZE)'(0)};
  wire [63:0] full_length = record[`AT(LENGTH)];
  wire unused = &record;

  assign address = record[`AT(ADDRESS)];
  assign length = full_length[fpgacm_pkg::RING_BITS-1:0];
  assign rkey = record[`AT(RKEY)];
  assign slot_shift = record[`AT(SLOT_SHIFT)];

  function automatic logic is_within(input logic [7:0] index, input int start);
    is_within = 32'(index) >= start && 32'(index) < start + SIZE;
  endfunction

  always_ff @(posedge clk) begin
    peek_index <= !reads ? 8'(FIRST_AT) : is_done ? peek_index : peek_index + 1'b1;
    is_shifting <= reads && (is_within(peek_index, FIRST_AT) || (is_within(peek_index, SECOND_AT) && (is_shifting || !has_ring)));
    if (is_shifting) bytes <= {bytes[8*SIZE-9:0], peek_byte};
    is_done <= reads && 32'(peek_index) > SECOND_AT + SIZE + 4;

    has_ring <= record[`AT(ZERO)] == 0 && record[`AT(MAGIC)] == `WIRE(BUFFER_RECORD_MAGIC) &&
        record[`AT(KIND)] == `WIRE(BUFFER_KIND_MEMORY);
    has_enough_slots <= |(length / fpgacm_pkg::RING_BITS'(`WIRE(STREAM_LEAST_SLOTS)) & ({fpgacm_pkg::RING_BITS{1'b1}} << slot_shift));
    is_usable <= record[`AT(VERSION)] == `WIRE(BUFFER_RECORD_VERSION) && record[`AT(STREAM_VERSION)] >= `WIRE(STREAM_VERSION) &&
        32'(slot_shift) >= `WIRE(STREAM_LEAST_SLOT_SHIFT) && has_enough_slots && full_length >> fpgacm_pkg::RING_BITS == 0;

    private_byte <= has_ring && is_usable && private_index < 32 ? answer[{~private_index[4:0], 3'b0}+:8] : '0;
  end

  always @* begin
    answer = '0;
    answer[`AT(MAGIC)] = `WIRE(BUFFER_RECORD_MAGIC);
    answer[`AT(VERSION)] = `WIRE(BUFFER_RECORD_VERSION);
    answer[`AT(KIND)] = `WIRE(BUFFER_KIND_STREAM);
    answer[`AT(STREAM_VERSION)] = `WIRE(STREAM_VERSION);
    answer[`AT(FREE_RUNNING)] = runs_free;
    answer[`AT(LENGTH)] = `WIRE(STREAM_UNKNOWN_LENGTH);
  end

  `undef WIRE
  `undef AT
endmodule
