// What each slot's REQ has settled. It is written once, and follows `slot` by a cycle.
module fpgacm_cm_requests #(
    parameter int         SLOTS                = 1,
    parameter int         USER_WIDTH           = 80,
    parameter int         SERVICES             = 3,
    parameter logic [7:0] RESPONDER_RESOURCES  = 1,
    parameter logic [7:0] INITIATOR_DEPTH      = 1,
    parameter logic [4:0] MAX_RESPONSE_TIMEOUT = 20,
    parameter logic [3:0] MAX_RETRIES          = 7
) (
    input  wire logic                                   clk,
    input  wire logic [fpgacm_pkg::bits_for(SLOTS)-1:0] slot,

    input  wire logic                  write,
    input  wire logic [2047:0]         mad,
    input  wire logic [USER_WIDTH-1:0] new_user,
    input  wire logic [63:0]           new_guid,
    input  wire logic [7:0]            new_service,
    input  wire logic [1:0]            new_qp_type,
    input  wire logic [23:0]           new_rq_psn,
    input  wire logic                  is_control,

    output logic [USER_WIDTH-1:0]      user,
    output logic [63:0]                tid,
    output logic [31:0]                peer_id,
    output logic [63:0]                guid,
    output logic [7:0]                 service,
    output logic [1:0]                 qp_type,
    output logic [23:0]                dest_qp_num,
    output logic [23:0]                sq_psn,
    output logic [23:0]                rq_psn,
    output logic [3:0]                 mtu,
    output logic [15:0]                pkey,
    output logic [15:0]                dlid,
    output logic [3:0]                 sl,
    output logic [7:0]                 traffic_class,
    output logic                       has_alternate,
    output logic [7:0]                 reads_served,
    output logic [7:0]                 reads_issued,
    output logic [2:0]                 retry_count,
    output logic [2:0]                 rnr_retry_count,
    output logic [4:0]                 ack_timeout,
    output logic [4:0]                 response_timeout,
    output logic [3:0]                 max_retries
);
  `define FPGACM_GET(F) mad[fpgacm_wire_pkg::F``_MAD_LSB+:fpgacm_wire_pkg::F``_WIDTH]
  `define FPGACM_LESSER(F, MOST) ((`FPGACM_GET(F) <= (MOST)) ? `FPGACM_GET(F) : (MOST))

  localparam int SERVICE_BITS = fpgacm_pkg::bits_for(SERVICES);

  typedef struct packed {
    logic [USER_WIDTH-1:0] user;
    logic [63:0] tid;
    logic [31:0] peer_id;
    logic [63:0] guid;
    logic [SERVICE_BITS-1:0] service;
    logic [1:0] qp_type;
    logic [23:0] dest_qp_num;
    logic [23:0] sq_psn;
    logic [23:0] rq_psn;
    logic [3:0] mtu;
    logic [15:0] pkey;
    logic [15:0] dlid;
    logic [3:0] sl;
    logic [7:0] traffic_class;
    logic has_alternate;
    logic [7:0] reads_served;
    logic [7:0] reads_issued;
    logic [2:0] retry_count;
    logic [2:0] rnr_retry_count;
    logic [4:0] ack_timeout;
    logic [4:0] response_timeout;
    logic [3:0] max_retries;
  } request_t;

  // Of its other fields. Icarus has no $bits here, and Verilator's lint finds a wrong sum.
  localparam int FIXED_BITS = 319;

  request_t fresh, stored;

  wire issues_reads = !is_control && (new_qp_type != fpgacm_pkg::XRC);
  wire unused = &{mad, new_service};

  assign fresh.user = new_user;
  assign fresh.tid = `FPGACM_GET(MAD_HEADER_TID);
  assign fresh.peer_id = `FPGACM_GET(REQ_LOCAL_COMM_ID);
  assign fresh.guid = new_guid;
  assign fresh.service = new_service[SERVICE_BITS-1:0];
  assign fresh.qp_type = new_qp_type;
  assign fresh.dest_qp_num = `FPGACM_GET(REQ_LOCAL_QPN);
  assign fresh.sq_psn = `FPGACM_GET(REQ_STARTING_PSN);
  assign fresh.rq_psn = new_rq_psn;
  assign fresh.mtu = `FPGACM_GET(REQ_PATH_MTU);
  assign fresh.pkey = `FPGACM_GET(REQ_PKEY);
  assign fresh.dlid = `FPGACM_GET(REQ_PRIMARY_LOCAL_LID);
  assign fresh.sl = `FPGACM_GET(REQ_PRIMARY_SL);
  assign fresh.traffic_class = `FPGACM_GET(REQ_PRIMARY_TRAFFIC_CLASS);
  assign fresh.has_alternate = `FPGACM_GET(REQ_ALTERNATE_LOCAL_LID) != 0;
  assign fresh.reads_served = is_control ? 8'(`FPGACM_GET(REQ_INITIATOR_DEPTH) != 0) :
      `FPGACM_LESSER(REQ_INITIATOR_DEPTH, RESPONDER_RESOURCES);
  assign fresh.reads_issued =
      issues_reads ? `FPGACM_LESSER(REQ_RESPONDER_RESOURCES, INITIATOR_DEPTH) : 8'd0;
  assign fresh.retry_count = `FPGACM_GET(REQ_RETRY_COUNT);
  assign fresh.rnr_retry_count = `FPGACM_GET(REQ_RNR_RETRY_COUNT);
  assign fresh.ack_timeout = `FPGACM_GET(REQ_PRIMARY_LOCAL_ACK_TIMEOUT);
  assign fresh.response_timeout =
      `FPGACM_LESSER(REQ_LOCAL_CM_RESPONSE_TIMEOUT, MAX_RESPONSE_TIMEOUT);
  assign fresh.max_retries = `FPGACM_LESSER(REQ_MAX_CM_RETRIES, MAX_RETRIES);

  fpgacm_ram #(
      .WIDTH(USER_WIDTH + SERVICE_BITS + FIXED_BITS),
      .DEPTH(SLOTS)
  ) ram (
      .clk,
      .write,
      .write_address(slot),
      .write_data(fresh),
      .read(1'b1),
      .read_address(slot),
      .read_data(stored)
  );

  assign user = stored.user;
  assign tid = stored.tid;
  assign peer_id = stored.peer_id;
  assign guid = stored.guid;
  assign service = 8'(stored.service);
  assign qp_type = stored.qp_type;
  assign dest_qp_num = stored.dest_qp_num;
  assign sq_psn = stored.sq_psn;
  assign rq_psn = stored.rq_psn;
  assign mtu = stored.mtu;
  assign pkey = stored.pkey;
  assign dlid = stored.dlid;
  assign sl = stored.sl;
  assign traffic_class = stored.traffic_class;
  assign has_alternate = stored.has_alternate;
  assign reads_served = stored.reads_served;
  assign reads_issued = stored.reads_issued;
  assign retry_count = stored.retry_count;
  assign rnr_retry_count = stored.rnr_retry_count;
  assign ack_timeout = stored.ack_timeout;
  assign response_timeout = stored.response_timeout;
  assign max_retries = stored.max_retries;

  `undef FPGACM_GET
  `undef FPGACM_LESSER
endmodule
