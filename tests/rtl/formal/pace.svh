// This goes inside fpgacm_pacer.

logic has_begun = 0;
logic [2:0] ticked = 0;
logic signed [BITS:0] allowance, spent;
wire signed [BITS:0] tokens = {tokens_q[BITS-1], tokens_q};
wire signed [BITS:0] refilled = allowance + (ticked[0] ? MOST : 0);

// An ideal bucket of two units' worth, which is as late as the pacer's.
always @(posedge clk) begin
  has_begun <= 1;
  ticked <= {ticked[1:0], ticks_q};
  spent <= sent ? sent_bytes + 24 : 0;
  allowance <= clear ? 0 : ((refilled > 2 * MOST) ? 2 * MOST : refilled) - spent;
end

always @* begin
  assume (has_begun || (clear && !ticks_q));
  assume (rate <= MOST);  // As rate.svh proves.
  assume (!ticks_q || ticked == 0);  // A unit of time is several cycles.
  assume (!sent || tokens > -32768);  // The sender stops within a few packets.
end

// The property: it never lets more out than that bucket would, and no debt wraps into credit.
always @* if (has_begun) assert (tokens <= allowance && allowance <= 2 * MOST && tokens > -50000);
