// Picks out the MADs that the CM must not see, while they come in. A wrong key is among them, since
// in the CM any REQ may close a stale connection or start a probe.
module fpgacm_mad_sorter #(
    parameter logic [63:0] KEY = 0  // With 0, none is wrong.
) (
    input  wire logic        clk,

    // A frame from its BTH on. A word's first byte is at the top.
    input  wire logic [31:0] in_word,
    input  wire logic        in_first,
    input  wire logic        in_valid,

    // If it is a MAD, these hold from its end until the next frame's BTH.
    output logic             asks_identity,
    output logic             has_wrong_key
);
  `define FPGACM_AT(F) (MAD_AT + 7'(fpgacm_wire_pkg::F``_MAD_BYTE / 4))

  localparam logic [6:0] MAD_AT = 7'((fpgacm_wire_pkg::BTH_SIZE + fpgacm_wire_pkg::DETH_SIZE) / 4);
  localparam logic [6:0] ATTRIBUTE_AT = `FPGACM_AT(MAD_HEADER_ATTRIBUTE_ID);
  localparam logic [6:0] SERVICE_AT = `FPGACM_AT(REQ_SERVICE_ID);  // A SIDR_REQ's too.
  // The key's record comes first, or behind an IP CM header.
  localparam logic [6:0] FIRST_AT = `FPGACM_AT(REQ_PRIVATE_DATA);
  localparam logic [6:0] SECOND_AT = FIRST_AT + 7'(fpgacm_wire_pkg::IP_CM_HEADER_SIZE / 4);
  localparam logic [6:0] KEY_AT = 7'(fpgacm_wire_pkg::KEY_RECORD_KEY_BYTE / 4);

  localparam logic [31:0] CM_HEADER = {fpgacm_wire_pkg::MAD_BASE_VERSION,
                                       fpgacm_wire_pkg::MGMT_CLASS_CM,
                                       fpgacm_wire_pkg::MAD_CLASS_VERSION,
                                       fpgacm_wire_pkg::METHOD_SEND};
  localparam logic [63:0] CONTROL = fpgacm_wire_pkg::CONTROL_SERVICE_ID;
  localparam logic [63:0] CONTROL_IP = fpgacm_wire_pkg::CONTROL_IP_SERVICE_ID;
  localparam logic [63:0] IDENTITY_IP = fpgacm_wire_pkg::IDENTITY_IP_SERVICE_ID;

  logic [6:0] index_q;
  logic is_cm_q, is_req_q, is_lookup_q, is_control_q, is_control_ip_q, is_identity_ip_q;
  logic may_be_key_q, has_key_q, asks_identity_q, has_wrong_key_q;

  wire at_record = (index_q == FIRST_AT) || (index_q == SECOND_AT);
  wire at_key_high = (index_q == (FIRST_AT + KEY_AT)) || (index_q == (SECOND_AT + KEY_AT));
  wire at_key_low = (index_q == (FIRST_AT + KEY_AT + 1)) || (index_q == (SECOND_AT + KEY_AT + 1));

  assign asks_identity = asks_identity_q;
  assign has_wrong_key = has_wrong_key_q;

  always_ff @(posedge clk) begin
    if (in_valid) begin
      index_q <= in_first ? 7'd1 : (index_q + 1'b1);
      if (index_q == MAD_AT) begin
        is_cm_q <= in_word == CM_HEADER;
        has_key_q <= 1'b0;
      end
      if (index_q == ATTRIBUTE_AT) begin
        is_req_q <= in_word[31:16] == fpgacm_wire_pkg::CM_ATTRIBUTE_REQ;
        is_lookup_q <= in_word[31:16] == fpgacm_wire_pkg::CM_ATTRIBUTE_SIDR_REQ;
      end
      if (index_q == SERVICE_AT) begin
        is_control_q <= in_word == CONTROL[63:32];
        is_control_ip_q <= in_word == CONTROL_IP[63:32];
        is_identity_ip_q <= in_word == IDENTITY_IP[63:32];
      end
      if (index_q == (SERVICE_AT + 1)) begin
        is_control_q <= is_control_q && (in_word == CONTROL[31:0]);
        is_control_ip_q <= is_control_ip_q && (in_word == CONTROL_IP[31:0]);
        is_identity_ip_q <= is_identity_ip_q && (in_word == IDENTITY_IP[31:0]);
      end
      if (at_record) may_be_key_q <= in_word == {16'd0, fpgacm_wire_pkg::KEY_RECORD_MAGIC};
      if (at_key_high && (in_word != KEY[63:32])) may_be_key_q <= 1'b0;
      if (at_key_low && (in_word == KEY[31:0]) && may_be_key_q) has_key_q <= 1'b1;
    end
    asks_identity_q <= is_cm_q && is_lookup_q && (is_control_q || is_identity_ip_q);
    has_wrong_key_q <= (KEY != 0) && is_cm_q && is_req_q && (is_control_q || is_control_ip_q) &&
        !has_key_q;
  end

  `undef FPGACM_AT
endmodule
