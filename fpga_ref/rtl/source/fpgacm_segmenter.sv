// The source's side of its FIFO. It cuts the beats into segments, and describes each once it is
// all stored. So a frame that finds no room can be taken back, and a fragment's length is known
// ahead of its data.
module fpgacm_segmenter #(
    parameter int WIDTH         = 64,
    parameter bit FRAMES        = 0,
    parameter bit NEVER_WAITS   = 0,
    parameter int WORDS         = 4096,  // Of the FIFO.
    parameter int SEGMENTS      = 512,   // Likewise.
    parameter int SEGMENT_BYTES = 16256,
    parameter int DROP_BITS     = 32,
    parameter int COUNT_BITS    = 12
) (
    input  wire logic                           clk,
    input  wire logic                           rst,
    input  wire logic                           streaming,
    input  wire logic                           flush_phase,  // Each change ends a paused segment.

    input  wire logic [WIDTH-1:0]               s_tdata,
    input  wire logic [WIDTH/8-1:0]             s_tkeep,
    input  wire logic                           s_tlast,
    input  wire logic [15:0]                    s_tdest,
    input  wire logic [63:0]                    s_tuser,
    input  wire logic                           s_tvalid,
    output logic                                s_tready,

    // These four counts are modulo twice the FIFO's size.
    output logic      [$clog2(WORDS):0]         words_written,
    input  wire logic [$clog2(WORDS):0]         words_read,
    output logic      [$clog2(SEGMENTS):0]      segments_written,
    input  wire logic [$clog2(SEGMENTS):0]      segments_read,
    output logic      [COUNT_BITS-1:0]          drops_made,  // Frames, or else beats. It wraps.

    output logic                                writes,
    output logic      [WIDTH-1:0]               word,

    output logic                                describes,
    output logic      [$clog2(SEGMENT_BYTES):0] length,   // With 0, it only tells of a drop.
    output logic                                is_last,
    output logic      [DROP_BITS-1:0]           dropped,  // Frames or bytes, just ahead of it.
    output logic      [15:0]                    channel,
    output logic      [63:0]                    tag
);
  localparam int LANES = WIDTH / 8;
  localparam int WORD_BITS = $clog2(WORDS) + 1;
  localparam int SEGMENT_BITS = $clog2(SEGMENTS) + 1;
  localparam int LENGTH_BITS = $clog2(SEGMENT_BYTES) + 1;
  // What can still come in while a full FIFO is being noticed, and a stream's last beat.
  localparam int MARGIN = 8;

  // The input's registers. A frame is followed even while no host listens, so that a stream never
  // starts inside one.

  logic has_room_q, in_frame_q, has_ended_q;
  logic beat_q, first_q, last_q, was_reset_q;
  logic [WIDTH-1:0] data_q;
  logic [6:0] bytes_q;
  logic [15:0] channel_q;
  logic [63:0] tag_q;

  wire takes = s_tvalid && s_tready && !rst;

  assign s_tready = NEVER_WAITS || (streaming ? (has_room_q && !has_ended_q) : in_frame_q);

  always_ff @(posedge clk) begin
    beat_q <= takes && streaming && !has_ended_q;
    first_q <= !in_frame_q;
    last_q <= s_tlast;
    was_reset_q <= rst;
    bytes_q <= s_tlast ? fpgacm_pkg::kept_bytes(64'(s_tkeep)) : 7'(LANES);
    for (int lane = 0; lane < LANES; lane++) begin
      data_q[8*lane+:8] <= (s_tlast && !s_tkeep[lane]) ? 8'd0 : s_tdata[8*lane+:8];
    end
    if (!in_frame_q) channel_q <= s_tdest;
    if (!in_frame_q) tag_q <= s_tuser;
    if (takes) in_frame_q <= FRAMES && !s_tlast;
    if (rst) in_frame_q <= 1'b0;
    if (takes && s_tlast) has_ended_q <= !FRAMES;
    if (!streaming) has_ended_q <= 1'b0;
  end

  // How full the FIFO is.

  logic [WORD_BITS-1:0] words_q, words_used_q;
  logic [SEGMENT_BITS-1:0] segments_q, segments_used_q;
  logic is_half_free_q, is_drained_q;

  always_ff @(posedge clk) begin
    words_used_q <= words_q - words_read;
    segments_used_q <= segments_q - segments_read;
    has_room_q <= (words_used_q < WORD_BITS'(WORDS - MARGIN)) &&
        (segments_used_q < SEGMENT_BITS'(SEGMENTS - MARGIN));
    is_half_free_q <= (words_used_q < WORD_BITS'(WORDS / 2)) &&
        (segments_used_q < SEGMENT_BITS'(SEGMENTS / 2));
    is_drained_q <= segments_used_q == 0;
  end

  // What becomes of the beat.

  logic [WORD_BITS-1:0] segment_start_q;
  logic [LENGTH_BITS-1:0] length_q;
  logic [DROP_BITS-1:0] dropped_q;
  logic is_open_q;        // A segment has begun.
  logic keeps_frame_q;    // All of this frame so far has been stored.
  logic is_recovering_q;  // After a drop it waits for half the FIFO, so that gaps are few.
  logic has_untold_drop_q, flush_phase_q, must_flush_q;

  wire is_wanted = beat_q && (!FRAMES || first_q || keeps_frame_q);
  wire fits = !NEVER_WAITS || (has_room_q && !is_recovering_q) || (!FRAMES && last_q);
  wire drops = (is_wanted && !fits) || (FRAMES && was_reset_q && keeps_frame_q);
  // While other segments wait, this one is in no hurry. A frame is of no use before its end.
  wire flushes = !FRAMES && must_flush_q && is_drained_q;
  wire fills_segment = length_q == LENGTH_BITS'(SEGMENT_BYTES - LANES);
  wire tells_of_drop = has_untold_drop_q && is_drained_q && !drops;

  assign writes = is_wanted && fits;
  assign word = data_q;
  assign words_written = words_q;
  assign segments_written = segments_q;
  assign length = length_q + (writes ? LENGTH_BITS'(bytes_q) : '0);
  assign is_last = writes && last_q;
  assign dropped = dropped_q;
  assign channel = channel_q;
  assign tag = tag_q;

  always_comb begin
    if (writes) describes = last_q || fills_segment || flushes;
    else if (is_open_q) describes = !FRAMES && (drops || flushes);
    else describes = tells_of_drop;
  end

  wire takes_back = FRAMES && drops;
  wire [WORD_BITS-1:0] words_d = takes_back ? segment_start_q : words_q + WORD_BITS'(writes);
  wire [DROP_BITS-1:0] loss = FRAMES ? DROP_BITS'(1) : DROP_BITS'(LANES);

  always_ff @(posedge clk) begin
    words_q <= words_d;
    length_q <= (describes || takes_back) ? '0 : length;
    is_open_q <= (is_open_q || writes) && !describes && !takes_back;
    if (describes) segment_start_q <= words_d;
    if (describes) segments_q <= segments_q + 1'b1;
    if (writes || drops) keeps_frame_q <= writes && !last_q;

    if (describes) dropped_q <= drops ? loss : '0;
    else if (drops) dropped_q <= dropped_q + loss;
    if (drops) drops_made <= drops_made + 1'b1;
    has_untold_drop_q <= drops || (has_untold_drop_q && !describes);
    is_recovering_q <= (drops || is_recovering_q) && !is_half_free_q;

    flush_phase_q <= flush_phase;
    must_flush_q <= is_open_q && !describes && (must_flush_q || (flush_phase != flush_phase_q));

    if (!streaming) begin
      words_q <= '0;
      length_q <= '0;
      is_open_q <= 1'b0;
      segment_start_q <= '0;
      segments_q <= '0;
      keeps_frame_q <= 1'b0;
      dropped_q <= '0;
      drops_made <= '0;
      has_untold_drop_q <= 1'b0;
      is_recovering_q <= 1'b0;
      must_flush_q <= 1'b0;
    end
  end
endmodule
