// This goes inside fpgacm_ingress.

logic has_begun = 0;
logic was_reset, kept, missed_a_word;
logic [WORD_BITS:0] words_read_before, whole_words_before;
logic [FRAME_BITS:0] frames_read_before, frames_before;

wire [WORD_BITS:0] words = written_q - words_read;
wire [WORD_BITS:0] whole_words = frame_start_q - words_read;
wire [FRAME_BITS:0] frames = frames_q - frames_read;
wire [WORD_BITS:0] words_taken = words_read - words_read_before;
wire [FRAME_BITS:0] frames_taken = frames_read - frames_read_before;

always @(posedge clk) begin
  {has_begun, was_reset, kept} <= {1'b1, rst, keeps && !rst};
  {words_read_before, whole_words_before} <= {words_read, whole_words};
  {frames_read_before, frames_before} <= {frames_read, frames};
  if (stores_q) missed_a_word <= !ends_q && (missed_a_word || !writes);
  if (rst) missed_a_word <= 0;
end

// The FIFO's reader may stall for ever, or take at once all that was kept.
always @* begin
  if (!has_begun) assume (rst);
  else if (was_reset) assume (words_read == 0 && frames_read == 0);
  else assume (words_taken <= whole_words_before && frames_taken <= frames_before);
end

// The properties: nothing unread is overwritten, only whole frames are kept, and each of the others
// is counted under one cause.
always @* if (has_begun) begin
  assert (words <= (1 << WORD_BITS) && frames <= (1 << FRAME_BITS));
  assert (!(keeps && missed_a_word));
  assert (3'd0 + kept + was_bad + was_not_ours + was_too_long + found_no_room == arrived);
end

// What else always holds, which induction needs to know.
always @* if (has_begun) assert (whole_words <= words && missed_a_word == was_refused_q);
