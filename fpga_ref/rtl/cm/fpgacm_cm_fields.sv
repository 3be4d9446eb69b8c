// What the CM reads in a message, and what it makes of a REQ on its own.
module fpgacm_cm_fields #(
    parameter int                     SERVICES    = 3,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS = '0,
    parameter logic [2:0]             QP_TYPES    = 3'b111
) (
    input  logic          clk,
    input  logic [2047:0] mad,
    input  logic [3:0]    mtu,

    // These follow `mad` by two cycles at most.
    output logic          is_wanted,  // A CM message that a responder takes.
    output logic [4:0]    on,         // Which, as an input of the table.
    output logic          has_guid,   // A REQ; or a REJ 4, which names its sender.
    output logic [7:0]    service,
    output logic [1:0]    qp_type,
    output logic [4:0]    objection   // The reason to reject a REQ, or 0.
);
  `define GET(F) mad[fpgacm_wire_pkg::F``_MAD_LSB +: fpgacm_wire_pkg::F``_WIDTH]
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  wire unused = &mad;
  wire [23:0] qpn = `GET(REQ_LOCAL_QPN);
  wire [3:0] path_mtu = `GET(REQ_PATH_MTU);
  wire is_req = on == fpgacm_pkg::ON_REQ;
  wire [3:0] served_types = {1'b0, QP_TYPES};

  logic is_cm, is_known, is_served;

  always_ff @(posedge clk) begin
    is_cm <= `GET(MAD_HEADER_BASE_VERSION) == `WIRE(MAD_BASE_VERSION) &&
        `GET(MAD_HEADER_MGMT_CLASS) == `WIRE(MGMT_CLASS_CM) &&
        `GET(MAD_HEADER_CLASS_VERSION) == `WIRE(MAD_CLASS_VERSION) &&
        `GET(MAD_HEADER_METHOD) == `WIRE(METHOD_SEND);

    is_known <= 1'b1;
    case (`GET(MAD_HEADER_ATTRIBUTE_ID))
      `WIRE(CM_ATTRIBUTE_REQ): {on, is_known} <= {fpgacm_pkg::ON_REQ, `GET(REQ_LOCAL_COMM_ID) != 0};
      `WIRE(CM_ATTRIBUTE_MRA):
        {on, is_known} <= {fpgacm_pkg::ON_MRA, `GET(MRA_MESSAGE_ACKNOWLEDGED) == `WIRE(ACKNOWLEDGED_REP)};
      `WIRE(CM_ATTRIBUTE_REJ): on <= fpgacm_pkg::ON_REJ;
      `WIRE(CM_ATTRIBUTE_RTU): on <= fpgacm_pkg::ON_RTU;
      `WIRE(CM_ATTRIBUTE_DREQ): on <= fpgacm_pkg::ON_DREQ;
      `WIRE(CM_ATTRIBUTE_DREP): on <= fpgacm_pkg::ON_DREP;
      `WIRE(CM_ATTRIBUTE_LAP): on <= fpgacm_pkg::ON_LAP;
      default: is_known <= 1'b0;
    endcase
    is_wanted <= is_cm && is_known;
    has_guid <= is_req || (on == fpgacm_pkg::ON_REJ && `GET(REJ_ARI_LENGTH) >= 8 &&
                           `GET(REJ_REASON) == `WIRE(REASON_TIMEOUT));

    {is_served, service} <= '0;
    for (int i = SERVICES - 1; i >= 0; i--) begin
      if (`GET(REQ_SERVICE_ID) == SERVICE_IDS[64*i+:64]) {is_served, service} <= {1'b1, 8'(i)};
    end

    case (`GET(REQ_TRANSPORT_SERVICE_TYPE))
      `WIRE(TRANSPORT_RC): qp_type <= fpgacm_pkg::RC;
      `WIRE(TRANSPORT_UC): qp_type <= fpgacm_pkg::UC;
      `WIRE(TRANSPORT_EXTENDED):
        qp_type <= `GET(REQ_EXTENDED_TRANSPORT_TYPE) == `WIRE(EXTENDED_TRANSPORT_XRC) ? fpgacm_pkg::XRC : 2'd3;
      default: qp_type <= 2'd3;
    endcase

    if (!is_served) objection <= 5'(`WIRE(REASON_INVALID_SERVICE_ID));
    else if (!served_types[qp_type]) objection <= 5'(`WIRE(REASON_INVALID_TRANSPORT_TYPE));
    else if (qpn < 2 || &qpn) objection <= 5'(`WIRE(REASON_UNSUPPORTED_REQUEST));
    else if (path_mtu == 0 || path_mtu > mtu) objection <= 5'(`WIRE(REASON_INVALID_MTU));
    else objection <= '0;
  end

  `undef GET
  `undef WIRE
endmodule
