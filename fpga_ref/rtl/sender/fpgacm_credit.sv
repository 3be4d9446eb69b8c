// Follows the host's credits, and says whether the ring has room for one more chunk. The first lap
// needs none. From then on, all that is used must have been given back.
module fpgacm_credit #(
    parameter int SIZE_BITS = 15
) (
    input  wire logic                 clk,
    input  wire logic                 clear,
    input  wire logic                 is_packed,  // Credits count bytes, and not chunks.
    input  wire logic [SIZE_BITS-1:0] longest,

    input  wire logic                 credit_valid,
    input  wire logic [31:0]          credit,
    output logic                      saw_stop,  // A credit has freed nothing.

    // A chunk has taken its place.
    input  wire logic                 spends,
    input  wire logic [SIZE_BITS-1:0] span,
    input  wire logic                 ends_lap,
    output logic                      has_credit  // It follows either by three cycles.
);
  // A ring may have more than 2^32 bytes, so the counts are longer than a credit.
  localparam int BITS = fpgacm_pkg::RING_BITS + 1;

  logic [31:0] credit_q;
  logic [BITS-33:0] wraps_q;
  logic [BITS-1:0] needed_q;  // For the next chunk, if it is of the longest.
  logic [SIZE_BITS-1:0] cost_q;
  logic in_first_lap_q, adds_q, is_short_q, is_same_q;

  wire [BITS-1:0] spare = {wraps_q, credit_q} - needed_q;

  assign has_credit = !is_short_q;

  always_ff @(posedge clk) begin
    if (credit_valid) credit_q <= credit;
    // A credit rises by less than 2^31, so its top bit falls only when it wraps.
    if (credit_valid && credit_q[31] && !credit[31]) wraps_q <= wraps_q + 1'b1;
    is_same_q <= credit_valid && (credit == credit_q);
    if (is_same_q) saw_stop <= 1'b1;

    if (spends && ends_lap) in_first_lap_q <= 1'b0;
    adds_q <= spends && (ends_lap || !in_first_lap_q);
    cost_q <= !is_packed ? SIZE_BITS'(1) : in_first_lap_q ? longest : span;
    if (adds_q) needed_q <= needed_q + BITS'(cost_q);
    is_short_q <= 1'(spare >> (BITS - 1));

    if (clear) begin
      credit_q <= '0;
      wraps_q <= '0;
      is_same_q <= 1'b0;
      saw_stop <= 1'b0;
      in_first_lap_q <= 1'b1;
      adds_q <= 1'b0;
      needed_q <= '0;
    end
  end
endmodule
