// Sends a stream of bytes into a host's ring, as RDMA WRITEs: docs/wire-formats.md specifies it.
// On RC it buffers, waits for credits and goes back after a loss. On UC it runs free, with no buffer.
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
    parameter bit SOURCE_CUTS = 0,  // s_cut and s_skip, in place of FLUSH_TIME
    parameter bit ECN         = 0   // Packets say that we heed congestion notifications.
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

    input  wire logic                                ack_valid,  // For a cycle; one in four at most.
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
    output logic [$clog2(CHUNK_BYTES):0]             chunk_room,  // For data. A multiple of 64.
    output logic [12:0]                              sent_bytes,  // With `sent`: the whole frame's.
    // Each for a cycle.
    output logic                                     got_nak,
    output logic                                     timed_out,
    output logic                                     stalled,  // A chunk has begun to await credit.
    // Every few seconds on UC, if the host sends no probes: ask it by the CM whether it lives.
    output logic                                     doubts_host
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  localparam int LANES = WIDTH / 8;
  localparam int RING_BITS = fpgacm_pkg::RING_BITS;
  localparam int CHUNK_SHIFT = $clog2(CHUNK_BYTES);
  localparam int SIZE_BITS = CHUNK_SHIFT + 1;
  localparam int PLACE_BITS = fpgacm_pkg::bits_for(CHUNKS);
  localparam int WORD_BITS = CHUNK_SHIFT - $clog2(LANES);
  localparam int CURSOR_BITS = 57 + 2 * RING_BITS + SIZE_BITS;

`ifndef SYNTHESIS
  initial begin
    if (WIDTH < 8 || WIDTH > 512 || (WIDTH & WIDTH - 1) != 0) $fatal(1, "WIDTH: a power of two from 8 to 512");
    if (CHUNK_BYTES < 4096 || (CHUNK_BYTES & CHUNK_BYTES - 1) != 0) $fatal(1, "CHUNK_BYTES: a power of two, from 4096");
    if (CHUNKS == 1 || (CHUNKS & CHUNKS - 1) != 0) $fatal(1, "CHUNKS: 0, or a power of two from 2");
  end
`endif

  logic clear;
  logic [12:0] mtu_bytes;
  logic [31:0] slot_size;
  logic [RING_BITS-1:0] ring_size, last_slot;
  logic [SIZE_BITS-1:0] full_size;
  logic is_packed;

  wire is_free = is_uc || CHUNKS == 0;
  wire has_flags = FLAGS && slot_shift[FLAGS ? 5 : 4];
  wire [4:0] ring_shift = slot_shift[4:0];
  wire has_short_slots = 32'(ring_shift) < CHUNK_SHIFT;
  wire [CURSOR_BITS-1:0] first_place = {sq_psn, (CURSOR_BITS - 24)'(0)};

  always_ff @(posedge clk) begin
    mtu_bytes <= 13'd128 << mtu;
    is_packed <= has_flags && !is_free;
    slot_size <= has_flags && !has_short_slots ? 32'(CHUNK_BYTES) : 32'd1 << ring_shift;
    ring_size <= ring_length & ({RING_BITS{1'b1}} << ring_shift);
    last_slot <= ring_size - RING_BITS'(slot_size);
    full_size <= has_short_slots ? SIZE_BITS'(slot_size) : SIZE_BITS'(CHUNK_BYTES);
  end

  // The next packet. It waits here until both the framer and the payload's reader have begun on it.

  logic [23:0] psn, job_psn;
  logic [31:0] chunk;
  logic [RING_BITS:0] lap_start;
  logic [RING_BITS-1:0] slot;
  logic [SIZE_BITS-1:0] offset, left, chunk_size;
  logic is_ready, ends_chunk, chunk_exists, may_send, goes_back;
  logic [CURSOR_BITS-1:0] acked_place;

  logic awaits_framer, awaits_reader, packet_ready, job_starts, job_ends;
  logic [7:0] opcode;
  logic [159:0] extension;
  logic [2:0] extension_words;
  logic [12:0] payload_size;
  logic [PLACE_BITS+WORD_BITS-1:0] job_address;

  wire has_job = awaits_framer || awaits_reader;
  wire issues = runs && !clear && is_ready && may_send && !has_job && !(PACED && holds);
  wire [7:0] service = is_free ? `WIRE(OPCODE_SERVICE_UC) : `WIRE(OPCODE_SERVICE_RC);
  wire [127:0] reth = {ring_address + 64'(slot), ring_rkey, 32'(left)};

  fpgacm_cursor #(.SIZE_BITS(SIZE_BITS)) next (
      .load(clear || goes_back), .new_place(clear ? first_place : acked_place), .step(issues), .*
  );

  always_ff @(posedge clk) begin
    if (!has_job) begin
      {job_psn, job_starts, job_ends} <= {psn, offset == 0, ends_chunk};
      payload_size <= ends_chunk ? 13'(left) : mtu_bytes;
      job_address <= {chunk[PLACE_BITS-1:0], offset[CHUNK_SHIFT-1-:WORD_BITS]};
      if (left == 0) {opcode, extension_words, extension} <= {service | `WIRE(OPCODE_OPERATION_SEND_ONLY), 3'd0, 160'b0};
      else case ({offset == 0, ends_chunk})
        2'b11: {opcode, extension_words, extension} <= {service | `WIRE(OPCODE_OPERATION_WRITE_ONLY_IMMEDIATE), 3'd5, reth, chunk};
        2'b10: {opcode, extension_words, extension} <= {service | `WIRE(OPCODE_OPERATION_WRITE_FIRST), 3'd4, reth, 32'b0};
        2'b01: {opcode, extension_words, extension} <= {service | `WIRE(OPCODE_OPERATION_WRITE_LAST_IMMEDIATE), 3'd1, chunk, 128'b0};
        default: {opcode, extension_words, extension} <= {service | `WIRE(OPCODE_OPERATION_WRITE_MIDDLE), 3'd0, 160'b0};
      endcase
    end
    sent <= issues && !rst;
  end

  assign sent_bytes = payload_size + 13'(4 * extension_words) + (INFINIBAND ? 13'd24 : 13'd58);
  assign chunk_room = full_size - (is_free ? SIZE_BITS'(64) : '0);
  assign {got_nak, timed_out, stalled, doubts_host} = '0;
  wire unused_as_yet = &{runs_free, probe_valid, s_cut, s_skip, FREE_ON_RC, PROBES, SOURCE_CUTS, ECN,
                         FIRST_WAIT, FLUSH_TIME};

  // The payload's reader, which runs ahead of the framer by one beat.

  logic is_reading, payload_valid, payload_last, payload_ready, free_gives, free_ready, is_filler;
  logic [12:0] unread;
  logic [PLACE_BITS+WORD_BITS-1:0] read_address;
  logic [WIDTH-1:0] buffered, free_data;

  wire begins = awaits_reader && !is_reading;
  wire wants = is_reading && (!payload_valid || payload_ready);
  wire reads = is_free ? free_gives : wants;
  wire is_last_beat = unread <= 13'(LANES);

  fpgacm_free_running #(.WIDTH(WIDTH)) free_running (
      .clk, .clear, .is_stopping(!runs), .is_filler, .s_tdata, .s_tvalid, .s_tready(free_ready),
      .starts_chunk(begins && job_starts), .wants, .gives(free_gives), .data(free_data)
  );

  assign is_idle = clear;

  always_ff @(posedge clk) begin
    if (packet_ready) awaits_framer <= 1'b0;
    if (begins) {awaits_reader, is_reading, unread, read_address} <= {1'b0, payload_size != 0, payload_size, job_address};
    if (issues) {awaits_framer, awaits_reader} <= '1;
    if (!payload_valid || payload_ready) payload_valid <= reads;
    if (reads) begin
      {payload_last, is_reading} <= {is_last_beat, !is_last_beat};
      {unread, read_address} <= {unread - 13'(LANES), read_address + 1'b1};
    end
    clear <= rst || (!runs && !has_job && !is_reading && !payload_valid);
    if (rst) {awaits_framer, awaits_reader, is_reading, payload_valid} <= '0;
  end

  logic [WIDTH-1:0] frame_data;
  logic [LANES-1:0] frame_keep;
  logic frame_last, frame_valid, frame_ready, frame_is_spoiled, unused_check;

  fpgacm_framer #(.WIDTH(WIDTH), .INFINIBAND(INFINIBAND)) framer (
      .packet_valid(awaits_framer), .destination_qp(dest_qp_num), .psn(job_psn), .wants_ack(job_ends && !is_free),
      .s_tdata(is_free ? free_data : buffered), .s_tuser(is_free && is_filler), .m_tuser(frame_is_spoiled),
      .s_tlast(payload_last), .s_tvalid(payload_valid), .s_tready(payload_ready),
      .m_tdata(frame_data), .m_tkeep(frame_keep), .m_tlast(frame_last), .m_tvalid(frame_valid), .m_tready(frame_ready), .*
  );
  fpgacm_icrc #(.WIDTH(WIDTH), .INFINIBAND(INFINIBAND)) icrc (
      .s_tdata(frame_data), .s_tkeep(frame_keep), .s_tlast(frame_last), .s_tvalid(frame_valid), .s_tready(frame_ready),
      .s_tuser(frame_is_spoiled), .m_tuser(unused_check), .*
  );

  // What only RC has.

  if (CHUNKS == 0) begin : unbuffered
    wire unused = &{now, timeout, retry_cnt, rnr_retry, ack_valid, ack_syndrome, ack_psn, credit_valid, credit,
                    s_tkeep, s_tlast, read_address, lap_start};
    assign {chunk_exists, chunk_size, may_send, s_tready} = {1'b1, full_size, s_tvalid, free_ready};
    assign {goes_back, acked_place, buffered, resent, is_delivered, has_failed} = '0;
  end else begin : reliable
    logic [PLACE_BITS:0] written, freed;
    logic [CHUNKS*SIZE_BITS-1:0] sizes;
    logic [23:0] unacked_psn, acked_psn;
    logic [31:0] acked_chunk, slots;
    logic [RING_BITS:0] acked_lap_start;
    logic [RING_BITS-1:0] acked_slot;
    logic [SIZE_BITS-1:0] acked_offset, unused_left;
    logic buffer_ready, has_ended, has_credit, acked_is_ready, unused_end, holds_back, must_go_back;

    wire is_off = clear || is_uc;
    wire has_caught_up = acked_psn == unacked_psn;
    wire [PLACE_BITS-1:0] oldest = freed[PLACE_BITS-1:0];
    // An acknowledged chunk may still be on its way out again, and must not change under that.
    wire oldest_is_in_use = chunk[PLACE_BITS:0] == freed || (has_job && job_address[WORD_BITS+:PLACE_BITS] == oldest) ||
        (is_reading && read_address[WORD_BITS+:PLACE_BITS] == oldest);

    fpgacm_chunks #(.WIDTH(WIDTH), .CHUNKS(CHUNKS), .CHUNK_BYTES(CHUNK_BYTES),
        .FLUSH_TIME(SOURCE_CUTS ? 26 : FLUSH_TIME)) chunks (
        .s_cut(SOURCE_CUTS && s_cut),
        .clear(is_off), .chunk_size(full_size), .s_tvalid(s_tvalid && runs), .s_tready(buffer_ready),
        .read(reads), .read_data(buffered), .*
    );
    fpgacm_retry retry (.clear(is_off || rst), .first_psn(sq_psn), .sends(issues), .sent_psn(psn), .went_back(goes_back), .*);
    fpgacm_cursor #(.SIZE_BITS(SIZE_BITS)) acked (
        .clk, .load(clear), .new_place(first_place), .step(acked_is_ready && !has_caught_up),
        .mtu_bytes, .is_packed, .slot_size, .ring_size, .last_slot, .chunk_exists(acked_chunk[PLACE_BITS:0] != written),
        .chunk_size(sizes[SIZE_BITS*acked_chunk[PLACE_BITS-1:0]+:SIZE_BITS]),
        .psn(acked_psn), .chunk(acked_chunk), .lap_start(acked_lap_start), .slot(acked_slot), .offset(acked_offset),
        .is_ready(acked_is_ready), .left(unused_left), .ends_chunk(unused_end)
    );
    fpgacm_credit credits (
        .clk, .clear(is_off), .is_packed, .slots, .last_slot, .credit_valid, .credit, .chunk, .lap_start, .slot, .has_credit
    );

    assign acked_place = {acked_psn, acked_chunk, acked_lap_start, acked_slot, acked_offset};
    assign chunk_exists = is_uc || chunk[PLACE_BITS:0] != written;
    assign chunk_size = is_uc ? full_size : sizes[SIZE_BITS*chunk[PLACE_BITS-1:0]+:SIZE_BITS];
    assign may_send = is_uc ? s_tvalid : has_credit && !holds_back && !goes_back;
    assign s_tready = is_uc ? free_ready : buffer_ready && runs;

    always_ff @(posedge clk) begin
      goes_back <= must_go_back && has_caught_up && !goes_back;
      if (freed != acked_chunk[PLACE_BITS:0] && !oldest_is_in_use) freed <= freed + 1'b1;
      is_delivered <= has_ended && acked_chunk[PLACE_BITS:0] == written;
      slots <= 32'(ring_length >> ring_shift);
      if (is_off) {goes_back, freed} <= '0;
    end
  end

  `undef WIRE
endmodule
