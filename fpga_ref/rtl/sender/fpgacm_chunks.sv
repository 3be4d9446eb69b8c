// The sender's buffer. It is a circle of words, in which each chunk follows the last. For each
// chunk that it closes it gives an entry, which also tells what the source did behind that chunk.
module fpgacm_chunks #(
    parameter int WIDTH       = 64,
    parameter int WORD_BITS   = 13,  // It has 2^n words.
    parameter int SIZE_BITS   = 15,
    parameter int ENTRIES     = 32,
    parameter int FLUSH_TIME  = 8,
    parameter bit SOURCE_CUTS = 0
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic                            clear,
    input  wire logic                            runs,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [SIZE_BITS-1:0]            chunk_room,

    input  wire logic [WIDTH-1:0]                s_tdata,
    input  wire logic [WIDTH/8-1:0]              s_tkeep,
    input  wire logic                            s_tlast,
    input  wire logic                            s_cut,
    input  wire logic [63:0]                     s_skip,
    input  wire logic                            s_tvalid,
    output logic                                 s_tready,

    output logic                                 entry_valid,
    input  wire logic                            entry_ready,
    output logic                                 entry_has_data,
    output logic [SIZE_BITS-1:0]                 entry_size,
    output logic                                 entry_has_skip,
    output logic [63:0]                          entry_skip,
    output logic                                 entry_ends,

    input  wire logic [WORD_BITS:0]              oldest_word,  // Those before it are free.
    input  wire logic [WORD_BITS-1:0]            read_address,
    output logic [WIDTH-1:0]                     read_data     // Two cycles later.
);
  localparam int LANES = WIDTH / 8;
  localparam int LANE_BITS = $clog2(LANES);
  localparam int COUNT_BITS = SIZE_BITS - LANE_BITS;

  // Stage 1 has the transfer.

  logic [WIDTH-1:0] data_q;
  logic [LANES-1:0] is_empty_q;
  logic [63:0] skip_q;
  logic [WORD_BITS:0] next_word_q, used_q;
  logic [WORD_BITS-1:0] word_q;
  logic takes_q, cuts_q, ends_q, has_ended_q, queue_has_room;

  wire transfers = s_tvalid && s_tready;
  wire cuts = transfers && SOURCE_CUTS && s_cut;
  wire takes = transfers && !cuts;
  wire ends = transfers && s_tlast;
  // used_q lags by two beats, so the last few words are filled one at a time.
  wire has_space = !used_q[WORD_BITS] && (!(&used_q[WORD_BITS-1:2]) || !(transfers || takes_q));
  // skip_q holds until its entry is written.
  wire pauses = cuts || cuts_q || ends || has_ended_q;

  always_ff @(posedge clk) begin
    data_q <= s_tdata;
    is_empty_q <= ~s_tkeep;
    if (s_tready) skip_q <= SOURCE_CUTS ? s_skip : '0;
    takes_q <= takes;
    cuts_q <= cuts;
    ends_q <= ends;
    if (ends) has_ended_q <= 1'b1;
    if (takes) next_word_q <= next_word_q + 1'b1;
    word_q <= next_word_q[WORD_BITS-1:0];
    used_q <= next_word_q - oldest_word;
    s_tready <= runs && !clear && !rst && has_space && queue_has_room && !pauses;
    if (clear) begin
      takes_q <= 1'b0;
      cuts_q <= 1'b0;
      ends_q <= 1'b0;
      has_ended_q <= 1'b0;
      next_word_q <= '0;
      used_q <= '0;
    end
  end

  // Stage 2 stores it, with zeros for the padding.

  logic [WIDTH-1:0] write_data_q;
  logic [WORD_BITS-1:0] write_address_q;
  logic stores_q;

  always_ff @(posedge clk) begin
    for (int lane = 0; lane < LANES; lane++) begin
      write_data_q[8*lane+:8] <= is_empty_q[lane] ? '0 : data_q[8*lane+:8];
    end
    write_address_q <= word_q;
    stores_q <= takes_q;
  end

  fpgacm_ram #(
      .WIDTH(WIDTH),
      .DEPTH(1 << WORD_BITS),
      .REGISTERED(1'b1)
  ) ram (
      .clk,
      .write(stores_q),
      .write_address(write_address_q),
      .write_data(write_data_q),
      .read(1'b1),
      .read_address,
      .read_data
  );

  // It also counts the chunk's words, and closes it.

  logic [COUNT_BITS-1:0] words_q, last_but_one_q, closed_words_q;
  logic [6:0] odd_bytes_q;  // Of a last word that is short.
  logic has_words_q, is_at_last_q, is_short_q, is_aged_q, flushes_q, ticks;
  logic closes_q, has_data_q, has_skip_q, was_end_q;

  wire [LANES-1:0] keep = ~is_empty_q;
  wire closes = cuts_q || ends_q || flushes_q || (takes_q && is_at_last_q);

  // A chunk goes at the second tick behind its first byte.
  fpgacm_ticks #(
      .SHIFT(FLUSH_TIME - 1)
  ) flush_timer (
      .clk,
      .now,
      .ticks
  );

  always_ff @(posedge clk) begin
    last_but_one_q <= COUNT_BITS'(chunk_room >> LANE_BITS) - COUNT_BITS'(2);
    if (takes_q) begin
      words_q <= words_q + 1'b1;
      has_words_q <= 1'b1;
      is_at_last_q <= words_q == last_but_one_q;
      is_short_q <= is_empty_q[LANES-1];
      odd_bytes_q <= fpgacm_pkg::kept_bytes(64'(keep)) & 7'(LANES - 1);
    end
    if (ticks) is_aged_q <= has_words_q;
    flushes_q <= !SOURCE_CUTS && ticks && is_aged_q;

    closes_q <= closes && !clear;
    closed_words_q <= words_q + COUNT_BITS'(takes_q);
    has_data_q <= has_words_q || takes_q;
    has_skip_q <= cuts_q && (skip_q != 0);
    was_end_q <= ends_q;
    if (closes || clear) begin
      words_q <= '0;
      has_words_q <= 1'b0;
      is_at_last_q <= 1'b0;
      is_aged_q <= 1'b0;
      flushes_q <= 1'b0;
    end
  end

  // Stage 3 has the entry.

  logic [SIZE_BITS-1:0] size_q;
  logic writes_q, unused_is_empty;
  logic [2:0] marks_q;

  wire [COUNT_BITS-1:0] whole_words = closed_words_q - COUNT_BITS'(LANES > 1 && is_short_q);

  always_ff @(posedge clk) begin
    size_q   <= (SIZE_BITS'(whole_words) << LANE_BITS) | SIZE_BITS'(odd_bytes_q);
    marks_q  <= {has_data_q, has_skip_q, was_end_q};
    writes_q <= closes_q && (has_data_q || has_skip_q || was_end_q) && !clear;
  end

  localparam int ENTRY_BITS = 3 + SIZE_BITS + (SOURCE_CUTS ? 64 : 0);
  logic [ENTRY_BITS-1:0] entry;
  logic has_skip;

  assign {entry_skip, entry_size, entry_has_data, has_skip, entry_ends} = (67 + SIZE_BITS)'(entry);
  assign entry_has_skip = SOURCE_CUTS && has_skip;

  fpgacm_queue #(
      .BITS(ENTRY_BITS),
      .DEPTH(ENTRIES)
  ) entries (
      .clk,
      .rst(clear),
      .reserves(writes_q),
      .has_room(queue_has_room),
      .is_empty(unused_is_empty),
      .writes(writes_q),
      .write_data(ENTRY_BITS'({skip_q, size_q, marks_q})),
      .m_tdata(entry),
      .m_tvalid(entry_valid),
      .m_tready(entry_ready)
  );
endmodule
