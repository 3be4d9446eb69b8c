// Stands between your data and the sender, for a source that never waits, makes frames, or has a
// clock of its own. What it cannot store it drops, a whole frame at a time, and tells the host.
module fpgacm_source #(
    parameter int WIDTH        = 64,
    parameter bit FRAMES       = 0,
    parameter bit NEVER_WAITS  = 0,
    parameter bit SOURCE_CLOCK = 0,      // With 0, s_clk and s_rst must be clk and rst.
    parameter int SOURCE_BYTES = 32768,  // Its FIFO: a power of two, from 4096.
    parameter int CHUNK_BYTES  = 16384,
    parameter int FLUSH_TIME   = 8       // What has come in leaves within 4.096 us x 2^n.
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic                            runs,
    input  wire logic [$clog2(CHUNK_BYTES):0]    chunk_room,  // From before `runs` rises.
    output logic      [31:0]                     drops,       // Frames, or else bytes. It wraps.

    // On s_clk.
    input  wire logic                            s_clk,
    input  wire logic                            s_rst,
    output logic                                 streaming,
    input  wire logic [WIDTH-1:0]                s_tdata,
    input  wire logic [WIDTH/8-1:0]              s_tkeep,
    input  wire logic                            s_tlast,
    input  wire logic [15:0]                     s_tdest,  // These two count in a first beat.
    input  wire logic [63:0]                     s_tuser,
    input  wire logic                            s_tvalid,
    output logic                                 s_tready,

    // To fpgacm_sender, with SOURCE_CUTS.
    output logic      [WIDTH-1:0]                m_tdata,
    output logic      [WIDTH/8-1:0]              m_tkeep,
    output logic                                 m_tlast,
    output logic                                 m_cut,
    output logic      [63:0]                     m_skip,
    output logic      [63:0]                     m_dropped,  // As `drops`, but of this stream.
    output logic                                 m_tvalid,
    input  wire logic                            m_tready
);
  localparam int WORDS = SOURCE_BYTES / (WIDTH / 8);
  localparam int SEGMENTS = SOURCE_BYTES / 64;
  localparam int WORD_BITS = $clog2(WORDS);
  localparam int SEGMENT_BITS = $clog2(SEGMENTS);
  // One fits a chunk behind both headers, and another can be stored while it leaves.
  localparam int LONGEST = (CHUNK_BYTES < SOURCE_BYTES / 2) ? CHUNK_BYTES : SOURCE_BYTES / 2;
  localparam int SEGMENT_BYTES = LONGEST - (FRAMES ? 2 * fpgacm_wire_pkg::CHUNK_HEADER_SIZE : 0);
  localparam int LENGTH_BITS = $clog2(SEGMENT_BYTES) + 1;
  localparam int ROOM_BITS = $clog2(CHUNK_BYTES) + 1;
  localparam int DROP_BITS = FRAMES ? 32 : 56;  // 2^56 bytes are two months at 100 Gb/s.
  localparam int COUNT_BITS = 12;  // Enough for the drops in one cycle of `clk`.
  localparam int DESCRIPTOR_BITS = LENGTH_BITS + 1 + DROP_BITS + 16 + 64;

  generate
    if ((SOURCE_BYTES < 4096) || ((SOURCE_BYTES & (SOURCE_BYTES - 1)) != 0)) begin : bad_size
      fpgacm_SOURCE_BYTES_must_be_a_power_of_two_from_4096 stop ();
    end
    if ((FLUSH_TIME < 1) || (FLUSH_TIME >= fpgacm_pkg::NOW_BITS)) begin : bad_time
      fpgacm_FLUSH_TIME_must_be_from_1_to_25 stop ();
    end
  endgenerate

  // Each stream starts and ends by a handshake with the other clock. So each side's counts are
  // cleared while the other ignores them, however slow either clock is.

  logic asks_q, is_live_q, is_over_q, source_streams, flush_phase_q, source_flush_phase;
  wire unused_time = &now;

  always_ff @(posedge clk) begin
    if (!asks_q && !source_streams) asks_q <= runs;
    if (is_over_q && source_streams) asks_q <= 1'b0;
    is_over_q <= asks_q && (is_over_q || !runs);
    is_live_q <= asks_q && source_streams && runs && !is_over_q;
    // A segment may wait half of the time, and its chunk the other half.
    flush_phase_q <= now[FLUSH_TIME-1];
    if (rst) asks_q <= 1'b0;
    if (rst) is_live_q <= 1'b0;
  end

  generate
    if (SOURCE_CLOCK) begin : two_clocks
      fpgacm_synchronizer #(.BITS(2)) to_source (
          .clk(s_clk),
          .theirs({asks_q, flush_phase_q}),
          .ours({streaming, source_flush_phase})
      );
      fpgacm_synchronizer from_source (
          .clk,
          .theirs(streaming),
          .ours(source_streams)
      );
    end else begin : one_clock
      assign streaming = asks_q;
      assign source_streams = asks_q;
      assign source_flush_phase = flush_phase_q;
    end
  endgenerate

  // In.

  logic [WORD_BITS:0] words_written, words_read_q, words_freed;
  logic [SEGMENT_BITS:0] segments_written, segments_stored, segments_read_q, segments_freed;
  logic [COUNT_BITS-1:0] drops_made;
  logic writes, describes, new_is_last;
  logic [WIDTH-1:0] new_word;
  logic [LENGTH_BITS-1:0] new_length;
  logic [DROP_BITS-1:0] new_dropped;
  logic [15:0] new_channel;
  logic [63:0] new_tag;
  wire unused_lap = words_written[WORD_BITS];

  fpgacm_segmenter #(
      .WIDTH(WIDTH),
      .FRAMES(FRAMES),
      .NEVER_WAITS(NEVER_WAITS),
      .WORDS(WORDS),
      .SEGMENTS(SEGMENTS),
      .SEGMENT_BYTES(SEGMENT_BYTES),
      .DROP_BITS(DROP_BITS),
      .COUNT_BITS(COUNT_BITS)
  ) segmenter (
      .clk(s_clk),
      .rst(s_rst),
      .streaming,
      .flush_phase(source_flush_phase),
      .s_tdata,
      .s_tkeep,
      .s_tlast,
      .s_tdest,
      .s_tuser,
      .s_tvalid,
      .s_tready,
      .words_written,
      .words_read(words_freed),
      .segments_written,
      .segments_read(segments_freed),
      .drops_made,
      .writes,
      .word(new_word),
      .describes,
      .length(new_length),
      .is_last(new_is_last),
      .dropped(new_dropped),
      .channel(new_channel),
      .tag(new_tag)
  );

  // The FIFO.

  logic reads_word, reads_segment, is_last;
  logic [WIDTH-1:0] word;
  logic [LENGTH_BITS-1:0] length;
  logic [DROP_BITS-1:0] dropped;
  logic [15:0] channel;
  logic [63:0] tag;
  logic [DESCRIPTOR_BITS-1:0] descriptor, descriptor_q;

  // A block RAM leaves too little of the cycle for the sums that follow.
  always_ff @(posedge clk) descriptor_q <= descriptor;
  assign {length, is_last, dropped, channel, tag} = descriptor_q;

  fpgacm_two_clock_ram #(.WIDTH(WIDTH), .DEPTH(WORDS)) data (
      .write_clk(s_clk),
      .write(writes),
      .write_address(words_written[WORD_BITS-1:0]),
      .write_data(new_word),
      .read_clk(clk),
      .read(reads_word),
      .read_address(words_read_q[WORD_BITS-1:0]),
      .read_data(word)
  );
  fpgacm_two_clock_ram #(.WIDTH(DESCRIPTOR_BITS), .DEPTH(SEGMENTS)) descriptors (
      .write_clk(s_clk),
      .write(describes),
      .write_address(segments_written[SEGMENT_BITS-1:0]),
      .write_data({new_length, new_is_last, new_dropped, new_channel, new_tag}),
      .read_clk(clk),
      .read(reads_segment),
      .read_address(segments_read_q[SEGMENT_BITS-1:0]),
      .read_data(descriptor)
  );
  fpgacm_count_crossing #(.BITS(SEGMENT_BITS + 1), .CROSSES(SOURCE_CLOCK)) stored (
      .from_clk(s_clk),
      .count(segments_written),
      .to_clk(clk),
      .seen(segments_stored)
  );
  fpgacm_count_crossing #(.BITS(SEGMENT_BITS + 1), .CROSSES(SOURCE_CLOCK)) free_segments (
      .from_clk(clk),
      .count(segments_read_q),
      .to_clk(s_clk),
      .seen(segments_freed)
  );
  fpgacm_count_crossing #(.BITS(WORD_BITS + 1), .CROSSES(SOURCE_CLOCK)) free_words (
      .from_clk(clk),
      .count(words_read_q),
      .to_clk(s_clk),
      .seen(words_freed)
  );

  // Drops are counted as they happen, since their descriptors may wait behind a stalled sender.

  logic [COUNT_BITS-1:0] drops_seen, drops_counted_q, new_drops_q;
  logic [55:0] total_q;

  fpgacm_count_crossing #(.BITS(COUNT_BITS), .CROSSES(SOURCE_CLOCK)) drop_count (
      .from_clk(s_clk),
      .count(drops_made),
      .to_clk(clk),
      .seen(drops_seen)
  );

  wire [55:0] loss = 56'(new_drops_q) << (FRAMES ? 0 : $clog2(WIDTH / 8));

  assign m_dropped = 64'(total_q);

  always_ff @(posedge clk) begin
    drops_counted_q <= is_live_q ? drops_seen : '0;
    new_drops_q <= (is_live_q && !rst) ? drops_seen - drops_counted_q : '0;
    drops <= rst ? '0 : drops + loss[31:0];
    total_q <= is_live_q ? total_q + loss : '0;
  end

  // Out.

  logic has_segment_q;
  logic [DROP_BITS-1:0] skip;

  assign m_skip = 64'(skip);

  always_ff @(posedge clk) begin
    // It is a cycle late, and the fragmenter takes longer than that over any segment.
    has_segment_q <= is_live_q && (segments_stored != segments_read_q);
    if (reads_word) words_read_q <= words_read_q + 1'b1;
    if (reads_segment) segments_read_q <= segments_read_q + 1'b1;
    if (!is_live_q) words_read_q <= '0;
    if (!is_live_q) segments_read_q <= '0;
  end

  fpgacm_fragmenter #(
      .WIDTH(WIDTH),
      .FRAMES(FRAMES),
      .LENGTH_BITS(ROOM_BITS),
      .DROP_BITS(DROP_BITS)
  ) fragmenter (
      .clk,
      .runs(is_live_q),
      .flush_phase(flush_phase_q),
      .chunk_room,
      .has_segment(has_segment_q),
      .reads_segment,
      .length(ROOM_BITS'(length)),
      .is_last,
      .dropped,
      .channel,
      .tag,
      .reads_word,
      .word,
      .m_tdata,
      .m_tkeep,
      .m_tlast,
      .m_cut,
      .m_skip(skip),
      .m_tvalid,
      .m_tready
  );
endmodule
