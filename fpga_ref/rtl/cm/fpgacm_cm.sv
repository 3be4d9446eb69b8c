// The passive side of the CM, for SLOTS connections. It does one thing at a time, and for each
// looks at the slots in turn, so its logic does not grow with their number. docs/rtl.md has the
// ports.
module fpgacm_cm #(
    parameter int                     WIDTH       = 64,
    parameter int                     SLOTS       = 1,
    parameter int                     USER_WIDTH  = 80,  // Of the peer's address, in tuser.
    parameter int                     SERVICES    = 3,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS = {fpgacm_wire_pkg::DEFAULT_IB_PORT_SERVICE_ID,
                                                     fpgacm_wire_pkg::DEFAULT_IP_SERVICE_ID,
                                                     fpgacm_wire_pkg::DEFAULT_SERVICE_ID},
    parameter logic [2:0]  QP_TYPES             = 3'b111,   // XRC, UC, RC.
    parameter logic [23:0] FIRST_QPN            = 24'h100,  // Slot n has FIRST_QPN + n.
    parameter logic [7:0]  RESPONDER_RESOURCES  = 1,        // READs that your core serves
    parameter logic [7:0]  INITIATOR_DEPTH      = 1,        // and issues at once.
    parameter logic [4:0]  ACK_DELAY            = 15,
    parameter logic [2:0]  RNR_RETRY            = 7,
    // Caps on what a peer asks for, and the patience of a probe. A timeout is 4.096 us x 2^n.
    parameter logic [4:0]  MAX_RESPONSE_TIMEOUT = 20,
    parameter logic [4:0]  MAX_SERVICE_TIMEOUT  = 22,
    parameter logic [3:0]  MAX_RETRIES          = 7,
    parameter logic [4:0]  PROBE_TIMEOUT        = 16,
    parameter logic [3:0]  PROBE_RETRIES        = 3,
    // With this, the last slot and the last two services are a pool apart, for registers: RC, with
    // one READ at a time. No REQ takes, probes or closes a slot of the other pool.
    parameter bit          CONTROL_SLOT         = 0
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     seed,  // It must differ at each boot.
    input  wire logic [63:0]                     ca_guid,
    input  wire logic [3:0]                      mtu,   // The largest: 1 to 5, for 256 to 4096.

    input  wire logic [WIDTH-1:0]      s_tdata,
    input  wire logic [WIDTH/8-1:0]    s_tkeep,
    input  wire logic [USER_WIDTH-1:0] s_tuser,
    input  wire logic                  s_tlast,
    input  wire logic                  s_tvalid,
    output logic                       s_tready,

    output logic [WIDTH-1:0]           m_tdata,
    output logic [WIDTH/8-1:0]         m_tkeep,
    output logic [USER_WIDTH-1:0]      m_tuser,
    output logic                       m_tlast,
    output logic                       m_tvalid,
    input  wire logic                  m_tready,

    output logic                       event_valid,
    input  wire logic                  event_ready,
    input  wire logic                  refuse,  // These two go with event_ready, and answer OPENED.
    input  wire logic [15:0]           refuse_reason,
    output logic [1:0]                 event_kind,
    output logic [3:0]                 event_cause,
    output logic [15:0]                event_reason,
    output logic [11:0]                event_slot,
    output logic [7:0]                 event_service,
    output logic [63:0]                event_peer_guid,
    output logic [USER_WIDTH-1:0]      event_user,
    output logic [1:0]                 event_qp_type,
    output logic [23:0]                event_qp_num,
    output logic [23:0]                event_dest_qp_num,
    output logic [23:0]                event_rq_psn,
    output logic [23:0]                event_sq_psn,
    output logic [3:0]                 event_mtu,
    output logic [15:0]                event_pkey,
    output logic [15:0]                event_dlid,
    output logic [3:0]                 event_sl,
    output logic [7:0]                 event_traffic_class,
    output logic [7:0]                 event_max_rd_atomic,
    output logic [7:0]                 event_max_dest_rd_atomic,
    output logic [2:0]                 event_retry_cnt,
    output logic [2:0]                 event_rnr_retry,
    output logic [4:0]                 event_timeout,
    input  wire logic [7:0]            peek_index,  // Into the MAD that caused the event.
    output logic [7:0]                 peek_byte,   // A cycle later.

    output logic [7:0]                 private_index,  // For event_slot's REP or refusal.
    input  wire logic [7:0]            private_byte,   // At once, or a cycle later.

    input  wire logic                  command_valid,
    output logic                       command_ready,
    input  wire logic [1:0]            command,
    input  wire logic [11:0]           command_slot,

    output logic                       dropped,  // For a cycle: a frame was no message for it.
    output logic                       idle,
    output logic                       rejected_req  // For a cycle; but not for CONTROL_SLOT's.
);
  `define FPGACM_GET(F) mad[fpgacm_wire_pkg::F``_MAD_LSB+:fpgacm_wire_pkg::F``_WIDTH]

  localparam int SLOT_BITS = fpgacm_pkg::bits_for(SLOTS);
  localparam int NOW_BITS = fpgacm_pkg::NOW_BITS;
  localparam logic [4:0] LONGEST_TIMEOUT = 23;  // Two of them still fit in half of `now`'s range.

  generate
    if ((WIDTH < 8) || (WIDTH > 512) || ((WIDTH & (WIDTH - 1)) != 0)) begin : bad_width
      fpgacm_WIDTH_must_be_a_power_of_two_from_8_to_512 error ();
    end
    if ((SLOTS < 1) || (SLOTS > 4096)) begin : bad_slots
      fpgacm_SLOTS_must_be_from_1_to_4096 error ();
    end
    if ((SERVICES < 1) || (SERVICES > 256)) begin : bad_services
      fpgacm_SERVICES_must_be_from_1_to_256 error ();
    end
    if ((FIRST_QPN < 2) || ((32'(FIRST_QPN) + SLOTS) > 32'hffffff)) begin : bad_qpn
      fpgacm_FIRST_QPN_must_leave_each_QPN_from_2_to_0xfffffe error ();
    end
    if ((MAX_RESPONSE_TIMEOUT > LONGEST_TIMEOUT) || (MAX_SERVICE_TIMEOUT > LONGEST_TIMEOUT) ||
        (PROBE_TIMEOUT > LONGEST_TIMEOUT)) begin : bad_timeout
      fpgacm_each_TIMEOUT_must_be_at_most_23 error ();
    end
    if (CONTROL_SLOT && ((SLOTS < 2) || (SERVICES < 3))) begin : bad_pool
      fpgacm_CONTROL_SLOT_needs_2_SLOTS_and_3_SERVICES error ();
    end
  endgenerate

  typedef enum logic [3:0] {
    CLEAR,
    IDLE,
    LOAD,
    FETCH,
    MATCH,
    VISIT,
    NEXT,
    DECIDE,
    DRAW_ID,
    DRAW_PSN,
    LOOK_UP,
    APPLY,
    SET_DEADLINE,
    STORE,
    TELL,
    SEND
  } step_t;

  // What a walk through the slots is for.
  typedef enum logic [2:0] {
    FIND_OWNER,
    FIND_ROOM,
    CLOSE_STALE,
    PROBE_ALL,
    RUN_TIMERS,
    ONE_SLOT
  } job_t;

  // Commands, messages and time take turns, so that none can starve the others.
  localparam logic [1:0] COMMANDS_TURN = 0, MESSAGES_TURN = 1, TIMERS_TURN = 2;

  step_t step_q, step_d;
  job_t job_q, job_d;
  logic [SLOT_BITS-1:0] slot_q, slot_d;
  logic [4:0] on_q, on_d;
  logic [2:0] send_q, send_d;
  logic [15:0] reason_q, reason_d;
  logic [1:0] turn_q;
  logic is_reply_q, is_reply_d;
  logic holds_message_q, holds_message_d;
  logic has_parked_q, has_parked_d;
  logic use_parked_q, use_parked_d;
  logic must_find_room_q, must_find_room_d;
  logic then_dreq_q, then_dreq_d;
  logic then_close_stale_q, then_close_stale_d;
  logic load_q, load_d;
  logic park_q, park_d;
  logic dropped_q, dropped_d;
  logic runs_timers;

  wire discard = (step_q == IDLE) && holds_message_q;
  wire draws_id = step_q == DRAW_ID;
  wire draws_psn = step_q == DRAW_PSN;
  wire stores = (step_q == STORE) || (step_q == CLEAR);
  wire sets_deadline = step_q == SET_DEADLINE;

  // The message in hand.

  logic [7:0] in_data;
  logic [USER_WIDTH-1:0] in_user, user;
  logic in_last, in_valid, in_ready, misshapen, has_message, loading;
  logic [2047:0] mad;
  logic is_wanted, has_guid, is_control;
  logic [4:0] message, objection;
  logic [63:0] guid;
  logic [7:0] service;
  logic [1:0] qp_type;

  fpgacm_narrow #(
      .WIDTH(WIDTH)
  ) narrow (
      .clk,
      .rst,
      .s_tdata,
      .s_tkeep,
      .s_tlast,
      .s_tvalid,
      .s_tready,
      .m_tdata(in_data),
      .m_tlast(in_last),
      .m_tvalid(in_valid),
      .m_tready(in_ready)
  );
  generate
    if (WIDTH == 8) begin : user_direct
      assign in_user = s_tuser;
    end else begin : user_beside_beat
      logic [USER_WIDTH-1:0] user_q;
      always_ff @(posedge clk) if (s_tready) user_q <= s_tuser;
      assign in_user = user_q;
    end
  endgenerate
  fpgacm_cm_inbox #(
      .USER_WIDTH(USER_WIDTH)
  ) inbox (
      .clk,
      .rst,
      .s_tdata(in_data),
      .s_tuser(in_user),
      .s_tlast(in_last),
      .s_tvalid(in_valid),
      .s_tready(in_ready),
      .misshapen,
      .has_message,
      .load(load_q),
      .discard,
      .park(park_q),
      .use_parked(use_parked_q),
      .loading,
      .mad,
      .guid,
      .user,
      .peek_index,
      .peek_byte
  );
  fpgacm_cm_fields #(
      .SERVICES(SERVICES),
      .SERVICE_IDS(SERVICE_IDS),
      .QP_TYPES(QP_TYPES),
      .CONTROL_SLOT(CONTROL_SLOT)
  ) fields (
      .clk,
      .mad,
      .mtu,
      .is_wanted,
      .on(message),
      .has_guid,
      .service,
      .is_control,
      .qp_type,
      .objection
  );

  // Every message starts with its sender's ID. All but a REQ go on with ours.
  wire [31:0] sender_id = `FPGACM_GET(RTU_LOCAL_COMM_ID);
  wire [31:0] receiver_id = `FPGACM_GET(RTU_REMOTE_COMM_ID);

  // The slots. What a REQ settles is written once, and only a slot's life changes.

  logic [31:0] random, own_id, peer_id;
  logic has_random, has_alternate;
  logic [63:0] tid;
  logic [7:0] reads_served, reads_issued;
  logic [2:0] retry_count, rnr_retry_count;
  logic [4:0] ack_timeout, response_timeout;
  logic [3:0] max_retries;

  logic [2:0] state_q, timer_q, stored_state, stored_timer;
  logic [4:0] timeout_q, stored_timeout, exponent_q;
  logic [3:0] retries_q, stored_retries;
  logic [NOW_BITS-1:0] deadline_q, stored_deadline;
  logic [NOW_BITS-1:0] time_seen_q;  // `now`, as of the last run of the timers.

  wire [NOW_BITS-1:0] later = deadline_q + (NOW_BITS'(1) << exponent_q);
  wire is_last_slot = slot_q == SLOT_BITS'(SLOTS - 1);

  fpgacm_random ids_and_psns (
      .clk,
      .rst,
      .seed,
      .value(random),
      .valid(has_random),
      .ready(draws_id || draws_psn)
  );
  fpgacm_ram #(
      .WIDTH(32),
      .DEPTH(SLOTS)
  ) own_ids (
      .clk,
      .write(draws_id),
      .write_address(slot_q),
      .write_data(random),
      .read(1'b1),
      .read_address(slot_q),
      .read_data(own_id)
  );
  fpgacm_cm_requests #(
      .SLOTS(SLOTS),
      .USER_WIDTH(USER_WIDTH),
      .SERVICES(SERVICES),
      .RESPONDER_RESOURCES(RESPONDER_RESOURCES),
      .INITIATOR_DEPTH(INITIATOR_DEPTH),
      .MAX_RESPONSE_TIMEOUT(MAX_RESPONSE_TIMEOUT),
      .MAX_RETRIES(MAX_RETRIES)
  ) requests (
      .clk,
      .slot(slot_q),
      .write(draws_psn),
      .mad,
      .new_user(user),
      .new_guid(guid),
      .new_service(service),
      .new_qp_type(qp_type),
      .new_rq_psn(random[23:0]),
      .is_control,
      .user(event_user),
      .tid,
      .peer_id,
      .guid(event_peer_guid),
      .service(event_service),
      .qp_type(event_qp_type),
      .dest_qp_num(event_dest_qp_num),
      .sq_psn(event_sq_psn),
      .rq_psn(event_rq_psn),
      .mtu(event_mtu),
      .pkey(event_pkey),
      .dlid(event_dlid),
      .sl(event_sl),
      .traffic_class(event_traffic_class),
      .has_alternate,
      .reads_served,
      .reads_issued,
      .retry_count,
      .rnr_retry_count,
      .ack_timeout,
      .response_timeout,
      .max_retries
  );
  fpgacm_ram #(
      .WIDTH(15),
      .DEPTH(SLOTS)
  ) lives (
      .clk,
      .write(stores),
      .write_address(slot_q),
      .write_data({state_q, timer_q, timeout_q, retries_q}),
      .read(1'b1),
      .read_address(slot_q),
      .read_data({stored_state, stored_timer, stored_timeout, stored_retries})
  );
  fpgacm_ram #(
      .WIDTH(NOW_BITS),
      .DEPTH(SLOTS)
  ) deadlines (
      .clk,
      .write(sets_deadline),
      .write_address(slot_q),
      .write_data(later),
      .read(1'b1),
      .read_address(slot_q),
      .read_data(stored_deadline)
  );

  // How the slot compares with the message, from the step after MATCH.

  logic is_free_q, same_own_id_q, same_peer_id_q, same_guid_q, same_qpn_q, same_psn_q;
  logic names_our_qpn_q, is_due_q, names_parked_q;
  logic for_control_q, parked_for_control_q;  // Of which pool the walk is, and the parked REQ.
  logic [95:0] parked_name_q;

  wire [NOW_BITS-1:0] overdue = time_seen_q - stored_deadline;
  wire unused = &{overdue, mad, command_slot};

  always_ff @(posedge clk) begin
    is_free_q <= stored_state == fpgacm_pkg::SLOT_FREE;
    same_own_id_q <= own_id == receiver_id;
    same_peer_id_q <= peer_id == sender_id;
    same_guid_q <= event_peer_guid == guid;
    same_qpn_q <= event_dest_qp_num == `FPGACM_GET(REQ_LOCAL_QPN);
    same_psn_q <= event_sq_psn == `FPGACM_GET(REQ_STARTING_PSN);
    names_our_qpn_q <= event_qp_num == `FPGACM_GET(DREQ_REMOTE_QPN);
    is_due_q <= (stored_timer != fpgacm_pkg::TIMER_STOP) && !overdue[NOW_BITS-1];
    names_parked_q <= parked_name_q == {guid, sender_id};
    if (park_q) begin
      parked_name_q <= {guid, sender_id};
      parked_for_control_q <= for_control_q;
    end
    if (step_q == IDLE) for_control_q <= parked_for_control_q;
    if (step_q == LOAD) for_control_q <= is_control;
  end

  wire is_in_pool = !CONTROL_SLOT || (is_last_slot == for_control_q);
  wire pool_has_parked = has_parked_q && (!CONTROL_SLOT || (parked_for_control_q == for_control_q));
  wire is_senders = !is_free_q && same_guid_q && (is_in_pool || (message != fpgacm_pkg::ON_REQ));
  // A peer gives an ID or a QPN to one connection at a time, so it has lost this one.
  wire is_stale = is_senders && (same_peer_id_q || same_qpn_q);
  wire is_parked = has_parked_q && has_guid && names_parked_q;
  wire is_probed = timer_q == fpgacm_pkg::TIMER_PROBE;

  // What a walk finds. The owner has the message's two IDs; the twin has its sender's GUID and ID.

  logic has_owner_q, owner_has_qpn_q, has_twin_q, is_repeat_q;
  logic has_stale_q, has_free_q, has_two_free_q, has_probed_q;
  logic [SLOT_BITS-1:0] owner_q, twin_q, first_free_q;

  always_ff @(posedge clk) begin
    if (step_q == VISIT) begin
      if (!has_owner_q && !is_free_q && same_own_id_q && same_peer_id_q) begin
        has_owner_q <= 1'b1;
        owner_q <= slot_q;
        owner_has_qpn_q <= names_our_qpn_q;
      end
      if (!has_twin_q && is_senders && same_peer_id_q) begin
        has_twin_q <= 1'b1;
        twin_q <= slot_q;
        is_repeat_q <= same_qpn_q && same_psn_q;
      end
      if (!has_free_q) first_free_q <= slot_q;
      if (is_free_q && is_in_pool) begin
        has_free_q <= 1'b1;
        has_two_free_q <= has_free_q;
      end
      if (is_stale) has_stale_q <= 1'b1;
      if (is_probed && is_in_pool) has_probed_q <= 1'b1;
    end
    if ((step_q == IDLE) || (step_q == LOAD)) begin
      has_owner_q <= 1'b0;
      has_twin_q <= 1'b0;
      is_repeat_q <= 1'b0;
      has_stale_q <= 1'b0;
      has_free_q <= 1'b0;
      has_two_free_q <= 1'b0;
      has_probed_q <= 1'b0;
    end
  end

  // The slot's life: it is fetched, changed as the table's row says, and stored.

  logic has_row, adds_trip_q;
  logic [2:0] row_next, row_send, row_timer, new_state_q, new_timer_q;
  logic [1:0] row_kind, kind_q;
  logic [3:0] row_cause, cause_q;

  fpgacm_cm_table rows (
      .state(state_q),
      .on(on_q),
      .has_row,
      .next(row_next),
      .send(row_send),
      .timer(row_timer),
      .kind(row_kind),
      .cause(row_cause)
  );

  function automatic logic [4:0] capped(input logic [4:0] asked);
    capped = (asked <= MAX_SERVICE_TIMEOUT) ? asked : MAX_SERVICE_TIMEOUT;
  endfunction

  wire [4:0] mra_timeout = capped(`FPGACM_GET(MRA_SERVICE_TIMEOUT));
  // The peer asks for more time, so we never wait less than before.
  wire [4:0] service_timeout = (mra_timeout > response_timeout) ? mra_timeout : response_timeout;

  always_ff @(posedge clk) begin
    deadline_q <= sets_deadline ? later : time_seen_q;
    // Not in the reset itself, when `now` may still be undefined.
    if ((step_q == CLEAR) || runs_timers) time_seen_q <= now;
    if (step_q == MATCH) begin
      state_q <= stored_state;
      timer_q <= stored_timer;
      timeout_q <= stored_timeout;
      retries_q <= stored_retries;
    end
    if (step_q == LOOK_UP) begin
      new_state_q <= row_next;
      new_timer_q <= row_timer;
      kind_q <= row_kind;
      cause_q <= row_cause;
    end
    if (step_q == APPLY) begin
      state_q <= new_state_q;
      if (new_timer_q != fpgacm_pkg::TIMER_KEEP) timer_q <= new_timer_q;
      case (new_timer_q)
        fpgacm_pkg::TIMER_RESPONSE: begin
          timeout_q <= response_timeout;
          exponent_q <= response_timeout;
          retries_q <= max_retries;
        end
        fpgacm_pkg::TIMER_PROBE: begin
          timeout_q <= PROBE_TIMEOUT;
          exponent_q <= PROBE_TIMEOUT;
          retries_q <= PROBE_RETRIES;
        end
        fpgacm_pkg::TIMER_SERVICE: begin
          timeout_q <= service_timeout;
          exponent_q <= service_timeout;
        end
        default: exponent_q <= timeout_q;
      endcase
      if (on_q == fpgacm_pkg::ON_TIMEOUT) retries_q <= retries_q - 1'b1;
      // The first wait after an MRA also allows for the trip across the network.
      adds_trip_q <= new_timer_q == fpgacm_pkg::TIMER_SERVICE;
    end
    if (step_q == SET_DEADLINE) begin
      adds_trip_q <= 1'b0;
      exponent_q <= capped(ack_timeout);
    end
    if (rst) begin
      state_q <= fpgacm_pkg::SLOT_FREE;
      timer_q <= fpgacm_pkg::TIMER_STOP;
    end
  end

  // The steps.

  wire has_command = command_valid && (13'(command_slot) < 13'(SLOTS));
  wire has_sent = (send_q == fpgacm_pkg::SEND_NOTHING) || (m_tvalid && m_tready && m_tlast);

  always @* begin
    step_d = step_q;
    job_d = job_q;
    slot_d = slot_q;
    on_d = on_q;
    send_d = send_q;
    reason_d = reason_q;
    is_reply_d = is_reply_q;
    holds_message_d = holds_message_q;
    has_parked_d = has_parked_q;
    use_parked_d = use_parked_q;
    must_find_room_d = must_find_room_q;
    then_dreq_d = then_dreq_q;
    then_close_stale_d = then_close_stale_q;
    load_d = 1'b0;
    park_d = 1'b0;
    dropped_d = misshapen;
    runs_timers = 1'b0;

    case (step_q)
      CLEAR: begin
        if (is_last_slot) step_d = IDLE;
        else slot_d = slot_q + 1'b1;
      end

      IDLE: begin
        slot_d = '0;
        use_parked_d = 1'b0;
        if (holds_message_q) begin
          holds_message_d = 1'b0;
        end else if (must_find_room_q) begin
          must_find_room_d = 1'b0;
          job_d = FIND_ROOM;
          step_d = FETCH;
        end else if ((turn_q == COMMANDS_TURN) && has_command) begin
          case (command)
            fpgacm_pkg::DATA_ARRIVED: on_d = fpgacm_pkg::ON_DATA;
            fpgacm_pkg::DISCONNECT: on_d = fpgacm_pkg::ON_DISCONNECT;
            fpgacm_pkg::ABANDON: on_d = fpgacm_pkg::ON_ABANDON;
            fpgacm_pkg::PROBE: on_d = fpgacm_pkg::ON_PROBE;
          endcase
          slot_d = command_slot[SLOT_BITS-1:0];
          job_d = ONE_SLOT;
          step_d = FETCH;
        end else if ((turn_q == MESSAGES_TURN) && has_message) begin
          holds_message_d = 1'b1;
          load_d = 1'b1;
          step_d = LOAD;
        end else if ((turn_q == TIMERS_TURN) && (now != time_seen_q)) begin
          runs_timers = 1'b1;
          job_d = RUN_TIMERS;
          step_d = FETCH;
        end
      end

      LOAD: begin
        slot_d = '0;
        job_d = FIND_OWNER;
        if (!load_q && !loading) step_d = FETCH;
      end

      FETCH: step_d = MATCH;

      MATCH: step_d = VISIT;

      VISIT: begin
        step_d = NEXT;
        case (job_q)
          CLOSE_STALE: begin
            on_d = fpgacm_pkg::ON_STALE_REQ;
            if (is_stale) step_d = LOOK_UP;
          end
          PROBE_ALL: begin
            on_d = fpgacm_pkg::ON_PROBE;
            if (is_in_pool && !is_probed) step_d = LOOK_UP;
          end
          RUN_TIMERS: begin
            on_d = (retries_q == 0) ? fpgacm_pkg::ON_LAST_TIMEOUT : fpgacm_pkg::ON_TIMEOUT;
            if (is_due_q) step_d = LOOK_UP;
          end
          ONE_SLOT: step_d = LOOK_UP;
          default: ;  // It only searches.
        endcase
      end

      NEXT: begin
        then_dreq_d = 1'b0;
        then_close_stale_d = 1'b0;
        if (then_dreq_q) begin
          on_d = fpgacm_pkg::ON_DREQ;
          step_d = LOOK_UP;
        end else if (then_close_stale_q) begin
          slot_d = '0;
          job_d = CLOSE_STALE;
          step_d = FETCH;
        end else if ((job_q != ONE_SLOT) && !is_last_slot) begin
          slot_d = slot_q + 1'b1;
          step_d = FETCH;
        end else if ((job_q == FIND_OWNER) || (job_q == FIND_ROOM)) begin
          step_d = DECIDE;
        end else begin
          must_find_room_d = has_parked_q;
          step_d = IDLE;
        end
      end

      // FETCH gives the message to a slot, and SEND answers it with no slot behind the answer.
      DECIDE: begin
        step_d = IDLE;
        job_d = ONE_SLOT;
        slot_d = owner_q;
        on_d = message;
        send_d = fpgacm_pkg::SEND_REFUSAL;
        is_reply_d = 1'b1;
        if (job_q == FIND_ROOM) begin
          if (has_free_q || !has_probed_q) begin
            has_parked_d = 1'b0;
            use_parked_d = 1'b1;
            load_d = 1'b1;
            step_d = LOAD;
          end
        end else if (!is_wanted) begin
          dropped_d = 1'b1;
        end else if (message == fpgacm_pkg::ON_REQ) begin
          // The first of these that fits counts. A REQ that is refused must end no old connection.
          if (is_parked) begin
            step_d = IDLE;
          end else if (is_repeat_q) begin
            slot_d = twin_q;
            on_d = fpgacm_pkg::ON_REPEATED_REQ;
            step_d = FETCH;
          end else if (objection != 0) begin
            reason_d = 16'(objection);
            step_d = SEND;
          end else if (has_stale_q) begin
            reason_d = fpgacm_wire_pkg::REASON_STALE_CONNECTION;
            then_close_stale_d = 1'b1;
            step_d = SEND;
          end else if (pool_has_parked ? has_two_free_q : has_free_q) begin
            // One is kept for a REQ that waits.
            slot_d = first_free_q;
            step_d = DRAW_ID;
          end else if (!has_parked_q && !use_parked_q) begin
            // The slots may be held by dead peers. Each gets its REP again, and a live one answers.
            park_d = 1'b1;
            has_parked_d = 1'b1;
            holds_message_d = 1'b0;
            slot_d = '0;
            job_d = PROBE_ALL;
            step_d = FETCH;
          end else if (has_parked_q && !pool_has_parked) begin
            // The other pool's REQ has the one place to wait in. This one's peer will ask again.
            step_d = IDLE;
          end else begin
            reason_d = fpgacm_wire_pkg::REASON_NO_QP;
            step_d = SEND;
          end
        end else if (message == fpgacm_pkg::ON_DREQ) begin
          // Its sender waits for a DREP even if we have forgotten it. And it must have had our REP.
          on_d = fpgacm_pkg::ON_RTU;
          send_d = fpgacm_pkg::SEND_DREP;
          then_dreq_d = has_owner_q && owner_has_qpn_q;
          if (!has_owner_q) step_d = SEND;
          else if (owner_has_qpn_q) step_d = FETCH;
        end else if (has_owner_q) begin
          step_d = FETCH;
        end else if (is_parked) begin
          // A peer that gives up before our REP does not know our ID.
          has_parked_d = 1'b0;
        end else if (has_guid && has_twin_q) begin
          slot_d = twin_q;
          step_d = FETCH;
        end
      end

      DRAW_ID: if (has_random && (random != 0)) step_d = DRAW_PSN;

      DRAW_PSN: if (has_random) step_d = FETCH;

      LOOK_UP: begin
        send_d = row_send;
        is_reply_d = (row_send == fpgacm_pkg::SEND_DREP) || (row_send == fpgacm_pkg::SEND_APR);
        if (on_q == fpgacm_pkg::ON_REJ) reason_d = `FPGACM_GET(REJ_REASON);
        else if (on_q != fpgacm_pkg::ON_REFUSE) reason_d = '0;
        if (has_row) step_d = APPLY;
        else step_d = NEXT;
      end

      APPLY: begin
        if ((new_timer_q == fpgacm_pkg::TIMER_KEEP) && (on_q != fpgacm_pkg::ON_TIMEOUT)) begin
          step_d = STORE;
        end else begin
          step_d = SET_DEADLINE;
        end
      end

      SET_DEADLINE: if (!adds_trip_q) step_d = STORE;

      STORE: begin
        if (kind_q == fpgacm_pkg::NO_EVENT) step_d = SEND;
        else step_d = TELL;
      end

      TELL: begin
        if (event_ready && (kind_q == fpgacm_pkg::OPENED)) begin
          on_d = refuse ? fpgacm_pkg::ON_REFUSE : fpgacm_pkg::ON_ACCEPT;
          reason_d = refuse_reason;
          step_d = LOOK_UP;
        end else if (event_ready) begin
          step_d = SEND;
        end
      end

      SEND: if (has_sent) step_d = NEXT;
    endcase
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    job_q <= job_d;
    slot_q <= (SLOTS == 1) ? '0 : slot_d;
    on_q <= on_d;
    send_q <= send_d;
    reason_q <= reason_d;
    is_reply_q <= is_reply_d;
    holds_message_q <= holds_message_d;
    has_parked_q <= has_parked_d;
    use_parked_q <= use_parked_d;
    must_find_room_q <= must_find_room_d;
    then_dreq_q <= then_dreq_d;
    then_close_stale_q <= then_close_stale_d;
    load_q <= load_d;
    park_q <= park_d;
    dropped_q <= dropped_d;
    if (step_q == IDLE) turn_q <= turn_q + 1'b1;
    if (rst) begin
      step_q <= CLEAR;
      slot_q <= '0;
      holds_message_q <= 1'b0;
      has_parked_q <= 1'b0;
      must_find_room_q <= 1'b0;
      then_dreq_q <= 1'b0;
      then_close_stale_q <= 1'b0;
      load_q <= 1'b0;
      park_q <= 1'b0;
      dropped_q <= 1'b0;
      turn_q <= '0;
    end
  end

  // What goes out.

  wire is_rc = event_qp_type == fpgacm_pkg::RC;
  wire is_uc = event_qp_type == fpgacm_pkg::UC;
  wire may_begin = (step_q == IDLE) && !must_find_room_q;
  // 0 asks us to wait for ever. We wait as long as we would for any answer.
  wire [4:0] bounded_timeout = (ack_timeout == 0) ? MAX_RESPONSE_TIMEOUT : ack_timeout;

  assign command_ready = may_begin && !holds_message_q && (turn_q == COMMANDS_TURN);
  assign idle = may_begin && !has_message && !in_valid && (now == time_seen_q);
  assign dropped = dropped_q;
  assign event_valid = step_q == TELL;
  assign event_kind = kind_q;
  assign event_cause = cause_q;
  assign event_reason = reason_q;
  assign event_slot = 12'(slot_q);
  assign event_qp_num = FIRST_QPN + 24'(event_slot);
  assign event_max_rd_atomic = is_rc ? reads_issued : '0;
  assign event_max_dest_rd_atomic = is_uc ? '0 : reads_served;
  assign event_retry_cnt = is_rc ? retry_count : '0;
  assign event_rnr_retry = is_rc ? rnr_retry_count : '0;
  assign event_timeout = is_uc ? '0 : bounded_timeout;
  assign m_tuser = is_reply_q ? user : event_user;

  logic [7:0] out_data;
  logic out_last, out_valid, out_ready, out_done, written_q;

  wire writes = (step_q == SEND) && (send_q != fpgacm_pkg::SEND_NOTHING) && !written_q;

  assign rejected_req =
      out_done && (send_q == fpgacm_pkg::SEND_REFUSAL) && !(CONTROL_SLOT && for_control_q);

  always_ff @(posedge clk) written_q <= (step_q == SEND) && (written_q || out_done);

  fpgacm_cm_writer #(
      .ACK_DELAY(ACK_DELAY),
      .RNR_RETRY(RNR_RETRY)
  ) writer (
      .clk,
      .rst,
      .writes,
      .done(out_done),
      .send(send_q),
      .is_reply(is_reply_q),
      .tid(is_reply_q ? `FPGACM_GET(MAD_HEADER_TID) : tid),
      .local_id(is_reply_q ? receiver_id : own_id),
      .remote_id(is_reply_q ? sender_id : peer_id),
      .reason(reason_q),
      .ca_guid,
      .mtu,
      .local_qpn(event_qp_num),
      .remote_qpn(event_dest_qp_num),
      .starting_psn(event_rq_psn),
      .responder_resources(reads_served),
      .initiator_depth(reads_issued),
      .is_xrc(event_qp_type == fpgacm_pkg::XRC),
      .has_alternate,
      .private_index,
      .private_byte,
      .m_tdata(out_data),
      .m_tlast(out_last),
      .m_tvalid(out_valid),
      .m_tready(out_ready)
  );
  fpgacm_widen #(
      .WIDTH(WIDTH)
  ) widen (
      .clk,
      .rst,
      .s_tdata(out_data),
      .s_tlast(out_last),
      .s_tvalid(out_valid),
      .s_tready(out_ready),
      .m_tdata,
      .m_tkeep,
      .m_tlast,
      .m_tvalid,
      .m_tready
  );

  `undef FPGACM_GET
endmodule
