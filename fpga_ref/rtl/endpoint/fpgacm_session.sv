// The endpoint's connections: the CM, and the logic that answers its events. The stream has slot 0,
// and the registers, if there are any, slot 1. It is also an example of how to use fpgacm_cm.
module fpgacm_session #(
    parameter int                     SERVICES       = 1,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS    = fpgacm_wire_pkg::DEFAULT_SERVICE_ID,
    parameter bit                     HAS_RC         = 1,
    parameter int                     CHUNK_BYTES    = 16384,
    parameter bit                     FRAMES         = 0,
    parameter int                     REGISTER_BYTES = 0,
    parameter logic [23:0]            QPN            = 24'h100,  // The registers have the next.
    parameter int                     USER_WIDTH     = fpgacm_pkg::ADDRESS_BITS  // Of an address.
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     seed,
    input  wire logic [63:0]                     ca_guid,
    input  wire logic [3:0]                      mtu,

    // MADs.
    input  wire logic [7:0]            s_tdata,
    input  wire logic [USER_WIDTH-1:0] s_tuser,
    input  wire logic                  s_tlast,
    input  wire logic                  s_tvalid,
    output logic                       s_tready,
    output logic [7:0]                 m_tdata,
    output logic [USER_WIDTH-1:0]      m_tuser,
    output logic                       m_tlast,
    output logic                       m_tvalid,
    input  wire logic                  m_tready,
    output logic                       dropped,

    // The stream's connection.
    input  wire logic                  was_heard,    // These three for a cycle.
    input  wire logic                  doubts_host,  // Probe it, and close if it does not answer.
    input  wire logic                  disconnect,
    input  wire logic                  has_failed,
    input  wire logic                  host_is_silent,  // With has_failed: that is why.
    input  wire logic                  may_change,   // The last connection's packets have all left.
    output logic                       is_open,
    output logic                       was_established,
    output logic                       was_refused,
    output logic                       connected,
    output logic                       awaits_rtu,  // Of a host that has offered a ring.
    output logic                       streaming,
    output logic [3:0]                 last_close,

    // Its values. These are registers, as are the next connection's.
    output logic                             is_uc,
    output logic [USER_WIDTH-1:0]            peer_address,
    output logic [7:0]                       traffic_class,
    output logic [23:0]                      dest_qp_num,
    output logic [23:0]                      sq_psn,
    output logic [23:0]                      rq_psn,
    output logic [3:0]                       path_mtu,
    output logic [4:0]                       timeout,
    output logic [2:0]                       retry_cnt,
    output logic [2:0]                       rnr_retry,
    output logic [63:0]                      ring_address,
    output logic [fpgacm_pkg::RING_BITS-1:0] ring_length,
    output logic [31:0]                      ring_rkey,
    output logic [4:0]                       slot_shift,
    output logic                             has_flags,
    output logic                             runs_free,

    // The registers' connection, likewise.
    input  wire logic                  control_was_heard,
    input  wire logic                  control_disconnect,
    input  wire logic                  control_may_change,
    output logic                       control_is_open,
    output logic [USER_WIDTH-1:0]      control_address,
    output logic [7:0]                 control_traffic_class,
    output logic [23:0]                control_dest_qp_num,
    output logic [23:0]                control_rq_psn,
    output logic [31:0]                control_rkey,
    output logic [3:0]                 control_mtu,
    output logic                       control_may_read
);
  localparam bit HAS_CONTROL = REGISTER_BYTES != 0;
  localparam int ALL_SERVICES = SERVICES + (HAS_CONTROL ? 2 : 0);
  localparam logic [64*SERVICES+127:0] WITH_CONTROL = {fpgacm_wire_pkg::CONTROL_IP_SERVICE_ID,
                                                       fpgacm_wire_pkg::CONTROL_SERVICE_ID,
                                                       SERVICE_IDS};
  // 1 ms. In less, the retries might all be spent before one chunk has left.
  localparam logic [4:0] LEAST_TIMEOUT = 8;

  logic event_valid, event_ready, command_valid, command_ready, is_done, has_ring, is_usable;
  logic [1:0] event_kind, event_qp_type, command;
  logic [USER_WIDTH-1:0] event_user;
  logic [23:0] event_dest_qp_num, event_sq_psn, event_rq_psn;
  logic [11:0] event_slot;
  logic [7:0] event_traffic_class, event_reads, peek_index, peek_byte;
  logic [7:0] private_index, ring_byte, window_byte;
  logic [4:0] event_timeout;
  logic [3:0] event_cause, event_mtu, last_close_q;
  logic [2:0] event_retry_cnt, event_rnr_retry;
  logic reads_q, is_open_q, connected_q, streaming_q, must_tell_q, must_probe_q, must_disconnect_q;
  logic control_is_set_q, control_is_open_q, control_must_tell_q, control_must_disconnect_q;

  wire is_of_control = HAS_CONTROL && event_slot[0];
  wire opens = event_valid && (event_kind == fpgacm_pkg::OPENED);
  wire closes = event_valid && (event_kind == fpgacm_pkg::CLOSED);
  wire opens_stream = opens && !is_of_control;
  wire closes_stream = closes && !is_of_control;
  wire sets_control = opens && is_of_control && control_may_change;
  // A host with no ring may connect, and gets no data.
  wire refuse = !is_of_control && has_ring && !is_usable;
  wire commands_control = HAS_CONTROL && (control_must_tell_q || control_must_disconnect_q);
  // The CM takes each ABANDON for a silence, but a NAK is an answer.
  wire has_given_up = (event_cause == fpgacm_pkg::PEER_SILENT) && has_failed && !host_is_silent;
  wire unused = &event_slot;

  assign event_ready = !opens || (is_of_control ? control_is_set_q : is_done);
  assign command_valid =
      commands_control || must_tell_q || must_disconnect_q || has_failed || must_probe_q;

  always @* begin
    if (commands_control && control_must_disconnect_q) command = fpgacm_pkg::DISCONNECT;
    else if (commands_control || must_tell_q) command = fpgacm_pkg::DATA_ARRIVED;
    else if (must_disconnect_q) command = fpgacm_pkg::DISCONNECT;
    else if (has_failed) command = fpgacm_pkg::ABANDON;
    else command = fpgacm_pkg::PROBE;
  end

  /* verilator lint_off PINCONNECTEMPTY */
  fpgacm_cm #(
      .WIDTH(8),
      .SLOTS(HAS_CONTROL ? 2 : 1),
      .USER_WIDTH(USER_WIDTH),
      .SERVICES(ALL_SERVICES),
      .SERVICE_IDS(WITH_CONTROL[64*ALL_SERVICES-1:0]),
      .QP_TYPES({2'b01, HAS_RC}),
      .FIRST_QPN(QPN),
      .RESPONDER_RESOURCES(8'd0),
      .INITIATOR_DEPTH(8'd0),
      .CONTROL_SLOT(HAS_CONTROL)
  ) cm (
      .clk,
      .rst,
      .now,
      .seed,
      .ca_guid,
      .mtu,
      .s_tdata,
      .s_tkeep(1'b1),
      .s_tuser,
      .s_tlast,
      .s_tvalid,
      .s_tready,
      .m_tdata,
      .m_tkeep(),
      .m_tuser,
      .m_tlast,
      .m_tvalid,
      .m_tready,
      .event_valid,
      .event_ready,
      .refuse,
      .refuse_reason(fpgacm_wire_pkg::REASON_CONSUMER),
      .event_kind,
      .event_cause,
      .event_reason(),
      .event_slot,
      .event_service(),
      .event_peer_guid(),
      .event_user,
      .event_qp_type,
      .event_qp_num(),
      .event_dest_qp_num,
      .event_rq_psn,
      .event_sq_psn,
      .event_mtu,
      .event_pkey(),
      .event_dlid(),
      .event_sl(),
      .event_traffic_class,
      .event_max_rd_atomic(),
      .event_max_dest_rd_atomic(event_reads),
      .event_retry_cnt,
      .event_rnr_retry,
      .event_timeout,
      .peek_index,
      .peek_byte,
      .private_index,
      .private_byte(is_of_control ? window_byte : ring_byte),
      .command_valid,
      .command_ready,
      .command,
      .command_slot(12'(commands_control)),
      .dropped,
      .idle(),
      .rejected_req(was_refused)
  );
  /* verilator lint_on PINCONNECTEMPTY */

  // The stream.

  fpgacm_ring_record #(
      .CHUNK_BYTES(CHUNK_BYTES),
      .FRAMES(FRAMES)
  ) ring (
      .clk,
      .reads(reads_q),
      .is_done,
      .peek_index,
      .peek_byte,
      .has_ring,
      .is_usable,
      .address(ring_address),
      .length(ring_length),
      .rkey(ring_rkey),
      .slot_shift,
      .has_flags,
      .is_uc,
      .runs_free,
      .private_index,
      .private_byte(ring_byte)
  );

  assign is_open = is_open_q;
  assign was_established = event_valid && (event_kind == fpgacm_pkg::ESTABLISHED) && !is_of_control;
  assign connected = connected_q;
  assign awaits_rtu = is_open_q && has_ring && !connected_q;
  assign streaming = streaming_q;
  assign last_close = last_close_q;

  always_ff @(posedge clk) begin
    reads_q <= opens_stream && (reads_q || may_change) && !is_done;
    if (reads_q) begin
      is_uc <= event_qp_type == fpgacm_pkg::UC;
      peer_address <= event_user;
      traffic_class <= event_traffic_class;
      dest_qp_num <= event_dest_qp_num;
      sq_psn <= event_sq_psn;
      rq_psn <= event_rq_psn;
      path_mtu <= event_mtu;
      timeout <= (event_timeout < LEAST_TIMEOUT) ? LEAST_TIMEOUT : event_timeout;
      retry_cnt <= event_retry_cnt;
      rnr_retry <= event_rnr_retry;
    end

    if (command_ready && !commands_control) begin
      must_tell_q <= 1'b0;
      must_disconnect_q <= must_disconnect_q && must_tell_q;
      must_probe_q <= 1'b0;  // Any other command settles the doubt too.
    end
    if (was_heard) must_tell_q <= 1'b1;
    if (doubts_host && connected_q) must_probe_q <= 1'b1;
    if (disconnect && is_open_q) begin
      must_disconnect_q <= 1'b1;
      streaming_q <= 1'b0;
    end

    if (opens_stream && is_done) is_open_q <= !refuse;
    if (was_established) begin
      connected_q <= 1'b1;
      streaming_q <= has_ring && !must_disconnect_q && !disconnect;
    end
    if (closes_stream && is_open_q && has_ring) begin
      last_close_q <= has_given_up ? fpgacm_pkg::DISCONNECTED : event_cause;
    end
    if (rst || closes_stream) begin
      reads_q <= 1'b0;
      is_open_q <= 1'b0;
      connected_q <= 1'b0;
      streaming_q <= 1'b0;
      must_tell_q <= 1'b0;
      must_probe_q <= 1'b0;
      must_disconnect_q <= 1'b0;
    end
    if (rst) last_close_q <= fpgacm_pkg::NO_CAUSE;
  end

  // The registers. Their values are set a cycle before they open.

  fpgacm_window_record #(
      .BYTES(REGISTER_BYTES)
  ) window (
      .clk,
      .rkey(control_rkey),
      .private_index,
      .private_byte(window_byte)
  );

  assign control_is_open = HAS_CONTROL && control_is_open_q;
  // It is new for each connection, and never 0.
  assign control_rkey = {8'd1, control_rq_psn};

  always_ff @(posedge clk) begin
    control_is_set_q <= sets_control && !control_is_set_q;
    if (sets_control) begin
      control_address <= event_user;
      control_traffic_class <= event_traffic_class;
      control_dest_qp_num <= event_dest_qp_num;
      control_rq_psn <= event_rq_psn;
      control_mtu <= event_mtu;
      control_may_read <= event_reads != 0;
    end
    if (control_is_set_q) control_is_open_q <= 1'b1;

    if (command_ready) begin
      control_must_tell_q <= 1'b0;
      control_must_disconnect_q <= 1'b0;
    end
    if (control_was_heard && control_is_open_q) control_must_tell_q <= 1'b1;
    if (control_disconnect && control_is_open_q) control_must_disconnect_q <= 1'b1;
    if (rst || (closes && is_of_control)) begin
      control_is_set_q <= 1'b0;
      control_is_open_q <= 1'b0;
      control_must_tell_q <= 1'b0;
      control_must_disconnect_q <= 1'b0;
    end
  end
endmodule
