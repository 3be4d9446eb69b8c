// The endpoint's one connection: the CM, and the logic that answers its events. It is also an
// example of how to use fpgacm_cm.
module fpgacm_session #(
    parameter int                     SERVICES    = 1,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS = fpgacm_wire_pkg::DEFAULT_SERVICE_ID,
    parameter bit                     HAS_RC      = 1,
    parameter int                     CHUNK_BYTES = 16384,
    parameter bit                     FRAMES      = 0,
    parameter logic [23:0]            QPN         = 24'h100,
    parameter int                     USER_WIDTH  = fpgacm_pkg::ADDRESS_BITS  // Of a peer's address.
) (
    input  logic                                clk,
    input  logic                                rst,
    input  logic [fpgacm_pkg::NOW_BITS-1:0]     now,
    input  logic [63:0]                         seed,
    input  logic [63:0]                         ca_guid,
    input  logic [3:0]                          mtu,

    // MADs.
    input  logic [7:0]                          s_tdata,
    input  logic [USER_WIDTH-1:0]               s_tuser,
    input  logic                                s_tlast,
    input  logic                                s_tvalid,
    output logic                                s_tready,
    output logic [7:0]                          m_tdata,
    output logic [USER_WIDTH-1:0]               m_tuser,
    output logic                                m_tlast,
    output logic                                m_tvalid,
    input  logic                                m_tready,
    output logic                                dropped,

    input  logic                                was_heard,
    input  logic                                disconnect,
    input  logic                                has_failed,
    input  logic                                may_change,  // The last connection's packets have all left.
    output logic                                is_open,
    output logic                                was_established,
    output logic                                connected,
    output logic                                streaming,

    output logic                                is_uc,
    output logic [USER_WIDTH-1:0]               peer_address,
    output logic [7:0]                          traffic_class,
    output logic [23:0]                         dest_qp_num,
    output logic [23:0]                         sq_psn,
    output logic [23:0]                         rq_psn,
    output logic [3:0]                          path_mtu,
    output logic [4:0]                          timeout,
    output logic [2:0]                          retry_cnt,
    output logic [2:0]                          rnr_retry,
    output logic [63:0]                         ring_address,
    output logic [fpgacm_pkg::RING_BITS-1:0]    ring_length,
    output logic [31:0]                         ring_rkey,
    output logic [4:0]                          slot_shift,
    output logic                                has_flags,
    output logic                                runs_free
);
  logic event_valid, event_ready, command_ready, reads, is_done, has_ring, is_usable, must_tell, must_disconnect;
  logic [1:0] event_kind, event_qp_type;
  logic [USER_WIDTH-1:0] event_user;
  logic [23:0] event_dest_qp_num, event_sq_psn, event_rq_psn;
  logic [7:0] event_traffic_class, peek_index, peek_byte, private_index, private_byte;
  logic [4:0] event_timeout;
  logic [3:0] event_mtu;
  logic [2:0] event_retry_cnt, event_rnr_retry;

  wire is_opening = event_valid && event_kind == fpgacm_pkg::OPENED;
  // A host with no ring may connect, and gets no data.
  wire refuse = has_ring && !is_usable;

  assign event_ready = !is_opening || is_done;
  assign was_established = event_valid && event_kind == fpgacm_pkg::ESTABLISHED;

  /* verilator lint_off PINCONNECTEMPTY */
  fpgacm_cm #(
      .WIDTH(8), .USER_WIDTH(USER_WIDTH), .SERVICES(SERVICES), .SERVICE_IDS(SERVICE_IDS),
      .QP_TYPES({2'b01, HAS_RC}), .FIRST_QPN(QPN), .RESPONDER_RESOURCES(8'd0), .INITIATOR_DEPTH(8'd0)
  ) cm (
      .s_tkeep(1'b1), .m_tkeep(), .refuse_reason(fpgacm_wire_pkg::REASON_CONSUMER),
      .command_valid(has_failed || must_tell || must_disconnect), .command_slot(12'd0),
      .command(must_tell ? fpgacm_pkg::DATA_ARRIVED : must_disconnect ? fpgacm_pkg::DISCONNECT : fpgacm_pkg::ABANDON),
      .event_cause(), .event_reason(), .event_slot(), .event_service(), .event_peer_guid(), .event_qp_num(), .event_pkey(),
      .event_dlid(), .event_sl(), .event_max_rd_atomic(), .event_max_dest_rd_atomic(), .idle(), .*
  );
  /* verilator lint_on PINCONNECTEMPTY */
  fpgacm_ring_record #(.CHUNK_BYTES(CHUNK_BYTES), .FRAMES(FRAMES)) ring (
      .clk, .reads, .is_done, .peek_index, .peek_byte, .has_ring, .is_usable,
      .address(ring_address), .length(ring_length), .rkey(ring_rkey), .slot_shift, .has_flags,
      .is_uc, .runs_free, .private_index, .private_byte
  );

  always_ff @(posedge clk) begin
    reads <= is_opening && (reads || may_change) && !is_done;
    if (reads) begin
      {is_uc, peer_address, traffic_class} <= {event_qp_type == fpgacm_pkg::UC, event_user, event_traffic_class};
      {dest_qp_num, sq_psn, rq_psn, path_mtu} <= {event_dest_qp_num, event_sq_psn, event_rq_psn, event_mtu};
      {timeout, retry_cnt, rnr_retry} <= {event_timeout, event_retry_cnt, event_rnr_retry};
    end

    if (command_ready) {must_tell, must_disconnect} <= {1'b0, must_tell && must_disconnect};
    if (was_heard) must_tell <= 1'b1;
    if (disconnect && is_open) {must_disconnect, streaming} <= 2'b10;
    if (is_opening && is_done) is_open <= !refuse;
    if (was_established) {connected, streaming} <= {1'b1, has_ring && !must_disconnect && !disconnect};
    if (rst || (event_valid && event_kind == fpgacm_pkg::CLOSED))
      {reads, is_open, connected, streaming, must_tell, must_disconnect} <= '0;
  end
endmodule
