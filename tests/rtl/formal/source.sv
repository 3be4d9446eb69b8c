// The segmenter never overwrites what is unread, and describes only what it has stored. A count that
// crosses arrives whole.
module source #(
    parameter bit FRAMES = 0
) (
    input logic       clk,
    input logic       flush_phase,
    input logic       last,
    input logic       valid,
    input logic [1:0] reads
);
  localparam int SIZE = 16;

  logic [1:0] age = 0;
  wire streaming = age == 3;

  logic [4:0] words, segments, words_read = 0, segments_read = 0, described = 0;
  logic [2:0] length;
  logic describes;

  fpgacm_segmenter #(
      .WIDTH(8), .FRAMES(FRAMES), .NEVER_WAITS(1), .WORDS(SIZE), .SEGMENTS(SIZE), .SEGMENT_BYTES(4)
  ) segmenter (
      .clk, .rst(age == 0), .streaming, .flush_phase, .s_tdata(8'd0), .s_tkeep(1'b1), .s_tlast(last),
      .s_tdest(16'd0), .s_tuser(64'd0), .s_tvalid(valid), .words_written(words), .words_read,
      .segments_written(segments), .segments_read, .describes, .length
  );

  logic [4:0] seen;
  logic [19:0] earlier = 0;

  fpgacm_count_crossing #(5) crossing (.from_clk(clk), .count(words_read), .to_clk(clk), .seen);

  always @(posedge clk) begin
    if (!streaming) age <= age + 1;
    if (streaming && describes) described <= described + length;
    if (streaming && reads[0] && (words_read != described)) words_read <= words_read + 1;
    if (streaming && reads[1] && (segments_read != segments)) segments_read <= segments_read + 1;
    earlier <= {earlier, words_read};
  end

  wire [4:0] used = words - words_read;

  always @* begin
    if (streaming) begin
      assert (used <= SIZE);
      assert (5'(segments - segments_read) <= SIZE);
      assert (5'(words - described) < 4);
    end
    if (earlier != 0) assert (seen == earlier[19:15]);
  end
endmodule
