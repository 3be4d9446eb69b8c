// The sender's side of the source's FIFO. It passes each segment on: as it is in a stream of bytes,
// and as fragments in one of frames. No fragment crosses a chunk's end, and one that fits a chunk
// is never split.
module fpgacm_fragmenter #(
    parameter int WIDTH       = 64,
    parameter bit FRAMES      = 0,
    parameter int LENGTH_BITS = 15,  // Enough for a chunk's size too.
    parameter int DROP_BITS   = 32
) (
    input  wire logic                   clk,
    input  wire logic                   runs,
    input  wire logic                   flush_phase,  // Each change ends a chunk that waits.
    input  wire logic [LENGTH_BITS-1:0] chunk_room,

    input  wire logic                   has_segment,
    output logic                        reads_segment,
    // These hold from two cycles after that.
    input  wire logic [LENGTH_BITS-1:0] length,
    input  wire logic                   is_last,
    input  wire logic [DROP_BITS-1:0]   dropped,
    input  wire logic [15:0]            channel,
    input  wire logic [63:0]            tag,

    output logic                        reads_word,
    input  wire logic [WIDTH-1:0]       word,  // From the cycle after.

    output logic      [WIDTH-1:0]       m_tdata,
    output logic      [WIDTH/8-1:0]     m_tkeep,
    output logic                        m_tlast,
    output logic                        m_cut,
    output logic      [DROP_BITS-1:0]   m_skip,
    output logic                        m_tvalid,
    input  wire logic                   m_tready
);
  localparam int LANES = WIDTH / 8;
  localparam int LANE_BITS = $clog2(LANES);
  localparam int LEAST_SHIFT = fpgacm_wire_pkg::FRAGMENT_LEAST_ALIGN_SHIFT;
  localparam int ALIGN_SHIFT = (FRAMES && (LANE_BITS < LEAST_SHIFT)) ? LEAST_SHIFT : LANE_BITS;
  localparam int ALIGN = 1 << ALIGN_SHIFT;
  localparam int FIELD_BYTES = fpgacm_wire_pkg::FRAGMENT_HEADER_SIZE;
  localparam int HEADER_BYTES = (ALIGN > FIELD_BYTES) ? ALIGN : FIELD_BYTES;
  localparam int HEADER_BEATS = HEADER_BYTES / LANES;
  localparam int BEAT_BITS = fpgacm_pkg::bits_for(HEADER_BEATS);

  typedef enum logic [3:0] {
    AWAIT,
    FETCH,
    LOAD,
    MEASURE,
    PLACE,
    CUT,      // Ahead of a segment.
    FLUSH,    // With none in hand.
    HEADER,
    DATA,
    FINISH
  } step_e;

  // All three stages move together: the steps, the RAM, and the output's registers.
  wire advances = !m_tvalid || m_tready;

  step_e step_q, step_d;
  logic [LENGTH_BITS-1:0] left_q;    // Of the segment.
  logic [LENGTH_BITS-1:0] padded_q;  // The same, padded.
  logic [LENGTH_BITS-1:0] length_q;  // Of the fragment.
  logic [LENGTH_BITS-1:0] unsent_q;  // The same, padded, and less what has gone.
  logic [LENGTH_BITS:0] space_q;     // For data, behind one more header. It may be negative.
  logic [BEAT_BITS-1:0] beat_q;
  logic [31:0] number_q, dropped_q, offset_q;
  logic is_split_q, chunk_is_empty_q, must_skip_q, must_flush_q, flush_phase_q;

  wire fits = !FRAMES || (!space_q[LENGTH_BITS] && (space_q[LENGTH_BITS-1:0] >= padded_q));
  wire must_cut = FRAMES ? (!fits && !chunk_is_empty_q) : must_skip_q;
  wire ends_header = beat_q == BEAT_BITS'(HEADER_BEATS - 1);
  wire ends_data = unsent_q == LENGTH_BITS'(LANES);
  wire ends_frame = is_last && !is_split_q;
  // Only on a bus of less than 64 bits can a whole beat be padding.
  wire [LENGTH_BITS-1:0] padding = (-length_q) & LENGTH_BITS'(ALIGN - 1);
  wire is_padding = (ALIGN > LANES) && (unsent_q <= padding);

  always_comb begin
    step_d = step_q;
    case (step_q)
      AWAIT: begin
        if (has_segment) step_d = FETCH;
        else if (must_flush_q) step_d = FLUSH;
      end
      FETCH: step_d = LOAD;
      LOAD: step_d = MEASURE;
      MEASURE: step_d = PLACE;
      PLACE: begin
        if (must_cut) step_d = CUT;
        else if (FRAMES) step_d = HEADER;
        else if (padded_q != 0) step_d = DATA;
        else step_d = FINISH;
      end
      CUT: step_d = PLACE;
      FLUSH: step_d = AWAIT;
      HEADER: begin
        if (ends_header && (unsent_q != 0)) step_d = DATA;
        else if (ends_header) step_d = FINISH;
      end
      DATA: if (ends_data) step_d = FINISH;
      FINISH: begin
        if (is_split_q) step_d = MEASURE;
        else if (has_segment) step_d = FETCH;
        else step_d = AWAIT;
      end
      default: step_d = AWAIT;
    endcase
  end

  wire cuts = (step_q == CUT) || (step_q == FLUSH);

  assign reads_segment = runs && advances && (step_d == FETCH);
  assign reads_word = runs && advances && (step_q == DATA) && !is_padding;

  always_ff @(posedge clk) begin
    if (advances) begin
      step_q <= step_d;
      beat_q <= (step_q == HEADER) ? beat_q + 1'b1 : '0;
      case (step_q)
        LOAD: begin
          left_q <= length;
          must_skip_q <= dropped != 0;
          number_q <= number_q + 32'(dropped);
          dropped_q <= dropped_q + 32'(dropped);
        end
        MEASURE: begin
          padded_q <= (left_q + LENGTH_BITS'(ALIGN - 1)) & ~LENGTH_BITS'(ALIGN - 1);
          if (must_skip_q) offset_q <= '0;  // The source has given up any frame that it had begun.
        end
        PLACE: begin
          is_split_q <= !fits;
          length_q <= fits ? left_q : space_q[LENGTH_BITS-1:0];
          unsent_q <= fits ? padded_q : space_q[LENGTH_BITS-1:0];
        end
        HEADER: begin
          if (ends_header) space_q <= space_q - {1'b0, unsent_q} - (LENGTH_BITS + 1)'(HEADER_BYTES);
        end
        DATA: unsent_q <= unsent_q - LENGTH_BITS'(LANES);
        FINISH: begin
          left_q <= left_q - length_q;
          must_skip_q <= 1'b0;
          chunk_is_empty_q <= 1'b0;
          offset_q <= ends_frame ? '0 : offset_q + 32'(length_q);
          if (ends_frame) number_q <= number_q + 1'b1;
        end
        default: ;
      endcase
      if (cuts) chunk_is_empty_q <= 1'b1;
      if (cuts) must_skip_q <= 1'b0;
    end
    if ((advances && cuts) || !runs) space_q <= {1'b0, chunk_room - LENGTH_BITS'(HEADER_BYTES)};

    flush_phase_q <= flush_phase;
    must_flush_q <= !chunk_is_empty_q && !cuts && (must_flush_q || (flush_phase != flush_phase_q));

    if (!runs) begin
      step_q <= AWAIT;
      number_q <= '0;
      dropped_q <= '0;
      offset_q <= '0;
      chunk_is_empty_q <= 1'b1;
      must_flush_q <= 1'b0;
    end
  end

  // The header, with its first byte in the lowest lane.

  logic [8*FIELD_BYTES-1:0] fields;
  logic [8*HEADER_BYTES-1:0] header;

  assign fields = {
    fpgacm_wire_pkg::FRAGMENT_MAGIC,
    channel,
    ends_frame,
    7'd0,
    8'(ALIGN_SHIFT),
    16'd0,
    tag,
    number_q,
    dropped_q,
    offset_q,
    32'(length_q)
  };

  always_comb begin
    header = '0;
    for (int i = 0; i < FIELD_BYTES; i++) header[8*i+:8] = fields[8*(FIELD_BYTES-1-i)+:8];
  end

  // While the RAM is read, what the step asked for waits here.

  logic is_due_q, is_header_q, is_word_q, is_cut_q, is_skip_q, is_end_q;
  logic [BEAT_BITS-1:0] header_beat_q;

  wire [LENGTH_BITS-1:0] last_lane = (length_q - 1'b1) & LENGTH_BITS'(LANES - 1);

  always_ff @(posedge clk) begin
    if (advances) begin
      is_due_q <= cuts || (step_q == HEADER) || (step_q == DATA);
      is_header_q <= FRAMES && (step_q == HEADER);
      is_word_q <= (step_q == DATA) && !is_padding;
      is_cut_q <= cuts;
      is_skip_q <= !FRAMES && (step_q == CUT);
      is_end_q <= !FRAMES && (step_q == DATA) && ends_data && is_last;
      header_beat_q <= beat_q;

      m_tvalid <= is_due_q;
      if (is_header_q) m_tdata <= header[WIDTH*header_beat_q+:WIDTH];
      else m_tdata <= (is_word_q || (ALIGN == LANES)) ? word : '0;
      for (int lane = 0; lane < LANES; lane++) begin
        m_tkeep[lane] <= !is_end_q || (lane == 0) || (LENGTH_BITS'(lane) <= last_lane);
      end
      m_tlast <= is_end_q;
      m_cut <= is_cut_q;
      m_skip <= is_skip_q ? dropped : '0;
    end
    if (!runs) is_due_q <= 1'b0;
    if (!runs) m_tvalid <= 1'b0;
  end
endmodule
