// Finds the host's ring in the private data of a REQ, and spells out the record of our answer.
module fpgacm_ring_record #(
    parameter int CHUNK_BYTES = 16384,
    parameter bit FRAMES      = 0
) (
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
    output logic                             has_flags,  // The host takes them, so our answer has them.

    input  logic                             is_uc,
    output logic                             runs_free,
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
  localparam int CHUNK_SHIFT = $clog2(CHUNK_BYTES);
  // What the REJ says to a host of the stream's version 1.
  localparam logic [TOP:0] UPGRADE = {"upgrade to fpgacm 0.2 or later", 16'b0};

  logic [8*SIZE-1:0] bytes;
  logic [TOP:0] answer;
  logic [4:0] own_shift;
  logic is_shifting, has_enough_slots, is_too_old;

  wire [TOP:0] record = {bytes, (TOP + 1 - 8 * SIZE)'(0)};
  wire [63:0] full_length = record[`AT(LENGTH)];
  wire unused = &record;
  wire [7:0] private_bit = {~private_index[4:0], 3'b0};

  assign address = record[`AT(ADDRESS)];
  assign length = full_length[fpgacm_pkg::RING_BITS-1:0];
  assign runs_free = is_uc;
  assign rkey = record[`AT(RKEY)];
  assign slot_shift = record[`AT(SLOT_SHIFT)];
  assign has_flags = record[`AT(TAKES_FLAGS)];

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
    is_too_old <= record[`AT(STREAM_VERSION)] < `WIRE(STREAM_VERSION);
    is_usable <= record[`AT(VERSION)] == `WIRE(BUFFER_RECORD_VERSION) && !is_too_old && (has_flags || !FRAMES) &&
        32'(slot_shift) >= `WIRE(STREAM_LEAST_SLOT_SHIFT) && has_enough_slots && full_length >> fpgacm_pkg::RING_BITS == 0;
    own_shift <= 32'(slot_shift) < CHUNK_SHIFT ? slot_shift : 5'(CHUNK_SHIFT);

    if (!has_ring || private_index >= 32) private_byte <= '0;
    else if (is_too_old) private_byte <= UPGRADE[private_bit+:8];
    else private_byte <= is_usable ? answer[private_bit+:8] : '0;
  end

  always @* begin
    answer = '0;
    answer[`AT(MAGIC)] = `WIRE(BUFFER_RECORD_MAGIC);
    answer[`AT(VERSION)] = `WIRE(BUFFER_RECORD_VERSION);
    answer[`AT(KIND)] = `WIRE(BUFFER_KIND_STREAM);
    answer[`AT(STREAM_VERSION)] = `WIRE(STREAM_VERSION);
    answer[`AT(FREE_RUNNING)] = runs_free;
    answer[`AT(LENGTH)] = `WIRE(STREAM_UNKNOWN_LENGTH);
    if (has_flags) begin
      answer[`AT(HAS_FLAGS)] = 1'b1;
      answer[`AT(SLOT_SHIFT)] = own_shift;
      answer[`AT(RKEY)] = `WIRE(STREAM_FLAG_NO_CRC) | (runs_free ? 32'b0 : `WIRE(STREAM_FLAG_PACKED)) |
          (FRAMES ? `WIRE(STREAM_FLAG_FRAMES) : 32'b0);
    end
  end

  `undef WIRE
  `undef AT
endmodule
