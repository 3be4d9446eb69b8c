// Spells out one CM message, a byte every other cycle. Its inputs must hold until `done`.
module fpgacm_cm_writer #(
    parameter logic [4:0] ACK_DELAY = 15,
    parameter logic [2:0] RNR_RETRY = 7
) (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        writes,
    output logic             done,

    input  wire logic [2:0]  send,
    input  wire logic        is_reply,  // To the message in hand, and with no slot behind it.
    input  wire logic [63:0] tid,
    input  wire logic [31:0] local_id,
    input  wire logic [31:0] remote_id,
    input  wire logic [15:0] reason,
    input  wire logic [63:0] ca_guid,
    input  wire logic [3:0]  mtu,
    input  wire logic [23:0] local_qpn,
    input  wire logic [23:0] remote_qpn,
    input  wire logic [23:0] starting_psn,
    input  wire logic [7:0]  responder_resources,
    input  wire logic [7:0]  initiator_depth,
    input  wire logic        is_xrc,
    input  wire logic        has_alternate,

    output logic [7:0]       private_index,
    input  wire logic [7:0]  private_byte,

    output logic [7:0]       m_tdata,
    output logic             m_tlast,
    output logic             m_tvalid,
    input  wire logic        m_tready
);
  // Every field but the private data is in the first 64 bytes.
  `define FPGACM_PUT(F, VALUE) \
    head[fpgacm_wire_pkg::F``_MAD_LSB-HEAD_LSB+:fpgacm_wire_pkg::F``_WIDTH] = VALUE

  localparam int HEAD_LSB = 8 * (fpgacm_wire_pkg::MAD_SIZE - 64);
  localparam int ARI_TOP = 511 - (8 * fpgacm_wire_pkg::REJ_ARI_MAD_BYTE);
  localparam logic [7:0] REP_PRIVATE_AT = 8'(fpgacm_wire_pkg::REP_PRIVATE_DATA_MAD_BYTE);
  localparam logic [7:0] REJ_PRIVATE_AT = 8'(fpgacm_wire_pkg::REJ_PRIVATE_DATA_MAD_BYTE);

  logic [511:0] head;

  always @* begin
    head = '0;
    `FPGACM_PUT(MAD_HEADER_BASE_VERSION, fpgacm_wire_pkg::MAD_BASE_VERSION);
    `FPGACM_PUT(MAD_HEADER_MGMT_CLASS, fpgacm_wire_pkg::MGMT_CLASS_CM);
    `FPGACM_PUT(MAD_HEADER_CLASS_VERSION, fpgacm_wire_pkg::MAD_CLASS_VERSION);
    `FPGACM_PUT(MAD_HEADER_METHOD, fpgacm_wire_pkg::METHOD_SEND);
    `FPGACM_PUT(MAD_HEADER_TID, tid);
    `FPGACM_PUT(REP_LOCAL_COMM_ID, local_id);
    `FPGACM_PUT(REP_REMOTE_COMM_ID, remote_id);
    case (send)
      fpgacm_pkg::SEND_REP: begin
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_REP);
        if (is_xrc) `FPGACM_PUT(REP_LOCAL_EECN, local_qpn);
        else `FPGACM_PUT(REP_LOCAL_QPN, local_qpn);
        `FPGACM_PUT(REP_STARTING_PSN, starting_psn);
        `FPGACM_PUT(REP_RESPONDER_RESOURCES, responder_resources);
        `FPGACM_PUT(REP_INITIATOR_DEPTH, initiator_depth);
        `FPGACM_PUT(REP_TARGET_ACK_DELAY, ACK_DELAY);
        if (has_alternate) `FPGACM_PUT(REP_FAILOVER, fpgacm_wire_pkg::FAILOVER_UNSUPPORTED);
        `FPGACM_PUT(REP_RNR_RETRY_COUNT, RNR_RETRY);
        `FPGACM_PUT(REP_SRQ, is_xrc);
        `FPGACM_PUT(REP_LOCAL_CA_GUID, ca_guid);
      end
      fpgacm_pkg::SEND_DREQ: begin
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_DREQ);
        `FPGACM_PUT(MAD_HEADER_TID, 64'(local_id));  // A new transaction, so the choice is ours.
        `FPGACM_PUT(DREQ_REMOTE_QPN, remote_qpn);
      end
      fpgacm_pkg::SEND_DREP: begin
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_DREP);
      end
      fpgacm_pkg::SEND_APR: begin
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_APR);
        `FPGACM_PUT(APR_STATUS, fpgacm_wire_pkg::APR_STATUS_UNSUPPORTED);
      end
      fpgacm_pkg::SEND_REFUSAL: begin
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_REJ);
        `FPGACM_PUT(REJ_LOCAL_COMM_ID, '0);  // The peer never learnt it.
        `FPGACM_PUT(REJ_MESSAGE_REJECTED, fpgacm_wire_pkg::REJECTED_REQ);
        `FPGACM_PUT(REJ_REASON, reason);
        if (is_reply && (reason == fpgacm_wire_pkg::REASON_INVALID_MTU)) begin
          `FPGACM_PUT(REJ_ARI_LENGTH, 7'd1);
          head[ARI_TOP-:4] = mtu;
        end
      end
      default: begin  // SEND_CANCEL and SEND_GIVE_UP.
        `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_REJ);
        `FPGACM_PUT(REJ_MESSAGE_REJECTED, fpgacm_wire_pkg::REJECTED_OTHER);
        `FPGACM_PUT(REJ_REASON, fpgacm_wire_pkg::REASON_CONSUMER);
        if (send == fpgacm_pkg::SEND_GIVE_UP) begin
          `FPGACM_PUT(REJ_REASON, fpgacm_wire_pkg::REASON_TIMEOUT);
          `FPGACM_PUT(REJ_ARI_LENGTH, 7'd8);
          head[ARI_TOP-:64] = ca_guid;
        end
      end
    endcase
  end

  logic [7:0] index_q, head_byte_q, data_q;
  logic fetched_q;  // The user's byte has had its cycle, and so has ours.
  logic is_private_q, last_q, valid_q;

  wire is_rep = send == fpgacm_pkg::SEND_REP;
  wire has_private = is_rep || ((send == fpgacm_pkg::SEND_REFUSAL) && !is_reply);
  wire [7:0] private_start = is_rep ? REP_PRIVATE_AT : REJ_PRIVATE_AT;
  wire has_room = !valid_q || m_tready;

  assign private_index = index_q - private_start;
  assign done = valid_q && m_tready && last_q;
  assign m_tdata = data_q;
  assign m_tlast = last_q;
  assign m_tvalid = valid_q;

  always_ff @(posedge clk) begin
    head_byte_q <= (index_q < 64) ? head[{~index_q[5:0], 3'b0}+:8] : '0;
    is_private_q <= has_private && (index_q >= private_start);
    if (has_room) valid_q <= fetched_q;
    if (!fetched_q) begin
      fetched_q <= writes && !(valid_q && last_q);
    end else if (has_room) begin
      data_q <= is_private_q ? private_byte : head_byte_q;
      last_q <= &index_q;
      index_q <= index_q + 1'b1;
      fetched_q <= 1'b0;
    end
    if (rst) begin
      index_q <= '0;
      fetched_q <= 1'b0;
      valid_q <= 1'b0;
    end
  end

  `undef FPGACM_PUT
endmodule
