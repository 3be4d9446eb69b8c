// Spells out what the registers' queue pair answers, from behind the BTH: an ACK or NAK, or a
// READ's responses. It keeps the last READ's words, so that a repeat of it needs no bus.
module fpgacm_register_replies (
    input  wire logic                              clk,
    input  wire logic                              rst,
    input  wire logic [3:0]                        mtu,

    input  wire logic                              keeps,
    input  wire logic [fpgacm_pkg::READ_SHIFT-3:0] keep_index,
    input  wire logic [31:0]                       keep_word,

    // `starts` is for a cycle, and only while it is idle.
    input  wire logic                              starts,
    output logic                                   is_idle,
    input  wire logic [23:0]                       first_psn,
    input  wire logic                              is_response,
    input  wire logic [fpgacm_pkg::READ_SHIFT-3:0] first_index,  // Where some packet began.
    input  wire logic [fpgacm_pkg::READ_SHIFT-2:0] words,
    input  wire logic [7:0]                        syndrome,  // These two hold until it is idle.
    input  wire logic [23:0]                       messages,

    // The first three hold for a packet.
    output logic [7:0]                             opcode,
    output logic [23:0]                            psn,
    output logic [12:0]                            size,
    output logic [7:0]                             m_tdata,
    output logic                                   m_tlast,
    output logic                                   m_tvalid,
    input  wire logic                              m_tready
);
  localparam int INDEX = fpgacm_pkg::READ_SHIFT - 2;

  typedef enum logic [2:0] {
    IDLE,
    MEASURE,
    PLAN,
    LOAD,
    SEND
  } step_t;

  step_t step_q, step_d;
  logic [INDEX-1:0] index_q;
  logic [INDEX:0] left_q;  // Of the READ's words, those that are not yet loaded.
  logic [INDEX:0] size_q, unsent_q;  // The packet's words, and those behind the one in word_q.
  logic [INDEX-7:0] packet_q;
  logic [23:0] first_psn_q, psn_q;
  logic [31:0] ram_word, kept_q, word_q;
  logic [7:0] opcode_q;
  logic [1:0] lane_q;
  logic is_response_q, is_last_q, ends_q;

  wire [10:0] mtu_words = 11'd32 << mtu;
  wire has_aeth = (packet_q == 0) || is_last_q;
  wire moves = m_tvalid && m_tready;
  wire loads_aeth = (step_q == LOAD) && has_aeth;
  wire loads_kept = ((step_q == LOAD) && !has_aeth) || (moves && (&lane_q) && !ends_q);

  fpgacm_ram #(
      .WIDTH(32),
      .DEPTH(1 << INDEX)
  ) kept (
      .clk,
      .write(keeps),
      .write_address(keep_index),
      .write_data(keep_word),
      .read(1'b1),
      .read_address(index_q),
      .read_data(ram_word)
  );

  assign is_idle = step_q == IDLE;
  assign opcode = opcode_q;
  assign psn = psn_q;
  assign size = 13'({size_q, 2'b0});
  assign m_tdata = word_q[{~lane_q, 3'b0}+:8];
  assign m_tlast = ends_q && (&lane_q);
  assign m_tvalid = step_q == SEND;

  always @* begin
    step_d = step_q;
    case (step_q)
      IDLE: if (starts) step_d = MEASURE;
      MEASURE: step_d = PLAN;
      PLAN: step_d = LOAD;
      LOAD: step_d = SEND;
      SEND: begin
        if (m_tready && m_tlast && is_last_q) step_d = IDLE;
        else if (m_tready && m_tlast) step_d = MEASURE;
      end
      default: ;
    endcase
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    kept_q <= ram_word;
    ends_q <= unsent_q == 0;
    if (step_q == IDLE) begin
      index_q <= first_index;
      left_q <= is_response ? words : '0;
      packet_q <= '0;
      first_psn_q <= first_psn;
      is_response_q <= is_response;
      lane_q <= '0;
    end
    if (step_q == MEASURE) is_last_q <= 11'(left_q) <= mtu_words;
    if (step_q == PLAN) begin
      unsent_q <= is_last_q ? left_q : mtu_words[INDEX:0];
      psn_q <= first_psn_q + 24'(packet_q);
      case ({packet_q == 0, is_last_q})
        2'b10: opcode_q <= fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_FIRST;
        2'b00: opcode_q <= fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_MIDDLE;
        2'b01: opcode_q <= fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_LAST;
        2'b11: opcode_q <= fpgacm_wire_pkg::OPCODE_OPERATION_READ_RESPONSE_ONLY;
      endcase
      if (!is_response_q) opcode_q <= fpgacm_wire_pkg::OPCODE_OPERATION_ACKNOWLEDGE;
    end
    if (step_q == LOAD) size_q <= unsent_q + (INDEX + 1)'(has_aeth);
    if (loads_aeth) word_q <= {syndrome, messages};
    if (loads_kept) begin
      word_q <= kept_q;
      index_q <= index_q + 1'b1;
      left_q <= left_q - 1'b1;
      unsent_q <= unsent_q - 1'b1;
    end
    if (moves) lane_q <= lane_q + 1'b1;
    if (moves && m_tlast) packet_q <= packet_q + 1'b1;
    if (rst) step_q <= IDLE;
  end
endmodule
