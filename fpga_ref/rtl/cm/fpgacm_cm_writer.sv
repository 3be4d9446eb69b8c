// Spells out one CM message, a byte every other cycle. Its inputs must hold until `done`.
module fpgacm_cm_writer #(
    parameter logic [4:0] ACK_DELAY = 15,
    parameter logic [2:0] RNR_RETRY = 7
) (
    input  logic        clk,
    input  logic        rst,
    input  logic        writes,
    output logic        done,

    input  logic [2:0]  send,
    input  logic        is_reply,  // To the message in hand, and with no slot behind it.
    input  logic [63:0] tid,
    input  logic [31:0] local_id,
    input  logic [31:0] remote_id,
    input  logic [15:0] reason,
    input  logic [63:0] ca_guid,
    input  logic [3:0]  mtu,
    input  logic [23:0] local_qpn,
    input  logic [23:0] remote_qpn,
    input  logic [23:0] starting_psn,
    input  logic [7:0]  responder_resources,
    input  logic [7:0]  initiator_depth,
    input  logic        is_xrc,
    input  logic        has_alternate,

    output logic [7:0]  private_index,
    input  logic [7:0]  private_byte,

    output logic [7:0]  m_tdata,
    output logic        m_tlast,
    output logic        m_tvalid,
    input  logic        m_tready
);
  // Every field but the private data is in the first 64 bytes.
  `define PUT(F, VALUE) head[fpgacm_wire_pkg::F``_MAD_LSB - 1536 +: fpgacm_wire_pkg::F``_WIDTH] = VALUE
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  localparam int ARI_TOP = 511 - 8 * `WIRE(REJ_ARI_MAD_BYTE);

  logic [511:0] head;

  always @* begin
    head = '0;
    `PUT(MAD_HEADER_BASE_VERSION, `WIRE(MAD_BASE_VERSION));
    `PUT(MAD_HEADER_MGMT_CLASS, `WIRE(MGMT_CLASS_CM));
    `PUT(MAD_HEADER_CLASS_VERSION, `WIRE(MAD_CLASS_VERSION));
    `PUT(MAD_HEADER_METHOD, `WIRE(METHOD_SEND));
    `PUT(MAD_HEADER_TID, tid);
    `PUT(REP_LOCAL_COMM_ID, local_id);
    `PUT(REP_REMOTE_COMM_ID, remote_id);
    case (send)
      fpgacm_pkg::SEND_REP: begin
        `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_REP));
        if (is_xrc) `PUT(REP_LOCAL_EECN, local_qpn);
        else `PUT(REP_LOCAL_QPN, local_qpn);
        `PUT(REP_STARTING_PSN, starting_psn);
        `PUT(REP_RESPONDER_RESOURCES, responder_resources);
        `PUT(REP_INITIATOR_DEPTH, initiator_depth);
        `PUT(REP_TARGET_ACK_DELAY, ACK_DELAY);
        if (has_alternate) `PUT(REP_FAILOVER, `WIRE(FAILOVER_UNSUPPORTED));
        `PUT(REP_RNR_RETRY_COUNT, RNR_RETRY);
        `PUT(REP_SRQ, is_xrc);
        `PUT(REP_LOCAL_CA_GUID, ca_guid);
      end
      fpgacm_pkg::SEND_DREQ: begin
        `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_DREQ));
        `PUT(MAD_HEADER_TID, 64'(local_id));  // A new transaction, so the choice is ours.
        `PUT(DREQ_REMOTE_QPN, remote_qpn);
      end
      fpgacm_pkg::SEND_DREP: `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_DREP));
      fpgacm_pkg::SEND_APR: begin
        `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_APR));
        `PUT(APR_STATUS, `WIRE(APR_STATUS_UNSUPPORTED));
      end
      fpgacm_pkg::SEND_REFUSAL: begin
        `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_REJ));
        `PUT(REJ_LOCAL_COMM_ID, '0);  // The peer never learnt it.
        `PUT(REJ_MESSAGE_REJECTED, `WIRE(REJECTED_REQ));
        `PUT(REJ_REASON, reason);
        if (is_reply && reason == `WIRE(REASON_INVALID_MTU)) begin
          `PUT(REJ_ARI_LENGTH, 7'd1);
          head[ARI_TOP-:4] = mtu;
        end
      end
      default: begin
        `PUT(MAD_HEADER_ATTRIBUTE_ID, `WIRE(CM_ATTRIBUTE_REJ));
        `PUT(REJ_MESSAGE_REJECTED, `WIRE(REJECTED_OTHER));
        `PUT(REJ_REASON, `WIRE(REASON_CONSUMER));
        if (send == fpgacm_pkg::SEND_GIVE_UP) begin
          `PUT(REJ_REASON, `WIRE(REASON_TIMEOUT));
          `PUT(REJ_ARI_LENGTH, 7'd8);
          head[ARI_TOP-:64] = ca_guid;
        end
      end
    endcase
  end

  logic [7:0] index;
  logic fetched;  // The user's byte has had its cycle, and so has ours.
  logic [7:0] head_byte;
  logic is_private;

  wire is_rep = send == fpgacm_pkg::SEND_REP;
  wire has_private = is_rep || (send == fpgacm_pkg::SEND_REFUSAL && !is_reply);
  wire [7:0] private_start = is_rep ? 8'(`WIRE(REP_PRIVATE_DATA_MAD_BYTE)) : 8'(`WIRE(REJ_PRIVATE_DATA_MAD_BYTE));
  wire has_room = !m_tvalid || m_tready;

  assign private_index = index - private_start;
  assign done = m_tvalid && m_tready && m_tlast;

  always_ff @(posedge clk) begin
    head_byte <= index < 64 ? head[{~index[5:0], 3'b0}+:8] : '0;
    is_private <= has_private && index >= private_start;
    if (has_room) m_tvalid <= fetched;
    if (!fetched) begin
      fetched <= writes && !(m_tvalid && m_tlast);
    end else if (has_room) begin
      m_tdata <= is_private ? private_byte : head_byte;
      m_tlast <= &index;
      index   <= index + 1'b1;
      fetched <= 1'b0;
    end
    if (rst) {index, fetched, m_tvalid} <= '0;
  end

  `undef PUT
  `undef WIRE
endmodule
