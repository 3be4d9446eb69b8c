// What the CM reads in a message, and what it makes of a REQ on its own.
module fpgacm_cm_fields #(
    parameter int                     SERVICES     = 3,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS  = '0,
    parameter logic [2:0]             QP_TYPES     = 3'b111,
    parameter bit                     CONTROL_SLOT = 0
) (
    input  wire logic          clk,
    input  wire logic [2047:0] mad,
    input  wire logic [3:0]    mtu,

    // Registers, which follow `mad` by two cycles at most.
    output logic               is_wanted,   // A CM message that a responder takes.
    output logic [4:0]         on,          // Which, as an input of the table.
    output logic               has_guid,    // A REQ; or a REJ 4, which names its sender.
    output logic [7:0]         service,
    output logic               is_control,  // The service is of the control slot's pool.
    output logic [1:0]         qp_type,
    output logic [4:0]         objection    // The reason to reject a REQ, or 0.
);
  `define FPGACM_GET(F) mad[fpgacm_wire_pkg::F``_MAD_LSB+:fpgacm_wire_pkg::F``_WIDTH]

  localparam logic [1:0] NO_QP_TYPE = 3;
  localparam logic [3:0] ONLY_RC = 4'd1 << fpgacm_pkg::RC;

  logic is_cm_q, is_known_q, is_served_q;

  wire unused = &mad;
  wire [23:0] qpn = `FPGACM_GET(REQ_LOCAL_QPN);
  wire [3:0] path_mtu = `FPGACM_GET(REQ_PATH_MTU);
  wire [3:0] served_types = is_control ? ONLY_RC : {1'b0, QP_TYPES};
  wire is_xrc = `FPGACM_GET(REQ_EXTENDED_TRANSPORT_TYPE) == fpgacm_wire_pkg::EXTENDED_TRANSPORT_XRC;
  wire names_sender = (`FPGACM_GET(REJ_ARI_LENGTH) >= 8) &&
      (`FPGACM_GET(REJ_REASON) == fpgacm_wire_pkg::REASON_TIMEOUT);

  always_ff @(posedge clk) begin
    is_cm_q <= (`FPGACM_GET(MAD_HEADER_BASE_VERSION) == fpgacm_wire_pkg::MAD_BASE_VERSION) &&
        (`FPGACM_GET(MAD_HEADER_MGMT_CLASS) == fpgacm_wire_pkg::MGMT_CLASS_CM) &&
        (`FPGACM_GET(MAD_HEADER_CLASS_VERSION) == fpgacm_wire_pkg::MAD_CLASS_VERSION) &&
        (`FPGACM_GET(MAD_HEADER_METHOD) == fpgacm_wire_pkg::METHOD_SEND);

    is_known_q <= 1'b1;
    case (`FPGACM_GET(MAD_HEADER_ATTRIBUTE_ID))
      fpgacm_wire_pkg::CM_ATTRIBUTE_REQ: begin
        on <= fpgacm_pkg::ON_REQ;
        is_known_q <= `FPGACM_GET(REQ_LOCAL_COMM_ID) != 0;
      end
      fpgacm_wire_pkg::CM_ATTRIBUTE_MRA: begin
        on <= fpgacm_pkg::ON_MRA;
        is_known_q <= `FPGACM_GET(MRA_MESSAGE_ACKNOWLEDGED) == fpgacm_wire_pkg::ACKNOWLEDGED_REP;
      end
      fpgacm_wire_pkg::CM_ATTRIBUTE_REJ: on <= fpgacm_pkg::ON_REJ;
      fpgacm_wire_pkg::CM_ATTRIBUTE_RTU: on <= fpgacm_pkg::ON_RTU;
      fpgacm_wire_pkg::CM_ATTRIBUTE_DREQ: on <= fpgacm_pkg::ON_DREQ;
      fpgacm_wire_pkg::CM_ATTRIBUTE_DREP: on <= fpgacm_pkg::ON_DREP;
      fpgacm_wire_pkg::CM_ATTRIBUTE_LAP: on <= fpgacm_pkg::ON_LAP;
      default: is_known_q <= 1'b0;
    endcase
    is_wanted <= is_cm_q && is_known_q;
    has_guid <= (on == fpgacm_pkg::ON_REQ) || ((on == fpgacm_pkg::ON_REJ) && names_sender);

    is_served_q <= 1'b0;
    service <= '0;
    is_control <= 1'b0;
    for (int i = SERVICES - 1; i >= 0; i--) begin
      if (`FPGACM_GET(REQ_SERVICE_ID) == SERVICE_IDS[64*i+:64]) begin
        is_served_q <= 1'b1;
        service <= 8'(i);
        is_control <= CONTROL_SLOT && (i >= (SERVICES - 2));
      end
    end

    case (`FPGACM_GET(REQ_TRANSPORT_SERVICE_TYPE))
      fpgacm_wire_pkg::TRANSPORT_RC: qp_type <= fpgacm_pkg::RC;
      fpgacm_wire_pkg::TRANSPORT_UC: qp_type <= fpgacm_pkg::UC;
      fpgacm_wire_pkg::TRANSPORT_EXTENDED: qp_type <= is_xrc ? fpgacm_pkg::XRC : NO_QP_TYPE;
      default: qp_type <= NO_QP_TYPE;
    endcase

    if (!is_served_q) begin
      objection <= 5'(fpgacm_wire_pkg::REASON_INVALID_SERVICE_ID);
    end else if (!served_types[qp_type]) begin
      objection <= 5'(fpgacm_wire_pkg::REASON_INVALID_TRANSPORT_TYPE);
    end else if ((qpn[23:1] == 0) || (&qpn)) begin
      objection <= 5'(fpgacm_wire_pkg::REASON_UNSUPPORTED_REQUEST);
    end else if ((path_mtu == 0) || (path_mtu > mtu)) begin
      objection <= 5'(fpgacm_wire_pkg::REASON_INVALID_MTU);
    end else begin
      objection <= '0;
    end
  end

  `undef FPGACM_GET
endmodule
