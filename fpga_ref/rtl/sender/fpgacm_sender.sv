// Sends a stream of bytes into a host's ring, as RDMA WRITEs: docs/wire-formats.md specifies it.
//
//   chunks -> scheduler -> cursor -> reader, framer -> icrc -> queue
//             ring, credit   window, retry
//
// All data goes through the buffer, so a frame that has begun never waits for the source. Nothing
// between the buffer and the queue waits either: a beat starts only when the queue has room for it.
module fpgacm_sender #(
    parameter int WIDTH       = 64,
    parameter bit INFINIBAND  = 0,
    parameter int CHUNK_BYTES = 16384,  // A power of two, from 4096.
    parameter int CHUNKS      = 4,  // In the buffer: a power of two, from 2. With 0, only UC.
    parameter bit FLAGS       = 0,  // With 1, slot_shift has a sixth bit.
    // Times of 4.096 us x 2^n.
    parameter int FIRST_WAIT  = 5,  // For an ACK, unless the host has shown itself to be slower.
    parameter int FLUSH_TIME  = 8,  // From a chunk's first byte until it is closed, at most.
    // Each of these turns on the inputs that it names. They are not read otherwise.
    parameter bit FREE_ON_RC  = 0,  // runs_free
    parameter bit PROBES      = 0,  // probe_valid
    parameter bit PACED       = 0,  // holds
    parameter bit SOURCE_CUTS = 0,  // s_cut, s_skip and s_dropped, in place of FLUSH_TIME
    parameter bit ECN         = 0,  // Packets say that we heed congestion notifications.
    parameter bit ENDS_ON_UC  = SOURCE_CUTS  // With 0, UC reads neither s_tlast nor s_tkeep.
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0]     now,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  wire logic                                runs,  // Once low, keep it so until is_idle.
    output logic                                     is_idle,
    // The connection. Change these only when idle, and four cycles ahead of `runs`.
    input  wire logic                                is_uc,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,
    input  wire logic [7:0]                          traffic_class,
    input  wire logic [23:0]                         dest_qp_num,
    input  wire logic [23:0]                         sq_psn,
    input  wire logic [3:0]                          mtu,
    input  wire logic [4:0]                          timeout,  // With 0 it never gives up.
    input  wire logic [2:0]                          retry_cnt,
    input  wire logic [2:0]                          rnr_retry,
    input  wire logic [63:0]                         ring_address,
    input  wire logic [fpgacm_pkg::RING_BITS-1:0]    ring_length,
    input  wire logic [31:0]                         ring_rkey,
    // The ring's. The sixth bit is has_flags of your own record: a stream with credits is then
    // packed, and a free-running one has slots of one chunk.
    input  wire logic [(FLAGS ? 5 : 4):0]            slot_shift,

    input  wire logic                                ack_valid,  // A pulse; one in four at most.
    input  wire logic [7:0]                          ack_syndrome,
    input  wire logic [23:0]                         ack_psn,
    input  wire logic                                credit_valid,  // For a cycle, on UC too.
    input  wire logic [31:0]                         credit,

    input  wire logic [WIDTH-1:0]                    s_tdata,
    input  wire logic [WIDTH/8-1:0]                  s_tkeep,  // Only the last beat may be short.
    input  wire logic                                s_tlast,  // It ends the stream.
    input  wire logic                                s_tvalid,
    output logic                                     s_tready,

    output logic [WIDTH-1:0]                         m_tdata,
    output logic [WIDTH/8-1:0]                       m_tkeep,
    output logic                                     m_tlast,
    output logic                                     m_tvalid,
    input  wire logic                                m_tready,

    output logic                                     sent,    // For a cycle a packet,
    output logic                                     resent,  // and this too if it has gone before.
    output logic                                     is_delivered,
    output logic                                     has_failed,

    // The rest may be left out.
    input  wire logic                                runs_free,    // As in your record.
    input  wire logic                                probe_valid,  // For a cycle.
    input  wire logic                                holds,        // Begin no packet now.
    // A transfer with s_cut has no data. It closes the chunk, if that has any bytes, and says that
    // the source dropped s_skip bytes here. With s_tlast it also ends the stream. The beat before a
    // cut may be short.
    input  wire logic                                s_cut,
    input  wire logic [63:0]                         s_skip,
    // All the bytes or frames dropped in this stream, even if no cut has told of them.
    input  wire logic [63:0]                         s_dropped,
    output logic [$clog2(CHUNK_BYTES):0]             chunk_room,  // For data. A multiple of 64.
    output logic [12:0]                              sent_bytes,  // With `sent`: the whole frame's.
    output logic                                     host_is_silent,  // With has_failed: why.
    // Each for a cycle.
    output logic                                     got_nak,
    output logic                                     timed_out,
    output logic                                     stalled,  // A chunk has begun to await credit.
    // Every few seconds on UC, if the host sends no probes: ask it by the CM whether it lives.
    output logic                                     doubts_host
);
  localparam int LANES = WIDTH / 8;
  localparam bit HAS_RC = CHUNKS != 0;
  localparam int BUFFER_BYTES = (HAS_RC ? CHUNKS : 2) * CHUNK_BYTES;
  localparam int WORD_BITS = $clog2(BUFFER_BYTES / LANES);
  localparam int SIZE_BITS = $clog2(CHUNK_BYTES) + 1;
  localparam int BEATS_BITS = 13 - $clog2(LANES);  // Of a packet's payload.
  localparam int MESSAGES = CHUNKS > 16 ? (2 * CHUNKS) : 32;
  localparam int INDEX_BITS = $clog2(MESSAGES);
  // A message has at most two packets more than its data fills, at the least MTU.
  localparam int PSN_BITS = $clog2((BUFFER_BYTES / 256) + (2 * MESSAGES) + 1) + 1;

  generate
    if (WIDTH < 8 || WIDTH > 512 || (WIDTH & (WIDTH - 1)) != 0) begin : bad_width
      fpgacm_error_WIDTH_must_be_a_power_of_two_from_8_to_512 error ();
    end
    if (CHUNK_BYTES < 4096 || SIZE_BITS > 25 || (CHUNK_BYTES & (CHUNK_BYTES - 1)) != 0)
    begin : bad_chunk_bytes
      fpgacm_error_CHUNK_BYTES_must_be_a_power_of_two_from_4_KiB_to_16_MiB error ();
    end
    if (CHUNKS == 1 || (CHUNKS & (CHUNKS - 1)) != 0) begin : bad_chunks
      fpgacm_error_CHUNKS_must_be_0_or_a_power_of_two_from_2 error ();
    end
    if (FIRST_WAIT < 1 || FIRST_WAIT > 23) begin : bad_first_wait
      fpgacm_error_FIRST_WAIT_must_be_an_exponent_from_1_to_23 error ();
    end
    if (FLUSH_TIME < 1 || FLUSH_TIME > 23) begin : bad_flush_time
      fpgacm_error_FLUSH_TIME_must_be_an_exponent_from_1_to_23 error ();
    end
  endgenerate

  // The kind of stream.

  logic clear_q, is_uc_q, runs_free_q, is_packed_q, has_flags_q;
  logic [SIZE_BITS-1:0] longest;

  wire has_flags = FLAGS && slot_shift[FLAGS ? 5 : 4];
  wire is_free = is_uc || !HAS_RC || (FREE_ON_RC && runs_free);
  wire is_endless = !ENDS_ON_UC && is_uc_q;
  wire answers_probes = PROBES && has_flags_q;

  always_ff @(posedge clk) begin
    is_uc_q <= is_uc || !HAS_RC;
    runs_free_q <= is_free;
    has_flags_q <= has_flags;
    is_packed_q <= has_flags && !is_free;
    chunk_room <= longest - (runs_free_q ? SIZE_BITS'(fpgacm_wire_pkg::CHUNK_HEADER_SIZE) : '0);
  end

  // From bytes to messages.

  logic entry_valid, entry_ready, entry_has_data, entry_has_skip, entry_ends;
  logic [SIZE_BITS-1:0] entry_size, span, message_length;
  logic [63:0] entry_skip, next_address, message_address, message_offset, message_dropped;
  logic [31:0] message_number;
  logic message_is_write, message_has_header, message_has_ended, message_saw_stop;
  logic places, spends, ends_ring, has_credit, saw_stop, stalls, all_is_delivered, cannot_tell;
  logic [INDEX_BITS:0] next_index, index, oldest_index;
  logic [WORD_BITS:0] word, oldest_word;
  logic [WORD_BITS-1:0] read_address;
  logic [WIDTH-1:0] read_data;

  fpgacm_chunks #(
      .WIDTH(WIDTH),
      .WORD_BITS(WORD_BITS),
      .SIZE_BITS(SIZE_BITS),
      .ENTRIES(MESSAGES),
      .FLUSH_TIME(FLUSH_TIME),
      .SOURCE_CUTS(SOURCE_CUTS)
  ) chunks (
      .clk,
      .rst,
      .clear(clear_q),
      .runs,
      .now,
      .chunk_room,
      .s_tdata,
      .s_tkeep(is_endless ? '1 : s_tkeep),
      .s_tlast(s_tlast && !is_endless),
      .s_cut,
      .s_skip,
      .s_tvalid,
      .s_tready,
      .entry_valid,
      .entry_ready,
      .entry_has_data,
      .entry_size,
      .entry_has_skip,
      .entry_skip,
      .entry_ends,
      .oldest_word,
      .read_address,
      .read_data
  );
  fpgacm_ring #(
      .CHUNK_BYTES(CHUNK_BYTES)
  ) ring (
      .clk,
      .clear(clear_q),
      .ring_address,
      .ring_length,
      .ring_shift(slot_shift[4:0]),
      .has_flags,
      .is_packed(is_packed_q),
      .longest,
      .places,
      .size(entry_size),
      .address(next_address),
      .spends,
      .span,
      .ends_lap(ends_ring)
  );
  fpgacm_credit #(
      .SIZE_BITS(SIZE_BITS)
  ) credits (
      .clk,
      .clear(clear_q),
      .is_packed(is_packed_q),
      .longest,
      .credit_valid,
      .credit,
      .saw_stop,
      .spends,
      .span,
      .ends_lap(ends_ring),
      .has_credit
  );
  fpgacm_scheduler #(
      .SIZE_BITS(SIZE_BITS),
      .INDEX_BITS(INDEX_BITS),
      .SOURCE_CUTS(SOURCE_CUTS)
  ) scheduler (
      .clk,
      .clear(clear_q),
      .now,
      .is_uc(is_uc_q),
      .runs_free(runs_free_q),
      .has_flags(has_flags_q),
      .entry_valid,
      .entry_ready,
      .entry_has_data,
      .entry_size,
      .entry_has_skip,
      .entry_skip,
      .entry_ends,
      .places,
      .next_address,
      .has_credit,
      .probe_valid(answers_probes && probe_valid),
      .saw_stop,
      .dropped(s_dropped),
      .next_index,
      .oldest_index,
      .read_index(index[INDEX_BITS-1:0]),
      .message_is_write,
      .message_has_header,
      .message_length,
      .message_address,
      .message_number,
      .message_offset,
      .message_has_ended,
      .message_saw_stop,
      .message_dropped,
      .stalled(stalls),
      .is_delivered(all_is_delivered),
      .has_failed(cannot_tell)
  );

  // From messages to packets, as often as it takes.

  logic [23:0] psn, oldest_psn;
  logic [PSN_BITS-1:0] unacked_psn;
  logic leaves_message, must_go_back, goes_back, oldest_is_moving, oldest_has_left, ends_window;
  logic holds_back, is_repeat, takes_nak, times_out, gives_up, is_reading, header_is_in_use;
  logic packet_valid, packet_ready, packet_starts, has_packet;
  logic has_reth, has_immediate, has_header, wants_ack;
  logic [7:0] opcode;
  logic [12:0] payload_size, frame_size;
  logic [BEATS_BITS-1:0] payload_beats;

  fpgacm_cursor #(
      .WIDTH(WIDTH),
      .WORD_BITS(WORD_BITS),
      .SIZE_BITS(SIZE_BITS),
      .BEATS_BITS(BEATS_BITS),
      .INDEX_BITS(INDEX_BITS),
      .PSN_BITS(PSN_BITS)
  ) cursor (
      .clk,
      .clear(clear_q),
      .is_uc(is_uc_q),
      .mtu,
      .may_send(runs && !holds_back && !(PACED && holds)),
      .next_index,
      .message_is_write,
      .message_has_header,
      .message_length,
      .index,
      .psn,
      .word,
      .leaves_message,
      .unacked_psn,
      .must_go_back,
      .oldest_is_moving,
      .goes_back,
      .oldest_index,
      .oldest_psn,
      .oldest_word,
      .packet_valid,
      .packet_ready,
      .header_is_in_use,
      .has_packet,
      .opcode,
      .has_reth,
      .has_immediate,
      .has_header,
      .wants_ack,
      .payload_size,
      .payload_beats
  );
  fpgacm_window #(
      .WORD_BITS(WORD_BITS),
      .INDEX_BITS(INDEX_BITS),
      .PSN_BITS(PSN_BITS)
  ) window (
      .clk,
      .clear(clear_q),
      .is_uc(is_uc_q),
      .first_psn(sq_psn),
      .unacked_psn,
      .index,
      .psn,
      .word,
      .leaves_message,
      .goes_back,
      .is_reading,
      .oldest_index,
      .oldest_psn,
      .oldest_word,
      .oldest_is_moving,
      .oldest_has_left,
      .ends_lap(ends_window)
  );

  // On UC it is held clear, and with no RC synthesis drops it.
  logic retry_is_off_q;
  always_ff @(posedge clk) retry_is_off_q <= clear_q || is_uc_q || rst;

  fpgacm_retry #(
      .FIRST_WAIT(FIRST_WAIT),
      .PSN_BITS(PSN_BITS)
  ) retry (
      .clk,
      .clear(retry_is_off_q),
      .now,
      .first_psn(sq_psn),
      .timeout,
      .retry_cnt,
      .rnr_retry,
      .sends(packet_starts),
      .sent_psn(psn[PSN_BITS-1:0]),
      .is_repeat,
      .awaits_ack(oldest_has_left),
      .ends_lap(ends_window),
      .ack_valid,
      .ack_syndrome,
      .ack_psn,
      .unacked_psn,
      .holds_back,
      .must_go_back,
      .went_back(goes_back),
      .got_nak(takes_nak),
      .timed_out(times_out),
      .has_failed(gives_up)
  );

  // From packets to beats.

  logic [WIDTH-1:0] payload_data, frame_data, sealed_data;
  logic [LANES-1:0] frame_keep, sealed_keep;
  logic payload_last, payload_ready, frame_last, frame_valid, icrc_ready, sealed_last, sealed_valid;
  logic queue_has_room, queue_is_empty, unused_check;

  wire [127:0] reth = {message_address, ring_rkey, 32'(message_length)};
  wire [159:0] extension = {has_reth ? reth[127:96] : message_number, reth[95:0], message_number};

  fpgacm_reader #(
      .WIDTH(WIDTH),
      .WORD_BITS(WORD_BITS),
      .BEATS_BITS(BEATS_BITS)
  ) reader (
      .clk,
      .rst,
      .packet_starts,
      .first_word(word[WORD_BITS-1:0]),
      .payload_beats,
      .has_header,
      .is_reading,
      .header_is_in_use,
      .number(message_number),
      .offset(message_offset),
      .has_ended(message_has_ended),
      .saw_stop(message_saw_stop),
      .dropped(message_dropped),
      .read_address,
      .read_data,
      .m_tdata(payload_data),
      .m_tlast(payload_last),
      .m_tready(payload_ready)
  );
  fpgacm_framer #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .ECN(ECN),
      .READ_DELAY(2)
  ) framer (
      .clk,
      .rst,
      .own_address,
      .packet_valid,
      .packet_ready,
      .peer_address,
      .traffic_class,
      .opcode,
      .destination_qp(dest_qp_num),
      .psn,
      .wants_ack,
      .extension,
      .extension_words({has_reth, 1'b0, has_immediate}),
      .payload_size,
      .packet_starts,
      .frame_size,
      .s_tdata(payload_data),
      .s_tlast(payload_last),
      .s_tvalid(1'b1),
      .s_tready(payload_ready),
      .m_tdata(frame_data),
      .m_tkeep(frame_keep),
      .m_tlast(frame_last),
      .m_tvalid(frame_valid),
      .m_tready(queue_has_room)
  );
  fpgacm_icrc #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .IN_WORDS(1'b1)
  ) icrc (
      .clk,
      .rst,
      .s_tdata(frame_data),
      .s_tkeep(frame_keep),
      .s_tlast(frame_last),
      .s_tuser(1'b0),
      .s_tvalid(frame_valid),
      .s_tready(icrc_ready),
      .m_tdata(sealed_data),
      .m_tkeep(sealed_keep),
      .m_tlast(sealed_last),
      .m_tuser(unused_check),
      .m_tvalid(sealed_valid),
      .m_tready(1'b1)
  );
  // In each cycle that the ICRC is not ready, it adds a beat. When the queue has room again, 23
  // beats are in it or on their way, and a new one takes at most 20 cycles: so no frame has a gap.
  fpgacm_queue #(
      .BITS(WIDTH + LANES + 1),
      .DEPTH(32)
  ) queue (
      .clk,
      .rst,
      .reserves(frame_valid || !icrc_ready),
      .has_room(queue_has_room),
      .is_empty(queue_is_empty),
      .writes(sealed_valid),
      .write_data({sealed_last, sealed_keep, sealed_data}),
      .m_tdata({m_tlast, m_tkeep, m_tdata}),
      .m_tvalid,
      .m_tready
  );

  // What it tells.

  logic is_silent;

  fpgacm_watchdog watchdog (
      .clk,
      .restarts(clear_q || !is_uc_q || (PROBES && probe_valid)),
      .now,
      .expires(is_silent)
  );

  assign is_idle = clear_q;

  always_ff @(posedge clk) begin
    clear_q <= rst || (!runs && (clear_q || (!has_packet && !is_reading && queue_is_empty)));
    sent <= packet_starts;
    sent_bytes <= frame_size + 13'(fpgacm_pkg::ICRC_SIZE);
    resent <= packet_starts && is_repeat && !is_uc_q;
    got_nak <= takes_nak;
    timed_out <= times_out;
    stalled <= stalls;
    is_delivered <= all_is_delivered;
    doubts_host <= is_silent && !answers_probes;
    if (!has_failed) host_is_silent <= times_out || is_silent;
    if (gives_up || cannot_tell || (is_silent && answers_probes)) has_failed <= 1'b1;
    if (rst || clear_q) begin
      sent <= 1'b0;
      resent <= 1'b0;
      got_nak <= 1'b0;
      timed_out <= 1'b0;
      stalled <= 1'b0;
      is_delivered <= 1'b0;
      doubts_host <= 1'b0;
      has_failed <= 1'b0;
    end
  end
endmodule
