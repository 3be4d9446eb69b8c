// The receiving half of the stream's queue pair. It passes ACKs and credits to the sender, and
// answers requests as RC must. The board offers no memory, so only an empty WRITE can succeed.
module fpgacm_responder (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        is_open,  // While it is low, the next connection's PSN is taken.
    input  wire logic        connected,
    input  wire logic        is_uc,
    input  wire logic [23:0] rq_psn,

    // A packet, which holds from packet_valid until packet_ready.
    input  wire logic        packet_valid,
    output logic             packet_ready,
    input  wire logic        is_from_peer,  // And to our QPN. It may be a cycle late.
    input  wire logic [7:0]  opcode,
    input  wire logic [23:0] psn,
    input  wire logic [12:0] body_size,
    input  wire logic        names_no_bytes,

    // Each for a cycle, while the packet still holds.
    output logic             was_heard,
    output logic             was_stray,
    output logic             is_ack,
    output logic             is_credit,
    output logic             is_probe,

    output logic             answer_valid,
    input  wire logic        answer_ready,
    output logic      [7:0]  syndrome,
    output logic      [23:0] answer_psn,
    output logic      [23:0] messages,
    output logic             has_failed
);
  localparam logic [7:0] ACK = fpgacm_wire_pkg::AETH_SYNDROME_ACK;
  localparam logic [7:0] NAK_SEQUENCE = fpgacm_wire_pkg::AETH_SYNDROME_SEQUENCE_ERROR;
  localparam logic [7:0] NAK_ACCESS = fpgacm_wire_pkg::AETH_SYNDROME_ACCESS_ERROR;
  localparam logic [7:0] NAK_INVALID = fpgacm_wire_pkg::AETH_SYNDROME_INVALID_REQUEST;

  typedef enum logic [1:0] {
    AWAIT,
    JUDGE,
    ANSWER,
    FINISH
  } step_e;

  // What the packet is.

  logic [23:0] expected_q, lead_q;
  logic is_of_our_service_q, is_takeable_q, needs_memory_q, is_response_q;

  wire [7:0] operation = opcode & 8'h1f;
  wire [7:0] service =
      is_uc ? fpgacm_wire_pkg::OPCODE_SERVICE_UC : fpgacm_wire_pkg::OPCODE_SERVICE_RC;
  wire is_send = operation == fpgacm_wire_pkg::OPCODE_OPERATION_SEND_ONLY;
  wire has_immediate = (operation == fpgacm_wire_pkg::OPCODE_OPERATION_SEND_ONLY_IMMEDIATE) &&
      (body_size >= 13'(fpgacm_wire_pkg::IMMDT_SIZE));
  wire is_empty_write = (operation == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_ONLY) &&
      (body_size == 13'(fpgacm_wire_pkg::RETH_SIZE)) && names_no_bytes;
  wire is_acknowledge = (opcode == fpgacm_wire_pkg::OPCODE_OPERATION_ACKNOWLEDGE) &&
      (body_size == 13'(fpgacm_wire_pkg::AETH_SIZE));

  always_ff @(posedge clk) begin
    lead_q <= psn - expected_q;
    is_of_our_service_q <= (opcode & 8'he0) == service;
    is_takeable_q <= is_send || has_immediate || is_empty_write;
    needs_memory_q <= (operation >= fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_FIRST) &&
        (operation <= fpgacm_wire_pkg::OPCODE_OPERATION_READ_REQUEST);
    is_response_q <= (operation >= fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_FIRST) &&
        (operation <= fpgacm_wire_pkg::OPCODE_OPERATION_ATOMIC_ACKNOWLEDGE);
  end

  // What becomes of it.

  step_e step_q, step_d;
  logic [7:0] syndrome_d;
  logic has_asked_q;  // For the expected packet, by a NAK.

  // The host's last connection had the same QPN, and its packets must not stand for the RTU.
  wire may_be_of_this_connection =
      connected || (messages != 0) || ((lead_q == 0) && !is_response_q);
  wire is_ours =
      is_open && !has_failed && is_from_peer && is_of_our_service_q && may_be_of_this_connection;
  wire hears = (step_q == JUDGE) && is_ours;
  wire is_reliable_request = hears && !is_uc && !is_response_q;
  wire is_repeat = lead_q[23];  // So our ACK was lost.
  wire follows_gap = !is_repeat && (lead_q != 0);
  wire takes = is_reliable_request && (lead_q == 0) && is_takeable_q;
  wire delivers = takes || (hears && is_uc);

  assign answer_valid = step_q == ANSWER;
  assign packet_ready = step_q == FINISH;

  always @* begin
    if (follows_gap) syndrome_d = NAK_SEQUENCE;
    else if (is_repeat || is_takeable_q) syndrome_d = ACK;
    else if (needs_memory_q) syndrome_d = NAK_ACCESS;
    else syndrome_d = NAK_INVALID;

    step_d = step_q;
    case (step_q)
      AWAIT: if (packet_valid) step_d = JUDGE;
      JUDGE: begin
        if (is_reliable_request && !(follows_gap && has_asked_q)) step_d = ANSWER;
        else step_d = FINISH;
      end
      ANSWER: if (answer_ready) step_d = FINISH;
      FINISH: step_d = AWAIT;
      default: step_d = AWAIT;
    endcase
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    if (step_q == JUDGE) syndrome <= syndrome_d;
    if (step_q == JUDGE) answer_psn <= expected_q - 24'(is_repeat);
    if (is_reliable_request && follows_gap) has_asked_q <= 1'b1;
    if (takes) begin
      expected_q <= expected_q + 1'b1;
      messages <= messages + 1'b1;
      has_asked_q <= 1'b0;
    end
    if (answer_valid && answer_ready) has_failed <= syndrome > NAK_SEQUENCE;
    if (!is_open && !answer_valid) begin
      expected_q <= rq_psn;
      messages <= '0;
      has_asked_q <= 1'b0;
      has_failed <= 1'b0;
    end

    was_heard <= hears && !rst;
    was_stray <= (step_q == JUDGE) && !is_ours && !rst;
    is_ack <= hears && is_acknowledge && !rst;
    is_credit <= delivers && has_immediate && !rst;
    is_probe <= delivers && is_send && (body_size == 0) && !rst;
    if (rst) step_q <= AWAIT;
  end
endmodule
