// The rate that DCQCN's reaction point allows. A congestion notification cuts it by up to a half:
// the more have come lately, the deeper. With none it climbs back: first halfway to the rate before
// the cut, and then beyond that in steps.
module fpgacm_dcqcn #(
    parameter int MOST = 5120  // In any unit.
) (
    input  wire logic                      clk,
    input  wire logic                      clear,
    input  wire logic                      ticks,      // Once in 4.096 us.
    input  wire logic                      congested,  // For a cycle.
    output logic      [$clog2(MOST+1)-1:0] rate
);
  localparam int BITS = $clog2(MOST + 1);
  localparam int PERIOD_BITS = 4;  // 66 us, for both the climb and alpha's decay.
  localparam int GAIN_SHIFT = 4;   // Alpha moves by a sixteenth.
  localparam int ALPHA_BITS = 12;
  localparam int FAST_RECOVERY = 5;
  localparam int HYPER_FROM = 15;
  localparam logic [BITS-1:0] LEAST = BITS'(MOST / 512 + 1);
  localparam logic [BITS-1:0] STEP = BITS'(MOST / 256 + 1);
  localparam logic [BITS-1:0] HYPER_STEP = BITS'(MOST / 32 + 1);

  typedef enum logic [2:0] {
    AWAIT,
    MULTIPLY,
    CUT,
    BOUND,
    RAISE_TARGET,
    CLIMB
  } step_e;

  step_e step_q;
  logic [BITS-1:0] rate_q, product_q;
  logic [BITS:0] target_q;
  logic [ALPHA_BITS-1:0] alpha_q;
  logic [7:0] factor_q;  // Alpha's top bits, which shift out.
  logic [2:0] round_q;
  logic [PERIOD_BITS:0] period_q;
  logic [3:0] climbs_q;
  logic must_cut_q;

  wire [ALPHA_BITS-1:0] decayed = alpha_q - (alpha_q >> GAIN_SHIFT);
  wire [BITS:0] partial = {1'b0, product_q} + (factor_q[0] ? {1'b0, rate_q} : '0);
  wire [BITS:0] midway = {1'b0, rate_q} + target_q + 1'b1;
  wire unused = partial[0] || midway[0];

  assign rate = rate_q;

  always_ff @(posedge clk) begin
    if (congested) must_cut_q <= 1'b1;
    if (ticks && !period_q[PERIOD_BITS]) period_q <= period_q + 1'b1;
    case (step_q)
      AWAIT: begin
        product_q <= '0;
        factor_q <= alpha_q[ALPHA_BITS-1-:8];
        round_q <= '0;
        if (must_cut_q) begin
          step_q <= MULTIPLY;
        end else if (period_q[PERIOD_BITS]) begin
          step_q <= RAISE_TARGET;
          period_q <= '0;
          alpha_q <= decayed;
        end
      end
      MULTIPLY: begin
        product_q <= partial[BITS:1];
        factor_q <= factor_q >> 1;
        round_q <= round_q + 1'b1;
        if (&round_q) step_q <= CUT;
      end
      CUT: begin
        step_q <= BOUND;
        target_q <= {1'b0, rate_q};
        rate_q <= rate_q - (product_q >> 1);
        alpha_q <= decayed + ALPHA_BITS'((1 << (ALPHA_BITS - GAIN_SHIFT)) - 1);
        climbs_q <= '0;
        period_q <= '0;
        must_cut_q <= 1'b0;
      end
      RAISE_TARGET: begin
        step_q <= BOUND;
        if (climbs_q == 4'(HYPER_FROM)) target_q <= target_q + {1'b0, HYPER_STEP};
        else if (climbs_q >= 4'(FAST_RECOVERY)) target_q <= target_q + {1'b0, STEP};
        if (climbs_q != 4'(HYPER_FROM)) climbs_q <= climbs_q + 1'b1;
      end
      BOUND: begin
        if (climbs_q == 0) step_q <= AWAIT;
        else step_q <= CLIMB;
        if (rate_q < LEAST) rate_q <= LEAST;
        if (target_q > (BITS + 1)'(MOST)) target_q <= (BITS + 1)'(MOST);
      end
      CLIMB: begin
        step_q <= AWAIT;
        rate_q <= midway[BITS:1];
      end
      default: step_q <= AWAIT;
    endcase
    if (clear) begin
      step_q <= AWAIT;
      rate_q <= BITS'(MOST);
      target_q <= (BITS + 1)'(MOST);
      alpha_q <= '1;
      climbs_q <= '0;
      period_q <= '0;
      must_cut_q <= 1'b0;
    end
  end
endmodule
