// The queue pair of a connection to the registers: RegisterQp, of fpga_ref/control. A request
// reaches the bus only if it has the expected PSN, which then moves on. So each takes effect once.
module fpgacm_register_qp #(
    parameter int BYTES = 4096
) (
    input  wire logic        clk,
    input  wire logic        rst,

    // The connection. Once is_open has fallen, the rest must hold until is_idle.
    input  wire logic        is_open,
    output logic             is_idle,
    input  wire logic [23:0] rq_psn,
    input  wire logic [31:0] own_rkey,
    input  wire logic [3:0]  mtu,
    input  wire logic        may_read,

    // fpgacm_request_queue's.
    input  wire logic        was_lost,
    input  wire logic        is_empty,
    input  wire logic        request_valid,
    output logic             request_ready,
    input  wire logic [4:0]  operation,
    input  wire logic        has_reth,
    input  wire logic        has_pad,
    input  wire logic        wants_ack,
    input  wire logic [23:0] psn,
    input  wire logic [63:0] address,
    input  wire logic [31:0] rkey,
    input  wire logic [31:0] length,
    input  wire logic [10:0] payload_words,
    input  wire logic        word_valid,

    // fpgacm_axil_master's.
    output logic             bus_valid,
    output logic             bus_writes,
    output logic [31:0]      bus_address,
    input  wire logic        bus_done,
    input  wire logic        bus_failed,
    input  wire logic [31:0] bus_word,  // Its first byte is at the top.

    output logic [7:0]       reply_opcode,
    output logic [23:0]      reply_psn,
    output logic [12:0]      reply_size,
    output logic [7:0]       m_tdata,
    output logic             m_tlast,
    output logic             m_tvalid,
    input  wire logic        m_tready,

    output logic             was_heard,   // For a cycle, as is the next.
    output logic             had_error,
    output logic             has_failed,  // It takes no new request, and repeats its NAK.
    output logic [63:0]      fault_address
);
  localparam int BITS = (BYTES < 8192) ? 11 : $clog2((BYTES / 4) + 1);  // Of a count of words.
  localparam int KEPT = fpgacm_pkg::READ_SHIFT - 2;  // Of an index into a READ's words.
  localparam int PACKET = KEPT - 6;  // Of one into its responses, at the least MTU.

  typedef enum logic [3:0] {
    AWAIT,
    SETTLE,
    CHECK,
    JUDGE,
    NEXT_WORD,
    ACCESS,
    FAIL,
    ADVANCE,
    START_REPLY,
    REPLY,
    FINISH
  } step_t;

  typedef enum logic [1:0] {
    ACK,
    NAK,
    RESPONSES
  } reply_t;

  step_t step_q, step_d;
  reply_t reply_q, reply_d;
  logic [7:0] syndrome_q, syndrome_d, failure_q;
  logic [23:0] expected_q, newest_q, messages_q;
  logic [BITS-1:0] address_q, left_q;  // In words: of the next access, and of its message.
  logic [10:0] index_q, count_q;  // The packet's words: done, and in all.
  logic [63:0] fault_address_q;
  logic has_begun_q, has_failed_q, has_request_q, was_heard_q, had_error_q;
  logic is_read, is_keepable, is_forbidden, is_sound, replies_are_idle;

  fpgacm_request_rules #(
      .BYTES(BYTES),
      .BITS(BITS)
  ) rules (
      .clk,
      .own_rkey,
      .mtu,
      .may_read,
      .left(left_q),
      .operation,
      .has_reth,
      .has_pad,
      .address,
      .rkey,
      .length,
      .payload_words,
      .is_read,
      .is_keepable,
      .is_forbidden,
      .is_sound
  );

  // Where the request stands in the sequence, by the step JUDGE.

  logic [23:0] lead_q;
  logic [22:0] refused_lead_q;  // Of the packet that drew a NAK, if has_asked_q.
  logic has_asked_q, has_lost_q, is_expected_q, is_new_gap_q;

  wire is_old = lead_q[23];
  wire takes = is_expected_q && !has_failed_q;

  always_ff @(posedge clk) begin
    lead_q <= psn - expected_q;
    is_expected_q <= lead_q == 0;
    // One NAK for a gap, and another only if the peer has gone back and left the same gap again.
    is_new_gap_q <= !has_asked_q || (lead_q[22:0] <= refused_lead_q);
  end

  // The last READ. A peer has one outstanding at most, so nobody waits for an older one's answer.

  logic [23:0] read_psn_q, read_lead_q;
  logic [KEPT:0] read_words_q;
  logic [KEPT+1:0] repeat_end_q;
  logic [KEPT-1:0] offset;
  logic [PACKET-1:0] more_packets_q, advanced_q;  // Its responses behind the first.
  logic has_read_q, is_in_read_q, is_repeat_q;

  wire [KEPT:0] asked_words = length[2+:KEPT+1];
  wire [PACKET-1:0] last_at_least_mtu = PACKET'((read_words_q - 1'b1) >> 6);
  wire [3:0] mtu_shift = mtu - 1'b1;  // From the least, which is 64 words.

  assign offset = {read_lead_q[PACKET-1:0], 6'b0} << mtu_shift;

  always_ff @(posedge clk) begin
    more_packets_q <= (read_words_q == 0) ? '0 : (last_at_least_mtu >> mtu_shift);
    read_lead_q <= psn - read_psn_q;
    is_in_read_q <= (read_lead_q[23:PACKET] == 0) && (read_lead_q[PACKET-1:0] <= more_packets_q);
    repeat_end_q <= (KEPT + 2)'(offset) + (KEPT + 2)'(asked_words);
    is_repeat_q <= has_read_q && is_in_read_q && is_keepable &&
        (repeat_end_q <= (KEPT + 2)'(read_words_q));
  end

  // A host sends a table faster than we take it. If the last packets of its burst find no room,
  // none shows the gap, and it would wait for its timeout. So a NAK goes once nothing has come for
  // 4,608 cycles, which is more than the receiver needs for the longest frame.

  logic [12:0] quiet_q;

  wire tells_of_loss = quiet_q[12] && quiet_q[9];

  always_ff @(posedge clk) begin
    quiet_q <= (is_empty && has_lost_q && !was_lost && !has_failed_q) ? (quiet_q + 1'b1) : '0;
  end

  // The steps.

  wire has_advanced = !is_read || (advanced_q == more_packets_q);

  always @* begin
    step_d = step_q;
    reply_d = reply_q;
    syndrome_d = syndrome_q;
    case (step_q)
      AWAIT: begin
        reply_d = NAK;
        syndrome_d = fpgacm_wire_pkg::AETH_SYNDROME_SEQUENCE_ERROR;
        if (request_valid) step_d = SETTLE;
        else if (tells_of_loss) step_d = START_REPLY;
      end
      SETTLE: step_d = CHECK;
      CHECK: step_d = JUDGE;
      JUDGE: begin
        step_d = FINISH;
        if (is_old && is_read) begin
          reply_d = RESPONSES;
          syndrome_d = fpgacm_wire_pkg::AETH_SYNDROME_ACK;
          if (is_repeat_q) step_d = START_REPLY;
        end else if (has_failed_q) begin
          syndrome_d = failure_q;
          step_d = START_REPLY;
        end else if (is_old) begin
          // Its ACK was lost; or, if we have taken nothing yet, it is of an earlier connection.
          reply_d = ACK;
          syndrome_d = fpgacm_wire_pkg::AETH_SYNDROME_ACK;
          if (has_begun_q) step_d = START_REPLY;
        end else if (!is_expected_q) begin
          if (is_new_gap_q) step_d = START_REPLY;
        end else if (is_sound) begin
          step_d = NEXT_WORD;
        end else begin
          syndrome_d = is_forbidden ? fpgacm_wire_pkg::AETH_SYNDROME_ACCESS_ERROR :
                                      fpgacm_wire_pkg::AETH_SYNDROME_INVALID_REQUEST;
          step_d = FAIL;
        end
      end
      NEXT_WORD: begin
        syndrome_d = fpgacm_wire_pkg::AETH_SYNDROME_OPERATION_ERROR;
        if (index_q == count_q) step_d = ADVANCE;
        else step_d = ACCESS;
      end
      ACCESS: begin
        if (bus_done && bus_failed) step_d = FAIL;
        else if (bus_done) step_d = NEXT_WORD;
      end
      FAIL: step_d = START_REPLY;
      ADVANCE: begin
        syndrome_d = fpgacm_wire_pkg::AETH_SYNDROME_ACK;
        if (is_read) reply_d = RESPONSES;
        else reply_d = ACK;
        if (has_advanced && (wants_ack || (left_q == 0))) step_d = START_REPLY;
        else if (has_advanced) step_d = FINISH;
      end
      START_REPLY: step_d = REPLY;
      REPLY: if (replies_are_idle) step_d = FINISH;
      FINISH: step_d = AWAIT;
      default: ;
    endcase
  end

  wire starts_reply = step_q == START_REPLY;
  wire is_response = reply_q == RESPONSES;
  wire [23:0] first_psn = is_response ? psn : (reply_q == ACK) ? newest_q : expected_q;
  wire asks = starts_reply && (syndrome_q == fpgacm_wire_pkg::AETH_SYNDROME_SEQUENCE_ERROR);
  // It failed as the first of its message, and address_q never took its address.
  wire names_fault = has_reth && (left_q == 0);

  assign is_idle = (step_q == AWAIT) && replies_are_idle;
  assign request_ready = (step_q == FINISH) && has_request_q;
  assign bus_valid = (step_q == ACCESS) && (is_read || word_valid);
  assign bus_writes = !is_read;
  assign bus_address = 32'({address_q, 2'b0});
  assign was_heard = was_heard_q;
  assign had_error = had_error_q;
  assign has_failed = has_failed_q;
  assign fault_address = fault_address_q;

  always_ff @(posedge clk) begin
    step_q <= step_d;
    reply_q <= reply_d;
    if (replies_are_idle) syndrome_q <= syndrome_d;  // A reply may outlast its connection.
    was_heard_q <= (step_q == JUDGE) && (has_begun_q || is_expected_q);
    had_error_q <= step_q == FAIL;
    has_lost_q <= was_lost || (has_lost_q && !asks);
    if (step_q == AWAIT) has_request_q <= request_valid;
    if (asks) begin
      has_asked_q <= 1'b1;
      refused_lead_q <= has_request_q ? lead_q[22:0] : 23'd1;
    end

    if ((step_q == JUDGE) && takes) begin
      has_begun_q <= 1'b1;
      has_asked_q <= 1'b0;
      index_q <= '0;
      count_q <= is_read ? 11'(asked_words) : payload_words;
      advanced_q <= '0;
      if (is_sound && has_reth) begin
        address_q <= address[2+:BITS];
        left_q <= length[2+:BITS];
      end
      if (is_sound && is_read) begin
        has_read_q <= 1'b0;
        read_psn_q <= psn;
        read_words_q <= asked_words;
      end
    end
    if ((step_q == ACCESS) && bus_done && !bus_failed) begin
      index_q <= index_q + 1'b1;
      address_q <= address_q + 1'b1;
      left_q <= left_q - 1'b1;
    end
    if (step_q == ADVANCE) begin
      expected_q <= expected_q + 1'b1;
      newest_q <= expected_q;
      advanced_q <= advanced_q + 1'b1;
      if (is_read) has_read_q <= 1'b1;
      if (has_advanced && (left_q == 0)) messages_q <= messages_q + 1'b1;
    end
    if (step_q == FAIL) begin
      has_failed_q <= 1'b1;
      failure_q <= syndrome_q;
      fault_address_q <= names_fault ? address : 64'(bus_address);
    end

    if (rst || !is_open) begin
      step_q <= AWAIT;
      expected_q <= rq_psn;
      address_q <= '0;
      left_q <= '0;
      has_begun_q <= 1'b0;
      has_failed_q <= 1'b0;
      has_asked_q <= 1'b0;
      has_lost_q <= 1'b0;
      has_read_q <= 1'b0;
      was_heard_q <= 1'b0;
    end
    if (!is_open && is_idle) messages_q <= '0;
    if (rst) begin
      had_error_q <= 1'b0;
      fault_address_q <= '0;
    end
  end

  wire keeps = bus_done && is_read;

  fpgacm_register_replies replies (
      .clk,
      .rst,
      .mtu,
      .keeps,
      .keep_index(index_q[KEPT-1:0]),
      .keep_word(bus_word),
      .starts(starts_reply),
      .is_idle(replies_are_idle),
      .first_psn,
      .is_response,
      .first_index(offset),
      .words(asked_words),
      .syndrome(syndrome_q),
      .messages(messages_q),
      .opcode(reply_opcode),
      .psn(reply_psn),
      .size(reply_size),
      .m_tdata,
      .m_tlast,
      .m_tvalid,
      .m_tready
  );
endmodule
