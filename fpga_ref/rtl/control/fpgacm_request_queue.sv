// Keeps the requests for the registers until the bus has time for them. Every frame is copied as it
// comes in, and only `commit` makes a copy part of the queue. One that finds no room is lost.
module fpgacm_request_queue (
    input  wire logic        clk,
    input  wire logic        clear,

    // A frame from its BTH on. A word's first byte is at the top.
    input  wire logic [31:0] in_word,
    input  wire logic        in_first,
    input  wire logic        in_valid,
    input  wire logic        commit,      // For a cycle: the frame was sound, and from our peer.
    input  wire logic [10:0] body_words,  // With `commit`: from behind the BTH through the pad.
    output logic             was_lost,    // For a cycle.

    // The oldest request, which holds from request_valid until request_ready.
    output logic             is_empty,
    output logic             request_valid,
    input  wire logic        request_ready,
    output logic [4:0]       operation,
    output logic             has_reth,
    output logic             has_pad,
    output logic             wants_ack,
    output logic [23:0]      psn,
    output logic [63:0]      address,
    output logic [31:0]      rkey,
    output logic [31:0]      length,
    output logic [10:0]      payload_words,
    // Its payload, of which any part may be left.
    output logic [31:0]      word,
    output logic             word_valid,
    input  wire logic        word_ready
);
  localparam int INDEX = 11;  // 8 KiB hold a packet of any MTU, and most of the next.
  localparam logic [10:0] HEAD_WORDS = 2;  // A header of our own, and the BTH's last word.
  localparam logic [10:0] RETH_WORDS = 11'(fpgacm_wire_pkg::RETH_SIZE / 4);

  logic [INDEX:0] write_q, committed_q, read_q, next_q;

  // In. Our header takes the place of the BTH's second word, and stands for its first too.

  logic [7:0] in_opcode_q;
  logic [10:0] in_words_q;
  logic in_has_pad_q, in_has_reth_q, is_request_q, is_spoiled_q, commits_q, was_lost_q;

  wire is_full = write_q == {!read_q[INDEX], read_q[INDEX-1:0]};
  wire stores = in_valid && !in_first && !is_full;
  wire is_wanted = commit && is_request_q && (!in_has_reth_q || (body_words >= RETH_WORDS));
  wire [31:0] header = {in_word[31:18], in_opcode_q[4:0], in_has_reth_q, in_has_pad_q, in_words_q};

  assign was_lost = was_lost_q;

  always_ff @(posedge clk) begin
    is_request_q <= ((in_opcode_q & 8'he0) == fpgacm_wire_pkg::OPCODE_SERVICE_RC) &&
        ((in_opcode_q < fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_FIRST) ||
         (in_opcode_q > fpgacm_wire_pkg::OPCODE_OPERATION_ATOMIC_ACKNOWLEDGE));
    in_has_reth_q <= (in_opcode_q == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_FIRST) ||
        (in_opcode_q == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_ONLY) ||
        (in_opcode_q == fpgacm_wire_pkg::OPCODE_OPERATION_READ_REQUEST);
    in_words_q <= body_words + HEAD_WORDS;
    commits_q <= is_wanted && !is_spoiled_q;
    was_lost_q <= is_wanted && is_spoiled_q;

    if (stores) write_q <= write_q + 1'b1;
    if (commit || (in_valid && in_first)) write_q <= committed_q;
    if (commits_q) committed_q <= committed_q + 12'(in_words_q);
    if (in_valid && is_full) is_spoiled_q <= 1'b1;
    if (in_valid && in_first) begin
      in_opcode_q <= in_word[31:24];
      in_has_pad_q <= in_word[21:20] != 0;
      is_spoiled_q <= 1'b0;
    end
    if (clear) begin
      committed_q <= '0;
      is_spoiled_q <= 1'b1;
      commits_q <= 1'b0;
      was_lost_q <= 1'b0;
    end
  end

  logic [31:0] ram_word;

  fpgacm_ram #(
      .WIDTH(32),
      .DEPTH(1 << INDEX)
  ) ram (
      .clk,
      .write(stores || commits_q),
      .write_address(write_q[INDEX-1:0]),
      .write_data(commits_q ? header : in_word),
      .read(1'b1),
      .read_address(read_q[INDEX-1:0]),
      .read_data(ram_word)
  );

  // Out. Each step is named for the word that it awaits.

  typedef enum logic [2:0] {
    HEADER,
    PSN,
    ADDRESS_HIGH,
    ADDRESS_LOW,
    RKEY,
    LENGTH,
    PAYLOAD
  } step_t;

  step_t step_q, step_d;
  logic [1:0] fetched_q;  // The word at read_q has reached the RAM's output; and word_q.
  logic [31:0] word_q, rkey_q, length_q;
  logic [63:0] address_q;
  logic [23:0] psn_q;
  logic [10:0] words_q, payload_words_q;
  logic [4:0] operation_q;
  logic has_reth_q, has_pad_q, wants_ack_q;

  wire advances = word_valid && (!request_valid || word_ready);
  wire finishes = request_valid && request_ready;

  assign is_empty = (step_q == HEADER) && (read_q == committed_q);
  assign request_valid = step_q == PAYLOAD;
  assign operation = operation_q;
  assign has_reth = has_reth_q;
  assign has_pad = has_pad_q;
  assign wants_ack = wants_ack_q;
  assign psn = psn_q;
  assign address = address_q;
  assign rkey = rkey_q;
  assign length = length_q;
  assign payload_words = payload_words_q;
  assign word = word_q;
  assign word_valid = fetched_q[1];

  always @* begin
    step_d = step_q;
    case (step_q)
      HEADER: if (word_valid) step_d = PSN;
      PSN: begin
        if (word_valid && has_reth_q) step_d = ADDRESS_HIGH;
        else if (word_valid) step_d = PAYLOAD;
      end
      ADDRESS_HIGH: if (word_valid) step_d = ADDRESS_LOW;
      ADDRESS_LOW: if (word_valid) step_d = RKEY;
      RKEY: if (word_valid) step_d = LENGTH;
      LENGTH: if (word_valid) step_d = PAYLOAD;
      PAYLOAD: if (request_ready) step_d = HEADER;
      default: ;
    endcase
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    word_q <= ram_word;
    fetched_q <= (advances || finishes || is_empty) ? '0 : {fetched_q[0], 1'b1};
    if (advances) read_q <= read_q + 1'b1;
    if (finishes) read_q <= next_q;
    payload_words_q <= words_q - (has_reth_q ? (HEAD_WORDS + RETH_WORDS) : HEAD_WORDS);

    if (step_q == HEADER) begin
      operation_q <= word_q[17:13];
      has_reth_q <= word_q[12];
      has_pad_q <= word_q[11];
      words_q <= word_q[10:0];
      next_q <= read_q + 12'(word_q[10:0]);
    end
    if (step_q == PSN) begin
      wants_ack_q <= word_q[31];
      psn_q <= word_q[23:0];
    end
    if (step_q == ADDRESS_HIGH) address_q[63:32] <= word_q;
    if (step_q == ADDRESS_LOW) address_q[31:0] <= word_q;
    if (step_q == RKEY) rkey_q <= word_q;
    if (step_q == LENGTH) length_q <= word_q;

    if (clear) begin
      step_q <= HEADER;
      fetched_q <= '0;
      read_q <= '0;
    end
  end
endmodule
