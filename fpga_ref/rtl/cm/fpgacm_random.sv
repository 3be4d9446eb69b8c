// Communication IDs and PSNs: the sequence of mad/random.hpp, which yields every 32-bit value once
// before it repeats one. It multiplies a bit a cycle, and has the next value ready in advance.
module fpgacm_random (
    input  logic        clk,
    input  logic        rst,
    input  logic [63:0] seed,  // Read in the 150 cycles after reset.
    output logic [31:0] value,
    output logic        valid,
    input  logic        ready
);
  localparam logic [63:0] FACTORS = {32'h85ebca6b, 32'hc2b2ae35};

  // Each job is one call of mix(), on `counter` but for the last. The first three run once.
  localparam logic [2:0] LOW_SEED = 0, HIGH_SEED = 1, LOW_SEED_AGAIN = 2, FIRST_COUNT = 3, NEXT_COUNT = 4, KEYED = 5;
  localparam logic [2:0] LOAD = 0, FOLD_16 = 1, MULTIPLY = 2, FOLD_13 = 3, OFFER = 4;

  logic [2:0] job, step;
  logic [5:0] factor_bit;
  logic [31:0] counter, operand, product;
  // mix() starts and ends with the same fold, which undoes itself. So between two, both are left out.
  logic [31:0] unfolded_key;

  assign value = product ^ product >> 16;
  assign valid = step == OFFER;

  wire [31:0] augend = job == NEXT_COUNT ? counter : job == FIRST_COUNT ? value : job == HIGH_SEED ? ~value : '0;
  wire [31:0] addend = job >= FIRST_COUNT ? 32'd1 : job == HIGH_SEED ? seed[63:32] : seed[31:0];

  always_ff @(posedge clk) begin
    case (step)
      LOAD: begin
        counter <= augend + addend;
        if (job == LOW_SEED_AGAIN) unfolded_key <= product;
        step <= FOLD_16;
      end
      FOLD_16, FOLD_13: begin
        operand <= step == FOLD_13 ? product ^ product >> 13 : job == KEYED ? product ^ unfolded_key : counter ^ counter >> 16;
        product <= '0;
        step <= MULTIPLY;
      end
      MULTIPLY: begin
        product <= (product << 1) + (FACTORS[factor_bit] ? operand : '0);
        factor_bit <= factor_bit - 1'b1;
        if (factor_bit == 32) step <= FOLD_13;
        if (factor_bit == 0) begin
          if (job == KEYED) {job, step} <= {NEXT_COUNT, OFFER};
          else if (job >= FIRST_COUNT) {job, step} <= {KEYED, FOLD_16};
          else {job, step} <= {job + 1'b1, LOAD};
        end
      end
      default: if (ready) step <= LOAD;
    endcase
    if (rst) {job, step, factor_bit} <= {LOW_SEED, LOAD, 6'd63};
  end
endmodule
