// The M_Key's lease, which runs from a wrong key until a right one. `now` may jump.
module fpgacm_sma_lease (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [15:0]                     seconds,  // With 0 it never ends.
    input  wire logic                            starts,   // Unless it runs.
    input  wire logic                            stops,    // Before `seconds` changes.
    output      logic                            ended     // For a cycle.
);
  localparam int BITS = fpgacm_pkg::NOW_BITS;
  localparam logic [BITS-1:0] SECOND = 244_141;

  typedef enum logic [2:0] {IDLE, ADD, COMPARE, WAIT, ENDED} step_t;

  step_t step_q, step_d;
  logic [BITS-1:0] deadline_q;  // Of this second.
  logic [15:0] begun_q;         // Seconds, this one too.
  logic is_due_q, is_last_q;

  wire [BITS-1:0] overdue = now - deadline_q;
  wire unused = &overdue;

  always_comb begin
    step_d = step_q;
    case (step_q)
      IDLE:    if (starts && (seconds != 0)) step_d = ADD;
      ADD:     step_d = COMPARE;
      COMPARE: step_d = WAIT;
      WAIT: begin
        if (is_due_q && is_last_q) step_d = ENDED;
        else if (is_due_q) step_d = ADD;
      end
      ENDED:   step_d = IDLE;
      default: step_d = IDLE;
    endcase
    if (stops) step_d = IDLE;
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    if (step_q == ADD) begin
      deadline_q <= deadline_q + SECOND;
      begun_q <= begun_q + 16'd1;
    end
    if (step_q == IDLE) begin
      deadline_q <= now;
      begun_q <= '0;
    end
    is_due_q <= !overdue[BITS-1];
    is_last_q <= (begun_q == seconds);
    if (rst) step_q <= IDLE;
  end

  assign ended = (step_q == ENDED);
endmodule
