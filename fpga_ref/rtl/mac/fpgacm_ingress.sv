// Takes a beat from the MAC in every cycle, and keeps the frames that may be ours for the receiver,
// which reads a byte a cycle. Frames of others cost it no time at all.
module fpgacm_ingress #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter int VLAN       = 0
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  wire logic [WIDTH-1:0]                    s_tdata,
    input  wire logic [WIDTH/8-1:0]                  s_tkeep,
    input  wire logic                                s_tlast,
    input  wire logic                                s_tuser,  // In any beat: the frame is bad.
    input  wire logic                                s_tvalid,

    output logic      [7:0]                          m_tdata,
    output logic                                     m_tlast,
    output logic                                     m_tvalid,
    input  wire logic                                m_tready,

    // Each for a cycle. A frame raises the first, and at most one of the others.
    output logic                                     arrived,
    output logic                                     was_bad,
    output logic                                     was_not_ours,
    output logic                                     was_too_long,
    output logic                                     found_no_room,
    output logic                                     lost_long_frame  // With found_no_room.
);
  localparam int LANES = WIDTH / 8;
  localparam int LANE_BITS = $clog2(LANES);
  localparam int ADDRESS_BITS = 13;  // Of a byte in the FIFO.
  localparam int WORD_BITS = ADDRESS_BITS - LANE_BITS;
  localparam int FRAME_BITS = 7;
  localparam int HEADERS = INFINIBAND ? 24 : 58;  // A shorter frame is for the receiver to judge.
  localparam int SHORT = 128;
  localparam int LONGEST_PING = 2048;
  localparam int LONGEST = 4096 + 128;

  // The filter looks at a beat.

  logic [WIDTH-1:0] data_q;
  logic [6:0] beat_q, bytes_q;
  logic valid_q, last_q, bad_q, is_ours, is_icmp, is_ack;

  always_ff @(posedge clk) begin
    data_q <= s_tdata;
    bytes_q <= s_tlast ? fpgacm_pkg::kept_bytes(64'(s_tkeep)) : 7'(LANES);
    last_q <= s_tlast;
    bad_q <= s_tuser;
    valid_q <= s_tvalid && !rst;
    if (valid_q) beat_q <= last_q ? '0 : beat_q + 7'(!(&beat_q));
    if (rst) beat_q <= '0;
  end

  fpgacm_filter #(.WIDTH(WIDTH), .INFINIBAND(INFINIBAND), .VLAN(VLAN)) filter (
      .clk,
      .data(data_q),
      .beat(beat_q),
      .valid(valid_q),
      .own_address,
      .is_ours,
      .is_icmp,
      .is_ack
  );

  // Its answers settle.

  logic [WIDTH-1:0] sorted_data_q;
  logic [13:0] length_q;  // So far. It stops at its top bit.
  logic sorted_valid_q, sorted_last_q, is_bad_q;

  always_ff @(posedge clk) begin
    sorted_data_q <= data_q;
    sorted_last_q <= last_q;
    sorted_valid_q <= valid_q && !rst;
    if (valid_q) is_bad_q <= bad_q || (is_bad_q && (beat_q != 0));
    if (valid_q && (beat_q == 0)) length_q <= 14'(bytes_q);
    else if (valid_q && !length_q[13]) length_q <= length_q + 14'(bytes_q);
  end

  // The beat is stored. A frame that is not kept is taken back with its last one.

  logic [WIDTH-1:0] word_q;
  logic [6:0] last_lane_q;
  logic stores_q, ends_q, is_rejected_q, is_foreign_q, is_too_long_q, is_long_q, is_ack_q;

  wire is_runt = length_q < 14'(HEADERS);

  always_ff @(posedge clk) begin
    word_q <= sorted_data_q;
    stores_q <= sorted_valid_q && !rst;
    ends_q <= sorted_valid_q && sorted_last_q && !rst;
    last_lane_q <= (length_q[6:0] - 1'b1) & 7'(LANES - 1);
    is_rejected_q <= is_bad_q;
    is_foreign_q <= !is_ours && !is_runt;
    is_too_long_q <= (length_q > 14'(LONGEST)) || (is_icmp && (length_q > 14'(LONGEST_PING)));
    is_long_q <= length_q >= 14'(SHORT);
    is_ack_q <= is_ack && !is_runt;
  end

  logic [WORD_BITS:0] written_q, frame_start_q, words_read, words_used_q;
  logic [FRAME_BITS:0] frames_q, frames_read, frames_used_q;
  logic has_room_q, has_room_for_ack_q, has_room_for_long_q, was_refused_q;

  // Long frames leave room for ACKs, and those for a NAK or a credit, which is not soon repeated.
  wire has_room = is_long_q ? has_room_for_long_q : (is_ack_q ? has_room_for_ack_q : has_room_q);
  wire is_refused = was_refused_q || !has_room;
  wire is_wanted = !is_rejected_q && !is_foreign_q && !is_too_long_q;
  wire writes = stores_q && is_wanted && !is_refused;
  wire keeps = writes && ends_q;

  // In sixteenths. It is a few cycles late, which the last of those makes up for.
  wire [4:0] word_fill = words_used_q[WORD_BITS-:5];
  wire [4:0] frame_fill = frames_used_q[FRAME_BITS-:5];
  wire unused = &{words_used_q, frames_used_q};

  always_ff @(posedge clk) begin
    if (writes) written_q <= written_q + 1'b1;
    else if (ends_q) written_q <= frame_start_q;
    if (keeps) frame_start_q <= written_q + 1'b1;
    if (keeps) frames_q <= frames_q + 1'b1;
    if (stores_q) was_refused_q <= !ends_q && !writes;

    words_used_q <= written_q - words_read;
    frames_used_q <= frames_q - frames_read;
    has_room_for_long_q <= (word_fill < 5'd10) && (frame_fill < 5'd10);
    has_room_for_ack_q <= (word_fill < 5'd13) && (frame_fill < 5'd13);
    has_room_q <= (word_fill < 5'd15) && (frame_fill < 5'd15);

    arrived <= ends_q && !rst;
    was_bad <= ends_q && is_rejected_q && !rst;
    was_not_ours <= ends_q && !is_rejected_q && is_foreign_q && !rst;
    was_too_long <= ends_q && !is_rejected_q && !is_foreign_q && is_too_long_q && !rst;
    found_no_room <= ends_q && is_wanted && is_refused && !rst;
    lost_long_frame <= ends_q && is_wanted && is_refused && is_long_q && !rst;
    if (rst) begin
      written_q <= '0;
      frame_start_q <= '0;
      frames_q <= '0;
      was_refused_q <= 1'b0;
      words_used_q <= '0;
      frames_used_q <= '0;
    end
  end

  fpgacm_byte_fifo #(
      .WIDTH(WIDTH),
      .WORD_BITS(WORD_BITS),
      .FRAME_BITS(FRAME_BITS)
  ) fifo (
      .clk,
      .rst,
      .writes,
      .word(word_q),
      .words_written(written_q),
      .keeps,
      .last_lane(last_lane_q),
      .is_ack(is_ack_q),
      .frames_written(frames_q),
      .words_read,
      .frames_read,
      .m_tdata,
      .m_tlast,
      .m_tvalid,
      .m_tready
  );
endmodule
