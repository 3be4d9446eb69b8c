// Finds the host's ring in the private data of a REQ, and spells out the record of our answer.
module fpgacm_ring_record #(
    parameter int CHUNK_BYTES = 16384,
    parameter bit FRAMES      = 0       // The stream is of frames, so a host must take flags.
) (
    input  wire logic                        clk,
    // From its rise until is_done, the REQ must be at peek_byte.
    input  wire logic                        reads,
    output logic                             is_done,
    output logic [7:0]                       peek_index,
    input  wire logic [7:0]                  peek_byte,

    // These hold until the next read.
    output logic                             has_ring,
    output logic                             is_usable,
    output logic [63:0]                      address,
    output logic [fpgacm_pkg::RING_BITS-1:0] length,
    output logic [31:0]                      rkey,
    output logic [4:0]                       slot_shift,
    output logic                             has_flags,  // The host takes them, so we have them.

    input  wire logic                        is_uc,
    output logic                             runs_free,
    input  wire logic [7:0]                  private_index,
    output logic [7:0]                       private_byte
);
  `define FPGACM_AT(F) \
    TOP-(8*fpgacm_wire_pkg::BUFFER_RECORD_``F``_BYTE)-fpgacm_wire_pkg::BUFFER_RECORD_``F``_BIT-: \
    fpgacm_wire_pkg::BUFFER_RECORD_``F``_WIDTH

  localparam int RING_BITS = fpgacm_pkg::RING_BITS;
  localparam int SIZE = fpgacm_wire_pkg::BUFFER_RECORD_SIZE;
  localparam int TOP = 255;
  // It comes first, or behind an IP CM header. No such header can be mistaken for one.
  localparam int FIRST_AT = fpgacm_wire_pkg::REQ_PRIVATE_DATA_MAD_BYTE;
  localparam int SECOND_AT = FIRST_AT + fpgacm_wire_pkg::IP_CM_HEADER_SIZE;
  localparam int CHUNK_SHIFT = $clog2(CHUNK_BYTES);
  // What the REJ says to a host that is too old.
  localparam logic [TOP:0] UPGRADE =
      FRAMES ? {"upgrade fpgacm to take frames", 24'b0} : {"upgrade to fpgacm 0.2 or later", 16'b0};
  localparam logic [31:0] OWN_FLAGS = fpgacm_wire_pkg::STREAM_FLAG_NO_CRC |
      fpgacm_wire_pkg::STREAM_FLAG_ANSWERS_PROBES |
      (FRAMES ? fpgacm_wire_pkg::STREAM_FLAG_FRAMES : 32'b0);

  logic [8*SIZE-1:0] bytes_q;
  logic [TOP:0] answer;
  logic [4:0] own_shift_q;
  logic is_shifting_q, has_enough_slots_q, is_too_old_q;

  wire [TOP:0] record = {bytes_q, (TOP + 1 - (8 * SIZE))'(0)};
  wire [63:0] full_length = record[`FPGACM_AT(LENGTH)];
  wire unused = &record;
  wire [7:0] private_bit = {~private_index[4:0], 3'b0};
  wire [RING_BITS-1:0] largest_slot = length / RING_BITS'(fpgacm_wire_pkg::STREAM_LEAST_SLOTS);

  assign address = record[`FPGACM_AT(ADDRESS)];
  assign length = full_length[RING_BITS-1:0];
  assign rkey = record[`FPGACM_AT(RKEY)];
  assign slot_shift = record[`FPGACM_AT(SLOT_SHIFT)];
  assign has_flags = record[`FPGACM_AT(TAKES_FLAGS)];

  function automatic logic is_within(input logic [7:0] index, input int start);
    is_within = (32'(index) >= start) && (32'(index) < (start + SIZE));
  endfunction

  wire reads_second = is_within(peek_index, SECOND_AT) && (is_shifting_q || !has_ring);

  always_ff @(posedge clk) begin
    if (!reads) peek_index <= 8'(FIRST_AT);
    else if (!is_done) peek_index <= peek_index + 1'b1;
    is_shifting_q <= reads && (is_within(peek_index, FIRST_AT) || reads_second);
    if (is_shifting_q) bytes_q <= {bytes_q[8*SIZE-9:0], peek_byte};
    is_done <= reads && (32'(peek_index) > (SECOND_AT + SIZE + 4));

    has_ring <= (record[`FPGACM_AT(ZERO)] == 0) &&
        (record[`FPGACM_AT(MAGIC)] == fpgacm_wire_pkg::BUFFER_RECORD_MAGIC) &&
        (record[`FPGACM_AT(KIND)] == fpgacm_wire_pkg::BUFFER_KIND_MEMORY);
    has_enough_slots_q <= |(largest_slot & ({RING_BITS{1'b1}} << slot_shift));
    is_too_old_q <= (record[`FPGACM_AT(STREAM_VERSION)] < fpgacm_wire_pkg::STREAM_VERSION) ||
        (FRAMES && !has_flags);
    is_usable <= (record[`FPGACM_AT(VERSION)] == fpgacm_wire_pkg::BUFFER_RECORD_VERSION) &&
        !is_too_old_q && (32'(slot_shift) >= fpgacm_wire_pkg::STREAM_LEAST_SLOT_SHIFT) &&
        has_enough_slots_q && ((full_length >> RING_BITS) == 0);
    own_shift_q <= (32'(slot_shift) < CHUNK_SHIFT) ? slot_shift : 5'(CHUNK_SHIFT);
    runs_free <= is_uc || record[`FPGACM_AT(FREE_RUNNING)];

    if (!has_ring || (private_index >= 32)) private_byte <= '0;
    else if (is_too_old_q) private_byte <= UPGRADE[private_bit+:8];
    else private_byte <= is_usable ? answer[private_bit+:8] : '0;
  end

  always @* begin
    answer = '0;
    answer[`FPGACM_AT(MAGIC)] = fpgacm_wire_pkg::BUFFER_RECORD_MAGIC;
    answer[`FPGACM_AT(VERSION)] = fpgacm_wire_pkg::BUFFER_RECORD_VERSION;
    answer[`FPGACM_AT(KIND)] = fpgacm_wire_pkg::BUFFER_KIND_STREAM;
    answer[`FPGACM_AT(STREAM_VERSION)] = fpgacm_wire_pkg::STREAM_VERSION;
    answer[`FPGACM_AT(FREE_RUNNING)] = runs_free;
    answer[`FPGACM_AT(LENGTH)] = fpgacm_wire_pkg::STREAM_UNKNOWN_LENGTH;
    if (has_flags) begin
      answer[`FPGACM_AT(HAS_FLAGS)] = 1'b1;
      answer[`FPGACM_AT(SLOT_SHIFT)] = own_shift_q;
      answer[`FPGACM_AT(RKEY)] = OWN_FLAGS | (runs_free ? '0 : fpgacm_wire_pkg::STREAM_FLAG_PACKED);
    end
  end

  `undef FPGACM_AT
endmodule
