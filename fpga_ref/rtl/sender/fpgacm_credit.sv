// Follows the host's credits, and says whether the ring has room for the chunk at the cursor.
module fpgacm_credit (
    input  logic                             clk,
    input  logic                             clear,
    input  logic                             is_packed,  // Credits count bytes, and not chunks.
    input  logic [31:0]                      slots,
    input  logic [fpgacm_pkg::RING_BITS-1:0] last_slot,  // The ring's size, less the longest chunk.

    input  logic                             credit_valid,
    input  logic [31:0]                      credit,

    // The cursor.
    input  logic [31:0]                      chunk,
    input  logic [fpgacm_pkg::RING_BITS:0]   lap_start,
    input  logic [fpgacm_pkg::RING_BITS-1:0] slot,
    output logic                             has_credit  // It follows the cursor by two cycles.
);
  localparam int RING_BITS = fpgacm_pkg::RING_BITS;

  logic [31:0] credited;
  logic [RING_BITS-32:0] wraps;  // Of `credited`, since a ring may have more than 2^32 bytes.
  logic [31:0] chunks_ahead;
  logic [RING_BITS:0] bytes_ahead;

  always_ff @(posedge clk) begin
    if (credit_valid) credited <= credit;
    // A credit rises by less than 2^31, so its top bit falls only when it wraps.
    if (credit_valid && credited[31] && !credit[31]) wraps <= wraps + 1'b1;

    // After going back, these may be negative.
    chunks_ahead <= chunk - credited;
    bytes_ahead <= lap_start + {1'b0, slot} - {wraps, credited};
    if (is_packed) has_credit <= bytes_ahead[RING_BITS] || bytes_ahead[RING_BITS-1:0] <= last_slot;
    else has_credit <= chunks_ahead[31] || chunks_ahead < slots;

    if (clear) begin
      credited <= '0;
      wraps <= '0;
    end
  end
endmodule
