// The host's ring: how it is cut up, and where the next chunk goes.
module fpgacm_ring #(
    parameter int CHUNK_BYTES = 16384
) (
    input  wire logic                             clk,
    input  wire logic                             clear,
    input  wire logic [63:0]                      ring_address,
    input  wire logic [fpgacm_pkg::RING_BITS-1:0] ring_length,
    input  wire logic [4:0]                       ring_shift,
    input  wire logic                             has_flags,
    input  wire logic                             is_packed,  // Chunks abut.
    output logic [$clog2(CHUNK_BYTES):0]          longest,    // Of a chunk, with its header.

    // `address` holds for three cycles after a chunk is placed, and is the next one's after six.
    input  wire logic                             places,
    input  wire logic [$clog2(CHUNK_BYTES):0]     size,
    output logic [63:0]                           address,

    // Four cycles after `places`: what it has used of a packed ring, and whether it was the last.
    output logic                                  spends,
    output logic [$clog2(CHUNK_BYTES):0]          span,
    output logic                                  ends_lap
);
  localparam int RING_BITS = fpgacm_pkg::RING_BITS;
  localparam int CHUNK_SHIFT = $clog2(CHUNK_BYTES);
  localparam int SIZE_BITS = CHUNK_SHIFT + 1;

  logic [4:0] slot_shift_q, chunk_shift_q;
  logic [31:0] slot_size_q, stride_q;
  logic [RING_BITS-1:0] ring_size_q, last_slot_q;  // No chunk starts beyond the last slot.
  logic [RING_BITS-1:0] slot_q, next_slot_q;
  logic [2:0] steps_q;
  logic carry_q;

  wire [4:0] chunk_shift = (32'(ring_shift) < CHUNK_SHIFT) ? ring_shift : 5'(CHUNK_SHIFT);
  wire [32:0] low_sum = 33'(ring_address[31:0]) + 33'(slot_q[31:0]);

  always_ff @(posedge clk) begin
    chunk_shift_q <= chunk_shift;
    slot_shift_q <= has_flags ? chunk_shift : ring_shift;
    // No slot is shorter than 256 bytes, which spares logic in the low bits.
    longest <= (SIZE_BITS'(1) << chunk_shift_q) & ~SIZE_BITS'(255);
    slot_size_q <= (32'd1 << slot_shift_q) & ~32'd255;
    ring_size_q <= ring_length & ({RING_BITS{1'b1}} << ring_shift) & ~RING_BITS'(255);
    last_slot_q <= ring_size_q - RING_BITS'(slot_size_q);

    steps_q <= {steps_q[1:0], places};
    if (places) stride_q <= is_packed ? 32'(size) : slot_size_q;
    next_slot_q <= slot_q + RING_BITS'(stride_q);
    if (steps_q[1]) ends_lap <= next_slot_q > last_slot_q;
    if (steps_q[2]) slot_q <= ends_lap ? '0 : next_slot_q;
    spends <= steps_q[2];
    // The bytes up to the ring's end are fewer than two chunks have.
    span <= ends_lap ? SIZE_BITS'(ring_size_q - slot_q) : SIZE_BITS'(stride_q);

    address[31:0] <= low_sum[31:0];
    carry_q <= low_sum[32];
    address[63:32] <= ring_address[63:32] + 32'(slot_q[RING_BITS-1:32]) + 32'(carry_q);
    if (clear) begin
      steps_q <= '0;
      spends <= 1'b0;
      slot_q <= '0;
    end
  end
endmodule
