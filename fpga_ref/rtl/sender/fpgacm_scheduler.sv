// Turns the buffer's chunks into the stream's messages: WRITEs, reports and the end. Each goes into
// a table with all that its packets need, so that it is the same whenever it is sent again. A chunk
// enters only once it has credit, so a report never waits behind one that has none.
module fpgacm_scheduler #(
    parameter int SIZE_BITS   = 15,
    parameter int INDEX_BITS  = 5,  // The table has 2^n messages.
    parameter bit SOURCE_CUTS = 0   // With 0, `dropped` is not read.
) (
    input  wire logic                            clk,
    input  wire logic                            clear,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic                            is_uc,
    input  wire logic                            runs_free,
    input  wire logic                            has_flags,  // So the host takes reports.

    input  wire logic                            entry_valid,
    output logic                                 entry_ready,
    input  wire logic                            entry_has_data,
    input  wire logic [SIZE_BITS-1:0]            entry_size,
    input  wire logic                            entry_has_skip,
    input  wire logic [63:0]                     entry_skip,
    input  wire logic                            entry_ends,

    output logic                                 places,  // A WRITE goes to next_address.
    input  wire logic [63:0]                     next_address,
    input  wire logic                            has_credit,
    input  wire logic                            probe_valid,
    input  wire logic                            saw_stop,
    input  wire logic [63:0]                     dropped,  // By the source, in all.

    // Indexes have one bit more than the table needs.
    output logic [INDEX_BITS:0]                  next_index,
    input  wire logic [INDEX_BITS:0]             oldest_index,
    // A message, three cycles after its index.
    input  wire logic [INDEX_BITS-1:0]           read_index,
    output logic                                 message_is_write,    // Or else a SEND.
    output logic                                 message_has_header,
    output logic [SIZE_BITS-1:0]                 message_length,      // With that header.
    output logic [63:0]                          message_address,
    output logic [31:0]                          message_number,
    output logic [63:0]                          message_offset,
    output logic                                 message_has_ended,
    output logic                                 message_saw_stop,
    output logic [63:0]                          message_dropped,

    output logic                                 stalled,
    output logic                                 is_delivered,
    // The source has dropped bytes, the host cannot be told, and it has all that came before.
    output logic                                 has_failed
);
  localparam logic [SIZE_BITS-1:0] HEADER_SIZE = SIZE_BITS'(fpgacm_wire_pkg::CHUNK_HEADER_SIZE);

  typedef enum logic [2:0] {
    AWAIT_ENTRY,
    SEND_CHUNK,
    SKIP_BYTES,
    SEND_END,
    SECOND_END,  // Nothing acknowledges it on UC.
    THIRD_END,
    ENDED,
    CANNOT_TELL
  } state_t;

  state_t state_q, state_d;
  logic sends_chunk, sends_end, sends_report, skips, lacks_credit;
  logic sends_chunk_q, sends_end_q, sends_report_q, skips_q;
  logic [6:2] steps_q;  // Each action takes eight cycles, until the ring and the credit follow it.
  logic may_act_q, has_room_q, is_empty_q, is_stalled_q;
  logic owes_report_q, has_untold_skip_q, skip_is_aged_q, has_ended_q, ticks;

  wire acts_q = sends_chunk_q || sends_end_q || sends_report_q || entry_ready;
  // Only a free-running chunk has a header that would tell of a skip.
  wire tells_first = has_untold_skip_q && !runs_free;

  always @* begin
    state_d = state_q;
    sends_chunk = 1'b0;
    sends_end = 1'b0;
    sends_report = 1'b0;
    skips = 1'b0;
    lacks_credit = 1'b0;
    if (may_act_q && owes_report_q) begin
      sends_report = 1'b1;
    end else if (may_act_q) begin
      case (state_q)
        AWAIT_ENTRY: begin
          if (entry_valid && entry_has_data) state_d = SEND_CHUNK;
          else if (entry_valid) state_d = SKIP_BYTES;
        end
        SEND_CHUNK: begin
          if (tells_first) begin
            sends_report = 1'b1;
          end else if (runs_free || has_credit) begin
            sends_chunk = 1'b1;
            state_d = SKIP_BYTES;
          end else begin
            lacks_credit = 1'b1;
          end
        end
        SKIP_BYTES: begin
          skips = 1'b1;
          if (entry_has_skip && !runs_free && !has_flags) state_d = CANNOT_TELL;
          else if (entry_ends) state_d = SEND_END;
          else state_d = AWAIT_ENTRY;
        end
        SEND_END: begin
          sends_report = tells_first;
          sends_end = !tells_first;
          if (is_uc) state_d = SECOND_END;
          else if (!tells_first) state_d = ENDED;
        end
        SECOND_END, THIRD_END: begin
          // A report is better, since one more chunk overwrites a slot.
          sends_report = has_flags;
          sends_end = !has_flags;
          if (state_q == SECOND_END) state_d = THIRD_END;
          else state_d = ENDED;
        end
        ENDED, CANNOT_TELL: state_d = state_q;
      endcase
    end
  end

  // A skip that no chunk follows is reported at the second tick, within 33 us.
  fpgacm_ticks #(
      .SHIFT(2)
  ) report_timer (
      .clk,
      .now,
      .ticks
  );

  always_ff @(posedge clk) begin
    state_q <= state_d;
    sends_chunk_q <= sends_chunk;
    sends_end_q <= sends_end;
    sends_report_q <= sends_report;
    entry_ready <= skips;
    skips_q <= skips && entry_has_skip;
    places <= sends_chunk || (sends_end && runs_free);
    steps_q <= {steps_q[5:2], acts_q};
    has_room_q <= next_index != (oldest_index ^ (INDEX_BITS + 1)'(1 << INDEX_BITS));
    may_act_q <= !(sends_chunk || sends_end || sends_report || skips) && !acts_q &&
        (steps_q == 0) && has_room_q;

    if (ticks) skip_is_aged_q <= has_untold_skip_q;
    if (ticks && skip_is_aged_q && has_flags) owes_report_q <= 1'b1;
    if (skips_q) has_untold_skip_q <= 1'b1;
    if (sends_chunk_q || sends_end_q || sends_report_q) begin
      has_untold_skip_q <= 1'b0;
      skip_is_aged_q <= 1'b0;
    end
    if (sends_report_q) owes_report_q <= 1'b0;
    if (probe_valid) owes_report_q <= 1'b1;
    if (sends_end_q) has_ended_q <= 1'b1;

    if (lacks_credit) is_stalled_q <= 1'b1;
    if (sends_chunk_q) is_stalled_q <= 1'b0;
    stalled <= lacks_credit && !is_stalled_q;
    is_empty_q <= next_index == oldest_index;
    if (may_act_q && is_empty_q && (state_q == ENDED)) is_delivered <= 1'b1;
    if (may_act_q && is_empty_q && (state_q == CANNOT_TELL)) has_failed <= 1'b1;

    if (clear) begin
      state_q <= AWAIT_ENTRY;
      sends_chunk_q <= 1'b0;
      sends_end_q <= 1'b0;
      sends_report_q <= 1'b0;
      entry_ready <= 1'b0;
      skips_q <= 1'b0;
      places <= 1'b0;
      steps_q <= '0;
      may_act_q <= 1'b0;
      has_untold_skip_q <= 1'b0;
      skip_is_aged_q <= 1'b0;
      owes_report_q <= 1'b0;
      has_ended_q <= 1'b0;
      is_stalled_q <= 1'b0;
      is_delivered <= 1'b0;
      has_failed <= 1'b0;
    end
  end

  // An action writes its message in its second and third cycles. Then the stream moves on.

  logic [63:0] offset_q, gain_q;
  logic [31:0] number_q;
  logic [SIZE_BITS-1:0] length_q;
  logic is_message_q, is_write_q, has_header_q, tells_end_q, tells_stop_q, writes_q, carry_q;

  wire [32:0] low_sum = 33'(offset_q[31:0]) + 33'(gain_q[31:0]);

  always_ff @(posedge clk) begin
    if (acts_q) begin
      gain_q <= skips_q ? entry_skip : sends_chunk_q ? 64'(entry_size) : '0;
      is_write_q <= places;
      has_header_q <= sends_report_q || runs_free;
      tells_end_q <= sends_report_q && has_ended_q;
      tells_stop_q <= sends_report_q && saw_stop;
    end
    is_message_q <= sends_chunk_q || sends_end_q || sends_report_q;
    length_q <= gain_q[SIZE_BITS-1:0] + (has_header_q ? HEADER_SIZE : '0);
    writes_q <= is_message_q;

    if (writes_q) next_index <= next_index + 1'b1;
    if (writes_q && is_write_q) number_q <= number_q + 1'b1;
    if (steps_q[3]) offset_q[31:0] <= low_sum[31:0];
    carry_q <= low_sum[32];
    if (steps_q[4]) offset_q[63:32] <= offset_q[63:32] + gain_q[63:32] + 32'(carry_q);
    if (clear) begin
      is_message_q <= 1'b0;
      writes_q <= 1'b0;
      next_index <= '0;
      number_q <= '0;
      offset_q <= '0;
    end
  end

  // A message takes two rows, since RAMs are deep and narrow. They are read in turn.

  logic [95:0] row;
  logic reads_ring_row_q, has_ring_row_q;

  wire [95:0] stream_row = {number_q, offset_q};
  // A report has no address, and keeps the source's total there.
  wire [63:0] address = (SOURCE_CUTS && !is_write_q) ? dropped : next_address;
  wire [95:0] ring_row =
      96'({length_q, is_write_q, has_header_q, tells_end_q, tells_stop_q, address});

  assign message_dropped = (SOURCE_CUTS && !message_is_write) ? message_address : '0;

  fpgacm_ram #(
      .WIDTH(96),
      .DEPTH(2 << INDEX_BITS)
  ) messages (
      .clk,
      .write(is_message_q || writes_q),
      .write_address({next_index[INDEX_BITS-1:0], writes_q}),
      .write_data(writes_q ? ring_row : stream_row),
      .read(1'b1),
      .read_address({read_index, reads_ring_row_q}),
      .read_data(row)
  );

  always_ff @(posedge clk) begin
    reads_ring_row_q <= !reads_ring_row_q && !clear;
    has_ring_row_q <= reads_ring_row_q;
    if (reads_ring_row_q) begin
      message_number <= row[95:64];
      message_offset <= row[63:0];
    end
    if (has_ring_row_q) begin
      message_length <= row[68+:SIZE_BITS];
      message_is_write <= row[67];
      message_has_header <= row[66];
      message_has_ended <= row[65];
      message_saw_stop <= row[64];
      message_address <= row[63:0];
    end
  end
endmodule
