// The passive side of the CM, for SLOTS connections. It does one thing at a time, and for each
// looks at the slots in turn, so its logic does not grow with their number. docs/rtl.md has the ports.
module fpgacm_cm #(
    parameter int                     WIDTH               = 64,
    parameter int                     SLOTS               = 1,
    parameter int                     USER_WIDTH          = 80,  // Of the peer's address, in tuser.
    parameter int                     SERVICES            = 3,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS         = {fpgacm_wire_pkg::DEFAULT_IB_PORT_SERVICE_ID,
                                                            fpgacm_wire_pkg::DEFAULT_IP_SERVICE_ID,
                                                            fpgacm_wire_pkg::DEFAULT_SERVICE_ID},
    parameter logic [2:0]             QP_TYPES            = 3'b111,   // XRC, UC, RC.
    parameter logic [23:0]            FIRST_QPN           = 24'h100,  // Slot n has FIRST_QPN + n.
    parameter logic [7:0]             RESPONDER_RESOURCES = 1,        // READs that your core serves
    parameter logic [7:0]             INITIATOR_DEPTH     = 1,        // and issues at once.
    parameter logic [4:0]             ACK_DELAY           = 15,
    parameter logic [2:0]             RNR_RETRY           = 7,
    // Caps on what a peer asks for, and the patience of a probe. A timeout is 4.096 us x 2^n.
    parameter logic [4:0]             MAX_RESPONSE_TIMEOUT = 20,
    parameter logic [4:0]             MAX_SERVICE_TIMEOUT  = 22,
    parameter logic [3:0]             MAX_RETRIES          = 7,
    parameter logic [4:0]             PROBE_TIMEOUT        = 16,
    parameter logic [3:0]             PROBE_RETRIES        = 3
) (
    input  logic                            clk,
    input  logic                            rst,
    input  logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  logic [63:0]                     seed,  // It must differ at each boot.
    input  logic [63:0]                     ca_guid,
    input  logic [3:0]                      mtu,   // The largest: 1 to 5, for 256 to 4096.

    input  logic [WIDTH-1:0]      s_tdata,
    input  logic [WIDTH/8-1:0]    s_tkeep,
    input  logic [USER_WIDTH-1:0] s_tuser,
    input  logic                  s_tlast,
    input  logic                  s_tvalid,
    output logic                  s_tready,

    output logic [WIDTH-1:0]      m_tdata,
    output logic [WIDTH/8-1:0]    m_tkeep,
    output logic [USER_WIDTH-1:0] m_tuser,
    output logic                  m_tlast,
    output logic                  m_tvalid,
    input  logic                  m_tready,

    output logic                  event_valid,
    input  logic                  event_ready,
    input  logic                  refuse,  // These two go with event_ready, and answer OPENED.
    input  logic [15:0]           refuse_reason,
    output logic [1:0]            event_kind,
    output logic [3:0]            event_cause,
    output logic [15:0]           event_reason,
    output logic [11:0]           event_slot,
    output logic [7:0]            event_service,
    output logic [63:0]           event_peer_guid,
    output logic [USER_WIDTH-1:0] event_user,
    output logic [1:0]            event_qp_type,
    output logic [23:0]           event_qp_num,
    output logic [23:0]           event_dest_qp_num,
    output logic [23:0]           event_rq_psn,
    output logic [23:0]           event_sq_psn,
    output logic [3:0]            event_mtu,
    output logic [15:0]           event_pkey,
    output logic [15:0]           event_dlid,
    output logic [3:0]            event_sl,
    output logic [7:0]            event_traffic_class,
    output logic [7:0]            event_max_rd_atomic,
    output logic [7:0]            event_max_dest_rd_atomic,
    output logic [2:0]            event_retry_cnt,
    output logic [2:0]            event_rnr_retry,
    output logic [4:0]            event_timeout,
    input  logic [7:0]            peek_index,  // Into the MAD that caused the event.
    output logic [7:0]            peek_byte,   // A cycle later.

    output logic [7:0]            private_index,  // Into the private data for event_slot's REP or refusal.
    input  logic [7:0]            private_byte,   // At once, or a cycle later.

    input  logic                  command_valid,
    output logic                  command_ready,
    input  logic [1:0]            command,
    input  logic [11:0]           command_slot,

    output logic                  dropped,  // For a cycle: a frame was no CM message for a responder.
    output logic                  idle
);
  `define GET(F) mad[fpgacm_wire_pkg::F``_MAD_LSB +: fpgacm_wire_pkg::F``_WIDTH]
  `define LESSER(A, B) ((A) <= (B) ? (A) : (B))

  localparam int SLOT_BITS = fpgacm_pkg::bits_for(SLOTS);
  localparam int SERVICE_BITS = fpgacm_pkg::bits_for(SERVICES);
  localparam int NOW_BITS = fpgacm_pkg::NOW_BITS;

`ifndef SYNTHESIS
  initial begin
    if (WIDTH < 8 || WIDTH > 512 || (WIDTH & WIDTH - 1) != 0) $fatal(1, "WIDTH: a power of two from 8 to 512");
    if (SLOTS < 1 || SLOTS > 4096) $fatal(1, "SLOTS: 1 to 4096");
    if (FIRST_QPN < 2 || 32'(FIRST_QPN) + SLOTS > 'hffffff) $fatal(1, "FIRST_QPN: QPNs are 2 to 0xfffffe");
    if (MAX_RESPONSE_TIMEOUT > 23 || MAX_SERVICE_TIMEOUT > 23 || PROBE_TIMEOUT > 23) $fatal(1, "timeouts: at most 23");
  end
`endif

  localparam logic [3:0] CLEAR = 0, IDLE = 1, LOAD = 2, FETCH = 3, MATCH = 4, VISIT = 5, NEXT = 6, DECIDE = 7,
      DRAW_ID = 8, DRAW_PSN = 9, LOOK_UP = 10, APPLY = 11, SET_DEADLINE = 12, STORE = 13, TELL = 14, SEND = 15;
  // What a walk through the slots is for.
  localparam logic [2:0] FIND_OWNER = 0, FIND_ROOM = 1, CLOSE_STALE = 2, PROBE_ALL = 3, RUN_TIMERS = 4, ONE_SLOT = 5;

  logic [3:0] step;
  logic [2:0] job;
  logic [SLOT_BITS-1:0] slot;
  logic [4:0] on;

  // The message in hand.

  logic [7:0] in_data;
  logic [USER_WIDTH-1:0] in_user, user;
  logic in_last, in_valid, in_ready, misshapen, has_message, load, discard, park, use_parked, loading;
  logic [2047:0] mad;
  logic is_wanted, has_guid;
  logic [4:0] message, objection;
  logic [63:0] guid;
  logic [7:0] service;
  logic [1:0] qp_type;

  fpgacm_narrow #(.WIDTH(WIDTH)) narrow (
      .clk, .rst, .s_tdata, .s_tkeep, .s_tlast, .s_tvalid, .s_tready,
      .m_tdata(in_data), .m_tlast(in_last), .m_tvalid(in_valid), .m_tready(in_ready)
  );
  if (WIDTH == 8) begin : user_direct
    assign in_user = s_tuser;
  end else begin : user_beside_beat
    always_ff @(posedge clk) if (s_tready) in_user <= s_tuser;
  end
  fpgacm_cm_inbox #(.USER_WIDTH(USER_WIDTH)) inbox (
      .s_tdata(in_data), .s_tuser(in_user), .s_tlast(in_last), .s_tvalid(in_valid), .s_tready(in_ready), .*
  );
  fpgacm_cm_fields #(.SERVICES(SERVICES), .SERVICE_IDS(SERVICE_IDS), .QP_TYPES(QP_TYPES)) fields (.on(message), .*);

  // Every message starts with its sender's ID. All but a REQ go on with ours.
  wire [31:0] sender_id = `GET(RTU_LOCAL_COMM_ID);
  wire [31:0] receiver_id = `GET(RTU_REMOTE_COMM_ID);

  // The slots. What a REQ settles is written once, and only a slot's life changes.

  logic [31:0] random, own_id, peer_id;
  logic has_random;
  logic [63:0] tid;
  logic [SERVICE_BITS-1:0] service_index;
  logic [7:0] reads_served;
  logic [2:0] retry_count, rnr_retry_count;
  logic [4:0] ack_timeout, response_timeout;
  logic [3:0] max_retries;
  logic has_alternate;

  logic [2:0] state, timer, stored_state, stored_timer;
  logic [4:0] timeout, stored_timeout;
  logic [3:0] retries, stored_retries;
  logic [NOW_BITS-1:0] deadline, later, stored_deadline;
  logic [NOW_BITS-1:0] time_seen;  // `now`, as of the last run of the timers.
  logic [7:0] reads_issued;

  fpgacm_random ids_and_psns (
      .clk, .rst, .seed, .value(random), .valid(has_random), .ready(step == DRAW_ID || step == DRAW_PSN)
  );
  fpgacm_ram #(.WIDTH(32), .DEPTH(SLOTS)) own_ids (
      .clk, .write(step == DRAW_ID), .write_address(slot), .write_data(random),
      .read(1'b1), .read_address(slot), .read_data(own_id)
  );
  fpgacm_ram #(.WIDTH(319 + SERVICE_BITS + USER_WIDTH), .DEPTH(SLOTS)) requests (
      .clk, .write(step == DRAW_PSN), .write_address(slot), .read(1'b1), .read_address(slot),
      .write_data({
        user, `GET(MAD_HEADER_TID), sender_id, guid, service[SERVICE_BITS-1:0], qp_type,
        `GET(REQ_LOCAL_QPN), `GET(REQ_STARTING_PSN), random[23:0],
        `GET(REQ_PATH_MTU), `GET(REQ_PKEY), `GET(REQ_PRIMARY_LOCAL_LID), `GET(REQ_PRIMARY_SL),
        `GET(REQ_PRIMARY_TRAFFIC_CLASS), `GET(REQ_ALTERNATE_LOCAL_LID) != 0,
        `LESSER(`GET(REQ_INITIATOR_DEPTH), RESPONDER_RESOURCES),
        qp_type == fpgacm_pkg::XRC ? 8'd0 : `LESSER(`GET(REQ_RESPONDER_RESOURCES), INITIATOR_DEPTH),
        `GET(REQ_RETRY_COUNT), `GET(REQ_RNR_RETRY_COUNT), `GET(REQ_PRIMARY_LOCAL_ACK_TIMEOUT),
        `LESSER(`GET(REQ_LOCAL_CM_RESPONSE_TIMEOUT), MAX_RESPONSE_TIMEOUT),
        `LESSER(`GET(REQ_MAX_CM_RETRIES), MAX_RETRIES)
      }),
      .read_data({
        event_user, tid, peer_id, event_peer_guid, service_index, event_qp_type,
        event_dest_qp_num, event_sq_psn, event_rq_psn,
        event_mtu, event_pkey, event_dlid, event_sl,
        event_traffic_class, has_alternate,
        reads_served,
        reads_issued,
        retry_count, rnr_retry_count, ack_timeout,
        response_timeout,
        max_retries
      })
  );
  fpgacm_ram #(.WIDTH(15), .DEPTH(SLOTS)) lives (
      .clk, .write(step == STORE || step == CLEAR), .write_address(slot), .write_data({state, timer, timeout, retries}),
      .read(1'b1), .read_address(slot), .read_data({stored_state, stored_timer, stored_timeout, stored_retries})
  );
  fpgacm_ram #(.WIDTH(NOW_BITS), .DEPTH(SLOTS)) deadlines (
      .clk, .write(step == SET_DEADLINE), .write_address(slot), .write_data(later),
      .read(1'b1), .read_address(slot), .read_data(stored_deadline)
  );

  // How the slot compares with the message, from the step after MATCH.

  logic is_free, same_own_id, same_peer_id, same_guid, same_qpn, same_psn, names_our_qpn, is_due;
  logic has_parked, names_parked;
  logic [95:0] parked_name;
  wire [NOW_BITS-1:0] overdue = time_seen - stored_deadline;
  wire unused = &{overdue, service, mad, command_slot};

  always_ff @(posedge clk) begin
    is_free <= stored_state == fpgacm_pkg::SLOT_FREE;
    same_own_id <= own_id == receiver_id;
    same_peer_id <= peer_id == sender_id;
    same_guid <= event_peer_guid == guid;
    same_qpn <= event_dest_qp_num == `GET(REQ_LOCAL_QPN);
    same_psn <= event_sq_psn == `GET(REQ_STARTING_PSN);
    names_our_qpn <= event_qp_num == `GET(DREQ_REMOTE_QPN);
    is_due <= stored_timer != fpgacm_pkg::TIMER_STOP && !overdue[NOW_BITS-1];
    names_parked <= parked_name == {guid, sender_id};
    if (park) parked_name <= {guid, sender_id};
  end

  // A peer gives an ID or a QPN to one connection at a time, so it has lost this one.
  wire is_stale = !is_free && same_guid && (same_peer_id || same_qpn);
  wire is_parked = has_parked && has_guid && names_parked;

  // What a walk finds. `owner` has the message's two IDs; `twin` has its sender's GUID and ID.

  logic has_owner, has_twin, owner_has_qpn, is_repeat, has_stale, has_free, has_two_free, has_probed;
  logic [SLOT_BITS-1:0] owner, twin, first_free;

  always_ff @(posedge clk) begin
    if (step == VISIT) begin
      if (!has_owner && !is_free && same_own_id && same_peer_id)
        {has_owner, owner, owner_has_qpn} <= {1'b1, slot, names_our_qpn};
      if (!has_twin && !is_free && same_guid && same_peer_id)
        {has_twin, twin, is_repeat} <= {1'b1, slot, same_qpn && same_psn};
      if (!has_free) first_free <= slot;
      if (is_free) {has_free, has_two_free} <= {1'b1, has_free};
      if (is_stale) has_stale <= 1'b1;
      if (timer == fpgacm_pkg::TIMER_PROBE) has_probed <= 1'b1;
    end
    if (step == IDLE || step == LOAD) {has_owner, has_twin, is_repeat, has_stale, has_free, has_two_free, has_probed} <= '0;
  end

  // The table, and the steps.

  logic has_row, written, out_done, is_reply, then_dreq, then_close_stale, must_find_room, adds_trip;
  logic [2:0] row_next, row_send, row_timer, send, new_state, new_timer;
  logic [1:0] row_kind, turn;
  logic [3:0] row_cause;
  logic [4:0] exponent;

  fpgacm_cm_table rows (
      .state, .on, .has_row, .next(row_next), .send(row_send), .timer(row_timer), .kind(row_kind), .cause(row_cause)
  );

  wire is_last_slot = slot == SLOT_BITS'(SLOTS - 1);
  wire [4:0] mra_timeout = `LESSER(`GET(MRA_SERVICE_TIMEOUT), MAX_SERVICE_TIMEOUT);
  logic holds_message, out_valid;

  assign later = deadline + (NOW_BITS'(1) << exponent);
  assign command_ready = step == IDLE && !must_find_room && !holds_message && turn == 0;
  assign discard = step == IDLE && holds_message;
  assign idle = step == IDLE && !must_find_room && !has_message && !in_valid && now == time_seen;

  task automatic begin_walk(input logic [2:0] purpose);
    {job, slot, step} <= {purpose, SLOT_BITS'(0), FETCH};
  endtask

  task automatic deliver(input logic [SLOT_BITS-1:0] to, input logic [4:0] what);
    {job, slot, on, step} <= {ONE_SLOT, to, what, FETCH};
  endtask

  task automatic reply(input logic [2:0] what, input logic [15:0] why);
    {job, send, is_reply, event_reason, step} <= {ONE_SLOT, what, 1'b1, why, SEND};
  endtask

  // Commands, messages and time take turns, so that none can starve the others.
  task automatic choose_work;
    turn <= turn + 1'b1;
    use_parked <= 1'b0;
    if (holds_message) begin
      holds_message <= 1'b0;
    end else if (must_find_room) begin
      must_find_room <= 1'b0;
      begin_walk(FIND_ROOM);
    end else if (turn == 0 && command_valid && 13'(command_slot) < 13'(SLOTS)) begin
      deliver(command_slot[SLOT_BITS-1:0], command == fpgacm_pkg::DATA_ARRIVED ? fpgacm_pkg::ON_DATA :
              command == fpgacm_pkg::DISCONNECT ? fpgacm_pkg::ON_DISCONNECT : fpgacm_pkg::ON_ABANDON);
    end else if (turn == 1 && has_message) begin
      {holds_message, load, step} <= {2'b11, LOAD};
    end else if (turn == 2 && now != time_seen) begin
      time_seen <= now;
      begin_walk(RUN_TIMERS);
    end
  endtask

  // The first of these that fits counts. A REQ that is refused must end no old connection.
  task automatic decide_on_req;
    if (is_parked) begin
      step <= IDLE;
    end else if (is_repeat) begin
      deliver(twin, fpgacm_pkg::ON_REPEATED_REQ);
    end else if (objection != 0) begin
      reply(fpgacm_pkg::SEND_REFUSAL, 16'(objection));
    end else if (has_stale) begin
      reply(fpgacm_pkg::SEND_REFUSAL, fpgacm_wire_pkg::REASON_STALE_CONNECTION);
      then_close_stale <= 1'b1;
    end else if (has_parked ? has_two_free : has_free) begin  // One is kept for a REQ that waits.
      {slot, step} <= {first_free, DRAW_ID};
    end else if (!has_parked && !use_parked) begin
      // The slots may be held by dead peers. Each gets its REP again, and a live one answers.
      {park, has_parked, holds_message} <= 3'b110;
      begin_walk(PROBE_ALL);
    end else begin
      reply(fpgacm_pkg::SEND_REFUSAL, fpgacm_wire_pkg::REASON_NO_QP);
    end
  endtask

  task automatic decide;
    step <= IDLE;
    if (job == FIND_ROOM) begin
      if (has_free || !has_probed) {has_parked, use_parked, load, step} <= {3'b011, LOAD};
    end else if (!is_wanted) begin
      dropped <= 1'b1;
    end else if (message == fpgacm_pkg::ON_REQ) begin
      decide_on_req;
    end else if (message == fpgacm_pkg::ON_DREQ) begin
      // Its sender waits for a DREP even if we have forgotten it. And it must have had our REP.
      if (!has_owner) reply(fpgacm_pkg::SEND_DREP, '0);
      else if (owner_has_qpn) deliver(owner, fpgacm_pkg::ON_RTU);
      then_dreq <= has_owner && owner_has_qpn;
    end else if (has_owner) begin
      deliver(owner, message);
    end else if (is_parked) begin  // A peer that gives up before our REP does not know our ID.
      has_parked <= 1'b0;
    end else if (has_guid && has_twin) begin
      deliver(twin, message);
    end
  endtask

  task automatic visit;
    step <= NEXT;
    case (job)
      CLOSE_STALE: if (is_stale) {on, step} <= {fpgacm_pkg::ON_STALE_REQ, LOOK_UP};
      PROBE_ALL: if (timer != fpgacm_pkg::TIMER_PROBE) {on, step} <= {fpgacm_pkg::ON_PROBE, LOOK_UP};
      RUN_TIMERS:
      if (is_due) {on, step} <= {retries == 0 ? fpgacm_pkg::ON_LAST_TIMEOUT : fpgacm_pkg::ON_TIMEOUT, LOOK_UP};
      ONE_SLOT: step <= LOOK_UP;
      default: ;
    endcase
  endtask

  task automatic apply;
    state <= new_state;
    if (new_timer != fpgacm_pkg::TIMER_KEEP) timer <= new_timer;
    case (new_timer)
      fpgacm_pkg::TIMER_RESPONSE: {timeout, exponent, retries} <= {{2{response_timeout}}, max_retries};
      fpgacm_pkg::TIMER_PROBE: {timeout, exponent, retries} <= {{2{PROBE_TIMEOUT}}, PROBE_RETRIES};
      // The peer asks for more time, so we never wait less than before.
      fpgacm_pkg::TIMER_SERVICE: {timeout, exponent} <= {2{mra_timeout > response_timeout ? mra_timeout : response_timeout}};
      default: exponent <= timeout;
    endcase
    if (on == fpgacm_pkg::ON_TIMEOUT) retries <= retries - 1'b1;
    adds_trip <= new_timer == fpgacm_pkg::TIMER_SERVICE;
    step <= STORE;
    if (new_timer != fpgacm_pkg::TIMER_KEEP || on == fpgacm_pkg::ON_TIMEOUT) step <= SET_DEADLINE;
  endtask

  task automatic go_on;
    {then_dreq, then_close_stale} <= '0;
    if (then_dreq) begin
      {on, step} <= {fpgacm_pkg::ON_DREQ, LOOK_UP};
    end else if (then_close_stale) begin
      begin_walk(CLOSE_STALE);
    end else if (job != ONE_SLOT && !is_last_slot) begin
      {slot, step} <= {slot + 1'b1, FETCH};
    end else if (job == FIND_OWNER || job == FIND_ROOM) begin
      step <= DECIDE;
    end else begin
      {must_find_room, step} <= {has_parked, IDLE};
    end
  endtask

  always_ff @(posedge clk) begin
    {load, park} <= '0;
    dropped <= misshapen;
    deadline <= step == SET_DEADLINE ? later : time_seen;
    case (step)
      CLEAR: {slot, step} <= is_last_slot ? {slot, IDLE} : {slot + 1'b1, CLEAR};
      IDLE: choose_work;
      LOAD: if (!load && !loading) begin_walk(FIND_OWNER);
      FETCH: step <= MATCH;
      MATCH: {state, timer, timeout, retries, step} <= {stored_state, stored_timer, stored_timeout, stored_retries, VISIT};
      VISIT: visit;
      NEXT: go_on;
      DECIDE: decide;
      DRAW_ID: if (has_random && random != 0) step <= DRAW_PSN;
      DRAW_PSN: if (has_random) deliver(slot, fpgacm_pkg::ON_REQ);
      LOOK_UP: begin
        {new_state, send, new_timer, event_kind, event_cause} <= {row_next, row_send, row_timer, row_kind, row_cause};
        is_reply <= row_send == fpgacm_pkg::SEND_DREP || row_send == fpgacm_pkg::SEND_APR;
        if (on != fpgacm_pkg::ON_REFUSE) event_reason <= on == fpgacm_pkg::ON_REJ ? `GET(REJ_REASON) : '0;
        step <= has_row ? APPLY : NEXT;
      end
      APPLY: apply;
      SET_DEADLINE: begin
        // The first wait after an MRA also allows for the trip across the network.
        {adds_trip, exponent} <= {1'b0, `LESSER(ack_timeout, MAX_SERVICE_TIMEOUT)};
        if (!adds_trip) step <= STORE;
      end
      STORE: step <= event_kind != fpgacm_pkg::NO_EVENT ? TELL : SEND;
      TELL:
      if (event_ready && event_kind == fpgacm_pkg::OPENED) begin
        {on, event_reason, step} <= {refuse ? fpgacm_pkg::ON_REFUSE : fpgacm_pkg::ON_ACCEPT, refuse_reason, LOOK_UP};
      end else if (event_ready) begin
        step <= SEND;
      end
      default: if (send == fpgacm_pkg::SEND_NOTHING || (m_tvalid && m_tready && m_tlast)) step <= NEXT;
    endcase
    if (step != SEND) written <= 1'b0;
    else if (out_done) written <= 1'b1;
    if (rst) begin
      {step, slot, state, timer, time_seen} <= {CLEAR, SLOT_BITS'(0), fpgacm_pkg::SLOT_FREE, fpgacm_pkg::TIMER_STOP, now};
      {turn, has_parked, holds_message, must_find_room, then_dreq, then_close_stale, load, park, dropped} <= '0;
    end
  end

  // What goes out.

  wire is_rc = event_qp_type == fpgacm_pkg::RC;
  wire is_uc = event_qp_type == fpgacm_pkg::UC;

  assign event_valid = step == TELL;
  assign event_slot = SLOTS == 1 ? '0 : 12'(slot);
  assign event_service = 8'(service_index);
  assign event_qp_num = FIRST_QPN + 24'(event_slot);
  assign event_max_rd_atomic = is_rc ? reads_issued : '0;
  assign event_max_dest_rd_atomic = is_uc ? '0 : reads_served;
  assign {event_retry_cnt, event_rnr_retry} = is_rc ? {retry_count, rnr_retry_count} : '0;
  assign event_timeout = is_uc ? '0 : ack_timeout == 0 ? 5'd1 : ack_timeout;  // 0 would wait for ever.
  assign m_tuser = is_reply ? user : event_user;

  logic [7:0] out_data;
  logic out_last, out_ready;

  fpgacm_cm_writer #(.ACK_DELAY(ACK_DELAY), .RNR_RETRY(RNR_RETRY)) writer (
      .clk, .rst, .writes(step == SEND && send != fpgacm_pkg::SEND_NOTHING && !written), .done(out_done),
      .send, .is_reply, .tid(is_reply ? `GET(MAD_HEADER_TID) : tid),
      .local_id(is_reply ? receiver_id : own_id), .remote_id(is_reply ? sender_id : peer_id),
      .reason(event_reason), .ca_guid, .mtu, .local_qpn(event_qp_num), .remote_qpn(event_dest_qp_num),
      .starting_psn(event_rq_psn), .responder_resources(reads_served), .initiator_depth(reads_issued),
      .is_xrc(event_qp_type == fpgacm_pkg::XRC), .has_alternate, .private_index, .private_byte,
      .m_tdata(out_data), .m_tlast(out_last), .m_tvalid(out_valid), .m_tready(out_ready)
  );
  fpgacm_widen #(.WIDTH(WIDTH)) widen (
      .clk, .rst, .s_tdata(out_data), .s_tlast(out_last), .s_tvalid(out_valid), .s_tready(out_ready),
      .m_tdata, .m_tkeep, .m_tlast, .m_tvalid, .m_tready
  );

  `undef GET
  `undef LESSER
endmodule
