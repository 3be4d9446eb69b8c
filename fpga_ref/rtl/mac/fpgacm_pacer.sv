// Holds the sender to a rate: a token bucket that each unit of `now` fills. It counts what a frame
// takes of the wire, with its preamble, FCS and gap.
module fpgacm_pacer #(
    parameter int RATE_MBPS = 10000,  // From 2.
    parameter bit LIMITS    = 1,      // With 0 that is only where DCQCN's first cut starts from.
    parameter bit DCQCN     = 0
) (
    input  wire logic                            clk,
    input  wire logic                            clear,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic                            congested,  // For a cycle.
    input  wire logic                            sent,       // Likewise.
    input  wire logic [12:0]                     sent_bytes,
    output logic                                 holds
);
  localparam int MOST = RATE_MBPS * 64 / 125;  // Bytes in 4.096 us.
  localparam int RATE_BITS = $clog2(MOST + 1);
  // The sender may have begun a few packets by the time that it is held.
  localparam int BITS = ((RATE_BITS > 14) ? RATE_BITS : 14) + 3;
  localparam int WIRE_OVERHEAD = 24;

  generate
    if (MOST < 1) begin : bad_rate
      fpgacm_RATE_MBPS_must_be_at_least_2 stop ();
    end
  endgenerate

  logic [RATE_BITS-1:0] rate;
  logic [BITS-1:0] tokens_q, income_q, cost_q;  // The first is negative while it is in debt.
  logic phase_q, ticks_q, is_full_q, is_free_q;
  wire unused = &{now, congested};

  generate
    if (DCQCN) begin : reacts
      fpgacm_dcqcn #(.MOST(MOST)) dcqcn (.clk, .clear, .ticks(ticks_q), .congested, .rate);
    end else begin : steady
      assign rate = RATE_BITS'(MOST);
    end
  endgenerate

  assign holds = tokens_q[BITS-1];

  always_ff @(posedge clk) begin
    phase_q <= now[0];
    ticks_q <= now[0] != phase_q;
    is_free_q <= !LIMITS && (rate == RATE_BITS'(MOST));
    // A pause earns no burst of more than two units' worth.
    is_full_q <= !tokens_q[BITS-1] && (tokens_q >= BITS'(rate));
    income_q <= (ticks_q && !is_full_q) ? BITS'(rate) : '0;
    cost_q <= sent ? BITS'(sent_bytes) + BITS'(WIRE_OVERHEAD) : '0;
    tokens_q <= (clear || is_free_q) ? '0 : tokens_q + income_q - cost_q;
  end
endmodule
