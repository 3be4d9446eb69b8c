// Communication IDs and PSNs: the sequence of mad/random.hpp, which yields every 32-bit value once
// before it repeats one. It multiplies a bit a cycle, and has the next value ready in advance.
module fpgacm_random (
    input  logic        clk,
    input  logic        rst,
    input  logic [63:0] seed,  // Read in the 80 cycles after reset.
    output logic [31:0] value,
    output logic        valid,
    input  logic        ready
);
  localparam logic [63:0] FACTORS = {32'h85ebca6b, 32'hc2b2ae35};

  // Each job is one call of mix().
  localparam logic [1:0] MAKE_COUNTER = 0, MAKE_KEY = 1, MIX_COUNTER = 2, MIX_KEY = 3;
  localparam logic [2:0] LOAD = 0, FOLD_16 = 1, MULTIPLY = 2, FOLD_13 = 3, FINISH = 4, OFFER = 5;

  logic [1:0] job;
  logic [2:0] step;
  logic [5:0] factor_bit;
  logic [31:0] counter, key, operand, product;

  assign value = operand;
  assign valid = step == OFFER;

  wire [31:0] folded_16 = product ^ product >> 16;

  always_ff @(posedge clk) begin
    case (step)
      LOAD: begin
        case (job)
          MAKE_COUNTER: product <= seed[31:0];
          MAKE_KEY: product <= seed[63:32] + ~counter;
          MIX_COUNTER: product <= counter;
          default: product <= operand ^ key;
        endcase
        step <= FOLD_16;
      end
      FOLD_16, FOLD_13: begin
        operand <= step == FOLD_16 ? folded_16 : product ^ product >> 13;
        product <= '0;
        step <= MULTIPLY;
      end
      MULTIPLY: begin
        product <= (product << 1) + (FACTORS[factor_bit] ? operand : '0);
        factor_bit <= factor_bit - 1'b1;
        if (factor_bit[4:0] == 0) step <= factor_bit[5] ? FOLD_13 : FINISH;
      end
      FINISH: begin
        operand <= folded_16;
        if (job == MAKE_COUNTER) counter <= folded_16;
        if (job == MAKE_KEY) key <= folded_16;
        if (job == MAKE_KEY || job == MIX_KEY) counter <= counter + 1'b1;
        job  <= job == MIX_KEY ? MIX_COUNTER : job + 1'b1;
        step <= job == MIX_KEY ? OFFER : LOAD;
      end
      default: if (ready) step <= LOAD;
    endcase
    if (rst) {job, step, factor_bit} <= {MAKE_COUNTER, LOAD, 6'd63};
  end
endmodule
