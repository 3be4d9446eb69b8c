// The oldest message that the sender must keep. It retires one in three cycles, once that has left
// the buffer and, on RC, is acknowledged. That frees its place in the table and its words.
module fpgacm_window #(
    parameter int WORD_BITS  = 13,
    parameter int INDEX_BITS = 5,
    parameter int PSN_BITS   = 10
) (
    input  wire logic                clk,
    input  wire logic                clear,
    input  wire logic                is_uc,
    input  wire logic [23:0]         first_psn,
    input  wire logic [PSN_BITS-1:0] unacked_psn,

    // The cursor, and the reader behind it.
    input  wire logic [INDEX_BITS:0] index,
    input  wire logic [23:0]         psn,
    input  wire logic [WORD_BITS:0]  word,
    input  wire logic                leaves_message,
    input  wire logic                goes_back,
    input  wire logic                is_reading,

    output logic [INDEX_BITS:0]      oldest_index,
    output logic [23:0]              oldest_psn,
    output logic [WORD_BITS:0]       oldest_word,
    output logic                     oldest_is_moving,
    output logic                     oldest_has_left,  // All of it, since the last go-back.
    output logic                     ends_lap          // Of the table.
);
  // An acknowledged message may be on its way out again, and must not change under that.
  logic [INDEX_BITS:0] unread_index_q;
  logic [INDEX_BITS-1:0] left_index_q;
  logic has_left_q;
  logic [23:0] end_psn;
  logic [WORD_BITS:0] end_word;
  logic [2:0] retires_q;  // Now, and in the two cycles before.

  wire [PSN_BITS-1:0] lead = unacked_psn - end_psn[PSN_BITS-1:0];
  wire is_done = is_uc || ((lead >> (PSN_BITS - 1)) == 0);
  wire retires = retires_q[0] && !goes_back;
  wire changes = retires_q[0] || goes_back || clear;

  assign oldest_is_moving = retires_q != 0;

  fpgacm_ram #(
      .WIDTH(24 + WORD_BITS + 1),
      .DEPTH(1 << INDEX_BITS)
  ) ends (
      .clk,
      .write(has_left_q),
      .write_address(left_index_q),
      .write_data({psn, word}),
      .read(1'b1),
      .read_address(oldest_index[INDEX_BITS-1:0]),
      .read_data({end_psn, end_word})
  );

  always_ff @(posedge clk) begin
    has_left_q <= leaves_message;
    left_index_q <= index[INDEX_BITS-1:0];
    if (!is_reading) unread_index_q <= index;
    if (goes_back || clear) unread_index_q <= oldest_index;
    oldest_has_left <= (oldest_index != unread_index_q) && !changes;
    retires_q <= {retires_q[1:0], oldest_has_left && is_done && !changes};
    ends_lap <= retires && (&oldest_index[INDEX_BITS-1:0]);
    if (retires) begin
      oldest_index <= oldest_index + 1'b1;
      oldest_psn <= end_psn;
      oldest_word <= end_word;
    end
    if (clear) begin
      oldest_index <= '0;
      oldest_psn <= first_psn;
      oldest_word <= '0;
    end
  end
endmodule
