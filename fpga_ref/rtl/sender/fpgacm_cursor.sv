// Walks through the messages a packet at a time, and offers each to the framer. To go back, it
// starts again at the oldest message, and passes over the packets that are acknowledged.
module fpgacm_cursor #(
    parameter int WIDTH      = 64,
    parameter int WORD_BITS  = 13,
    parameter int SIZE_BITS  = 15,
    parameter int BEATS_BITS = 10,
    parameter int INDEX_BITS = 5,
    parameter int PSN_BITS   = 10   // Enough to tell which of two PSNs in flight is the later.
) (
    input  wire logic                 clk,
    input  wire logic                 clear,
    input  wire logic                 is_uc,
    input  wire logic [3:0]           mtu,
    input  wire logic                 may_send,

    input  wire logic [INDEX_BITS:0]  next_index,
    input  wire logic                 message_is_write,
    input  wire logic                 message_has_header,
    input  wire logic [SIZE_BITS-1:0] message_length,

    // Where it stands: the message, the packet, and that packet's data in the buffer.
    output logic [INDEX_BITS:0]       index,
    output logic [23:0]               psn,
    output logic [WORD_BITS:0]        word,
    output logic                      leaves_message,  // `psn` and `word` follow a cycle later.

    input  wire logic [PSN_BITS-1:0]  unacked_psn,
    input  wire logic                 must_go_back,
    input  wire logic                 oldest_is_moving,
    output logic                      goes_back,
    input  wire logic [INDEX_BITS:0]  oldest_index,
    input  wire logic [23:0]          oldest_psn,
    input  wire logic [WORD_BITS:0]   oldest_word,

    output logic                      packet_valid,
    input  wire logic                 packet_ready,
    input  wire logic                 header_is_in_use,  // So the message must hold, still.
    output logic                      has_packet,
    output logic [7:0]                opcode,
    output logic                      has_reth,
    output logic                      has_immediate,
    output logic                      has_header,
    output logic                      wants_ack,
    output logic [12:0]               payload_size,
    output logic [BEATS_BITS-1:0]     payload_beats
);
  localparam int LANES = WIDTH / 8;
  localparam int HEADER_BEATS = fpgacm_wire_pkg::CHUNK_HEADER_SIZE / LANES;

  typedef enum logic [3:0] {
    FETCH,
    AWAIT_MESSAGE,
    READ,
    LOAD,
    MEASURE,
    DESCRIBE,
    OFFER,
    SEND,
    STEP,
    LEAVE,
    AWAIT_OLDEST,
    GO_BACK
  } state_t;

  state_t state_q, state_d;
  logic [12:0] mtu_bytes_q;
  logic [BEATS_BITS-1:0] data_beats_q;
  logic [SIZE_BITS-1:0] left_q;
  logic exists_q, is_first_q, is_last_q, is_acked_q, loads_q, steps_q;
  logic [7:0] operation;

  wire [PSN_BITS-1:0] lead = psn[PSN_BITS-1:0] - unacked_psn;

  always @* begin
    state_d = state_q;
    case (state_q)
      FETCH: state_d = AWAIT_MESSAGE;
      AWAIT_MESSAGE: begin
        if (must_go_back) state_d = AWAIT_OLDEST;
        else if (exists_q) state_d = READ;
      end
      READ: state_d = LOAD;
      LOAD: state_d = MEASURE;
      MEASURE: state_d = DESCRIBE;
      DESCRIBE: state_d = OFFER;
      OFFER: begin
        if (must_go_back) state_d = AWAIT_OLDEST;
        else if (is_acked_q) state_d = STEP;
        else if (may_send) state_d = SEND;
      end
      SEND: if (packet_ready) state_d = STEP;
      STEP: begin
        if (!header_is_in_use && is_last_q) state_d = LEAVE;
        else if (!header_is_in_use) state_d = MEASURE;
      end
      LEAVE: state_d = FETCH;
      AWAIT_OLDEST: if (!oldest_is_moving) state_d = GO_BACK;
      GO_BACK: state_d = FETCH;
      default: state_d = FETCH;
    endcase
  end

  always @* begin
    if (!message_is_write) begin
      operation = fpgacm_wire_pkg::OPCODE_OPERATION_SEND_ONLY;
    end else if (is_first_q) begin
      operation = is_last_q ? fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_ONLY_IMMEDIATE :
          fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_FIRST;
    end else begin
      operation = is_last_q ? fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_LAST_IMMEDIATE :
          fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_MIDDLE;
    end
  end

  assign has_packet = (state_q == SEND) || (state_q == STEP);

  always_ff @(posedge clk) begin
    state_q <= state_d;
    packet_valid <= state_d == SEND;
    goes_back <= state_d == GO_BACK;
    leaves_message <= state_d == LEAVE;
    // A cycle behind STEP, for the counts that DESCRIBE does not need.
    steps_q <= (state_q == STEP) && !header_is_in_use;
    loads_q <= state_q == READ;
    if (clear) begin
      state_q <= FETCH;
      packet_valid <= 1'b0;
      goes_back <= 1'b0;
      leaves_message <= 1'b0;
      steps_q <= 1'b0;
    end
  end

  always_ff @(posedge clk) begin
    mtu_bytes_q <= (13'd128 << mtu) & ~13'd255;
    exists_q <= index != next_index;
    is_acked_q <= !is_uc && 1'(lead >> (PSN_BITS - 1));
    if (state_q == MEASURE) is_last_q <= left_q <= SIZE_BITS'(mtu_bytes_q);
    if (state_q == DESCRIBE) begin
      opcode <= operation |
          (is_uc ? fpgacm_wire_pkg::OPCODE_SERVICE_UC : fpgacm_wire_pkg::OPCODE_SERVICE_RC);
      has_reth <= message_is_write && is_first_q;
      has_immediate <= message_is_write && is_last_q;
      has_header <= message_has_header && is_first_q;
      wants_ack <= is_last_q && !is_uc;
      payload_size <= is_last_q ? 13'(left_q) : mtu_bytes_q;
      left_q <= left_q - SIZE_BITS'(mtu_bytes_q);
      is_first_q <= 1'b0;
    end
    payload_beats <= BEATS_BITS'((payload_size + 13'(LANES - 1)) >> $clog2(LANES));
    data_beats_q <= payload_beats - (has_header ? BEATS_BITS'(HEADER_BEATS) : '0);
    if (loads_q) begin
      left_q <= message_length;
      is_first_q <= 1'b1;
    end

    if (steps_q) begin
      psn  <= psn + 1'b1;
      word <= word + (WORD_BITS + 1)'(data_beats_q);
    end
    if (leaves_message) index <= index + 1'b1;
    if (goes_back || clear) begin
      index <= oldest_index;
      psn <= oldest_psn;
      word <= oldest_word;
    end
  end
endmodule
