// Watches a stream of InfiniBand frames, and tells of each once it has ended, by its LRH.
module fpgacm_sma_meter #(
    parameter int WIDTH = 64
) (
    input  wire logic             clk,
    input  wire logic             rst,
    input  wire logic [WIDTH-1:0] tdata,
    input  wire logic             tlast,
    input  wire logic             moves,
    output      logic             passed,  // For a cycle.
    output      logic [10:0]      words,
    output      logic             is_smp
);
  localparam int LANES = WIDTH / 8;
  localparam int HIGH_AT = fpgacm_wire_pkg::LRH_PACKET_LENGTH_BYTE;
  localparam int LOW_AT = HIGH_AT + 1;
  localparam int BEATS = (LOW_AT / LANES) + 2;

  logic [BEATS-1:0] beat_q;  // A bit for each beat of those bytes, and for the next.
  logic [10:0] words_q;
  logic passed_q, is_smp_q;

  wire unused = &tdata;

  always_ff @(posedge clk) begin
    if (moves) beat_q <= tlast ? BEATS'(1) : (beat_q << 1);
    if (moves && beat_q[0]) is_smp_q <= (tdata[7:4] == fpgacm_sma_pkg::SUBNET_LANE);
    if (moves && beat_q[HIGH_AT/LANES]) words_q[10:8] <= tdata[8*(HIGH_AT%LANES)+:3];
    if (moves && beat_q[LOW_AT/LANES]) words_q[7:0] <= tdata[8*(LOW_AT%LANES)+:8];
    passed_q <= moves && tlast;
    if (rst) begin
      beat_q <= BEATS'(1);
      words_q <= '0;
      passed_q <= 1'b0;
    end
  end

  assign passed = passed_q;
  assign words = words_q;
  assign is_smp = is_smp_q;
endmodule
