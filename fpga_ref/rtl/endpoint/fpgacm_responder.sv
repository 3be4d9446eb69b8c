// The receiving half of the stream's queue pair. It passes ACKs and credits to the sender, and
// answers requests as RC must. The board offers no memory, so only an empty WRITE can succeed.
module fpgacm_responder (
    input  logic        clk,
    input  logic        rst,
    input  logic        is_open,  // While it is low, the next connection's values are taken.
    input  logic        connected,
    input  logic        is_uc,
    input  logic [23:0] rq_psn,

    // A packet, which holds from packet_valid until packet_ready.
    input  logic        packet_valid,
    output logic        packet_ready,
    input  logic        is_from_peer,  // And to our QPN. It follows the packet by a cycle at most.
    input  logic [7:0]  opcode,
    input  logic [23:0] psn,
    input  logic [12:0] body_size,
    input  logic        names_no_bytes,

    // Each for a cycle, while the packet still holds.
    output logic        was_heard,
    output logic        was_stray,
    output logic        is_ack,
    output logic        is_credit,
    output logic        is_probe,

    output logic        answer_valid,
    input  logic        answer_ready,
    output logic [7:0]  syndrome,
    output logic [23:0] answer_psn,
    output logic [23:0] messages,
    output logic        has_failed
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  localparam logic [1:0] AWAIT = 0, JUDGE = 1, ANSWER = 2, FINISH = 3;

  logic [1:0] step;
  logic [23:0] expected, lead;
  logic has_asked, is_takeable, needs_memory, is_response, is_of_our_service;

  wire [7:0] operation = opcode & 8'h1f;
  wire [7:0] service = is_uc ? `WIRE(OPCODE_SERVICE_UC) : `WIRE(OPCODE_SERVICE_RC);
  wire has_immediate = operation == `WIRE(OPCODE_OPERATION_SEND_ONLY_IMMEDIATE) && body_size >= 13'(`WIRE(IMMDT_SIZE));
  wire is_empty_send = operation == `WIRE(OPCODE_OPERATION_SEND_ONLY) && body_size == 0;

  // The host's last connection had the same QPN, and its packets must not stand for the RTU.
  wire may_be_of_this_connection = connected || messages != 0 || (lead == 0 && !is_response);

  assign answer_valid = step == ANSWER;
  assign packet_ready = step == FINISH;

  task automatic answer(input logic [7:0] code, input logic [23:0] about);
    {syndrome, answer_psn, step} <= {code, about, ANSWER};
  endtask

  task automatic judge_request;
    if (lead[23]) begin
      answer(`WIRE(AETH_SYNDROME_ACK), expected - 1'b1);  // It is a repeat, so our ACK was lost.
    end else if (lead != 0) begin
      if (!has_asked) answer(`WIRE(AETH_SYNDROME_SEQUENCE_ERROR), expected);
      has_asked <= 1'b1;
    end else if (is_takeable) begin
      answer(`WIRE(AETH_SYNDROME_ACK), expected);
      {expected, messages, has_asked, is_credit} <= {expected + 1'b1, messages + 1'b1, 1'b0, has_immediate};
      is_probe <= is_empty_send;
    end else begin
      answer(needs_memory ? `WIRE(AETH_SYNDROME_ACCESS_ERROR) : `WIRE(AETH_SYNDROME_INVALID_REQUEST), expected);
    end
  endtask

  always_ff @(posedge clk) begin
    lead <= psn - expected;
    is_of_our_service <= (opcode & 8'he0) == service;
    is_takeable <= operation == `WIRE(OPCODE_OPERATION_SEND_ONLY) || has_immediate ||
        (operation == `WIRE(OPCODE_OPERATION_WRITE_ONLY) && body_size == 13'(`WIRE(RETH_SIZE)) && names_no_bytes);
    needs_memory <= operation >= `WIRE(OPCODE_OPERATION_WRITE_FIRST) && operation <= `WIRE(OPCODE_OPERATION_READ_REQUEST);
    is_response <= operation >= `WIRE(OPCODE_OPERATION_READ_RESPONSE_FIRST) &&
        operation <= `WIRE(OPCODE_OPERATION_ATOMIC_ACKNOWLEDGE);

    {was_heard, was_stray, is_ack, is_credit, is_probe} <= '0;
    case (step)
      AWAIT: if (packet_valid) step <= JUDGE;
      JUDGE: begin
        step <= FINISH;
        if (!is_open || has_failed || !is_from_peer || !is_of_our_service || !may_be_of_this_connection) begin
          was_stray <= 1'b1;
        end else begin
          was_heard <= 1'b1;
          is_ack <= opcode == `WIRE(OPCODE_OPERATION_ACKNOWLEDGE) && body_size == 13'(`WIRE(AETH_SIZE));
          if (!is_uc && !is_response) judge_request;
          if (is_uc) {is_credit, is_probe} <= {has_immediate, is_empty_send};
        end
      end
      ANSWER: if (answer_ready) {step, has_failed} <= {FINISH, syndrome > `WIRE(AETH_SYNDROME_SEQUENCE_ERROR)};
      default: step <= AWAIT;
    endcase
    if (!is_open && step != ANSWER) {expected, messages, has_asked, has_failed} <= {rq_psn, 26'b0};
    if (rst) {step, was_heard, was_stray, is_ack, is_credit, is_probe} <= {AWAIT, 5'b0};
  end

  `undef WIRE
endmodule
