// A place in the stream, which steps a packet at a time. The sender has one for what to send next, and
// one for what is acknowledged: to go back is to copy the second to the first.
module fpgacm_cursor #(
    parameter int SIZE_BITS = 15
) (
    input  logic                             clk,
    input  logic                             load,
    input  logic [57+2*fpgacm_pkg::RING_BITS+SIZE_BITS-1:0] new_place,
    input  logic                             step,  // Only when it is ready.
    input  logic [12:0]                      mtu_bytes,
    input  logic                             is_packed,  // Chunks abut, and do not take a slot each.
    input  logic [31:0]                      slot_size,
    input  logic [fpgacm_pkg::RING_BITS-1:0] ring_size,
    input  logic [fpgacm_pkg::RING_BITS-1:0] last_slot,  // No chunk starts beyond it.
    input  logic                             chunk_exists,
    input  logic [SIZE_BITS-1:0]             chunk_size,

    // The place, from the top bit down.
    output logic [23:0]                      psn,
    output logic [31:0]                      chunk,
    output logic [fpgacm_pkg::RING_BITS:0]   lap_start,  // The bytes that earlier laps used. It wraps.
    output logic [fpgacm_pkg::RING_BITS-1:0] slot,       // The chunk's offset in the ring.
    output logic [SIZE_BITS-1:0]             offset,     // The packet's in the chunk.

    output logic                             is_ready,  // The packet exists, and these two are of it.
    output logic [SIZE_BITS-1:0]             left,
    output logic                             ends_chunk
);
  logic has_left, ends_ring;
  logic [fpgacm_pkg::RING_BITS-1:0] next_slot;

  wire [31:0] stride = is_packed ? 32'(chunk_size) : slot_size;

  always_ff @(posedge clk) begin
    left <= chunk_size - offset;
    ends_chunk <= 32'(left) <= 32'(mtu_bytes);
    next_slot <= slot + fpgacm_pkg::RING_BITS'(stride);
    ends_ring <= next_slot > last_slot;
    {is_ready, has_left} <= load || step ? '0 : {has_left, chunk_exists};
    if (load) begin
      {psn, chunk, lap_start, slot, offset} <= new_place;
    end else if (step) begin
      psn <= psn + 1'b1;
      offset <= ends_chunk ? '0 : offset + SIZE_BITS'(mtu_bytes);
      if (ends_chunk) chunk <= chunk + 1'b1;
      if (ends_chunk) slot <= ends_ring ? '0 : next_slot;
      if (ends_chunk && ends_ring) lap_start <= lap_start + {1'b0, ring_size};
    end
  end
endmodule
