// Communication IDs and PSNs: the sequence of mad/random.hpp, which yields every 32-bit value once
// before it repeats one. It multiplies a bit a cycle, and has the next value ready in advance.
module fpgacm_random (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic [63:0] seed,  // Read in the 150 cycles after reset.
    output logic [31:0]      value,
    output logic             valid,
    input  wire logic        ready
);
  localparam logic [63:0] FACTORS = {32'h85ebca6b, 32'hc2b2ae35};
  localparam logic [63:0] NEXT_BITS = FACTORS << 1;

  // Each job is one call of mix(), on the counter but for the last. The first four run once.
  typedef enum logic [2:0] {
    LOW_SEED,
    HIGH_SEED,
    LOW_SEED_AGAIN,
    FIRST_COUNT,
    NEXT_COUNT,
    KEYED
  } job_t;

  typedef enum logic [2:0] {
    LOAD,
    FOLD_16,
    MULTIPLY,
    FOLD_13,
    OFFER
  } step_t;

  job_t job_q, job_d;
  step_t step_q, step_d;
  logic [5:0] factor_bit_q;
  logic adds_q;  // That bit, looked up a cycle ahead of the wide add.
  logic [31:0] counter_q, operand_q, product_q, augend, addend;
  // mix() starts and ends with one fold, which undoes itself. So between two, both are left out.
  logic [31:0] unfolded_key_q;

  assign value = product_q ^ (product_q >> 16);
  assign valid = step_q == OFFER;

  assign augend = (job_q == NEXT_COUNT) ? counter_q :
                  (job_q == FIRST_COUNT) ? value :
                  (job_q == HIGH_SEED) ? ~value : '0;
  assign addend = (job_q >= FIRST_COUNT) ? 32'd1 : (job_q == HIGH_SEED) ? seed[63:32] : seed[31:0];

  always @* begin
    job_d = job_q;
    step_d = step_q;
    case (step_q)
      LOAD: step_d = FOLD_16;
      FOLD_16, FOLD_13: step_d = MULTIPLY;
      MULTIPLY: begin
        if (factor_bit_q == 32) step_d = FOLD_13;
        if (factor_bit_q == 0) begin
          step_d = LOAD;
          case (job_q)
            LOW_SEED: job_d = HIGH_SEED;
            HIGH_SEED: job_d = LOW_SEED_AGAIN;
            LOW_SEED_AGAIN: job_d = FIRST_COUNT;
            FIRST_COUNT, NEXT_COUNT: begin
              job_d = KEYED;
              step_d = FOLD_16;
            end
            KEYED: begin
              job_d = NEXT_COUNT;
              step_d = OFFER;
            end
            default: ;
          endcase
        end
      end
      OFFER: if (ready) step_d = LOAD;
      default: ;
    endcase
  end

  always_ff @(posedge clk) begin
    job_q <= job_d;
    step_q <= step_d;
    factor_bit_q <= factor_bit_q - 6'(step_q == MULTIPLY);
    adds_q <= (step_q != MULTIPLY) || NEXT_BITS[factor_bit_q];  // Each factor starts with a 1.
    if (step_q == LOAD) begin
      counter_q <= augend + addend;
      if (job_q == LOW_SEED_AGAIN) unfolded_key_q <= product_q;
    end
    if (step_q == MULTIPLY) product_q <= (product_q << 1) + (adds_q ? operand_q : '0);
    if ((step_q == FOLD_16) || (step_q == FOLD_13)) begin
      if (step_q == FOLD_13) operand_q <= product_q ^ (product_q >> 13);
      else if (job_q == KEYED) operand_q <= product_q ^ unfolded_key_q;
      else operand_q <= counter_q ^ (counter_q >> 16);
      product_q <= '0;
    end
    if (rst) begin
      job_q <= LOW_SEED;
      step_q <= LOAD;
      factor_bit_q <= 6'd63;
    end
  end
endmodule
