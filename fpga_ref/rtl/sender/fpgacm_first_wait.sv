// How long to wait for an ACK at first, as 4.096 us x 2^n. It doubles when an ACK has taken half of
// it, and halves after four laps of the window in which none took a quarter. A loss does not raise
// it for long, since it says nothing of the host.
module fpgacm_first_wait #(
    parameter int LEAST = 5
) (
    input  wire logic       clk,
    input  wire logic       clear,
    input  wire logic [4:0] most,
    input  wire logic       advances,   // An ACK has come,
    input  wire logic [4:0] magnitude,  // after a time that has so many bits.
    input  wire logic       overtakes,  // It came before the repeat had left, so that was needless.
    input  wire logic       timed_out,
    input  wire logic       ends_lap,
    output logic [4:0]      first_wait
);
  localparam logic [4:0] SLOWEST = 14;  // 67 ms.

  logic [4:0] usual_q, wanted_q;
  logic [1:0] quick_laps_q;
  logic took_half_q, took_quarter_q;
  // An ACK behind a repeat cannot be timed. So the rest of that lap waits twice as long, or a host
  // that is only a little too slow would never be seen to be.
  logic is_lenient_q;

  always_ff @(posedge clk) begin
    took_half_q <= overtakes || (advances && (magnitude >= usual_q));
    took_quarter_q <= overtakes || (advances && ((magnitude + 1'b1) >= usual_q));
    if (ends_lap) begin
      is_lenient_q <= 1'b0;
      quick_laps_q <= quick_laps_q + 1'b1;
      if ((&quick_laps_q) && (usual_q != 5'(LEAST))) usual_q <= usual_q - 1'b1;
    end
    if (timed_out) is_lenient_q <= 1'b1;
    if (took_quarter_q) quick_laps_q <= '0;
    if (took_half_q && (usual_q < SLOWEST)) usual_q <= usual_q + 1'b1;

    wanted_q   <= usual_q + 5'(is_lenient_q && (usual_q < SLOWEST));
    first_wait <= (wanted_q < most) ? wanted_q : most;
    if (clear) begin
      usual_q <= 5'(LEAST);
      wanted_q <= 5'(LEAST);
      quick_laps_q <= '0;
      is_lenient_q <= 1'b0;
    end
  end
endmodule
