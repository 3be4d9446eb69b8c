// This goes inside fpgacm_cm, with its RAM of lives cut out and modelled here.

logic has_begun = 0;
logic [SLOTS-1:0] is_open;  // As the user's logic knows it, by the events.
logic [3*SLOTS-1:0] kept;
logic [2:0] kept_read;

wire [2:0] own = kept[3*slot_q+:3];
wire is_searching = job_q == FIND_OWNER || job_q == FIND_ROOM;
wire is_walking = step_q == FETCH || step_q == MATCH || step_q == VISIT || step_q == NEXT;
wire is_changing = step_q >= LOOK_UP;

holds #(18) event_holds (.clk, .rst(rst || !has_begun), .valid(event_valid), .ready(event_ready),
                         .beat({event_kind, event_cause, event_slot}));

always @(posedge clk) begin
  has_begun <= 1;
  kept_read <= own;
  if (step_q == STORE || step_q == CLEAR) kept[3*slot_q+:3] <= state_q;
  if (event_valid && event_ready) is_open[slot_q] <= event_kind != fpgacm_pkg::CLOSED;
  if (rst) is_open <= 0;
end

always @* begin
  assume (has_begun || rst);
  assume (stored_state == kept_read);
end

// The property. A REQ is written only into a slot of its pool that nobody holds, and each slot is
// opened, perhaps established, and closed, in that order.
always @* begin
  if (has_begun && (step_q == DRAW_ID || step_q == DRAW_PSN)) assert (!is_open[slot_q]);
  if (has_begun && (step_q == DRAW_ID || step_q == DRAW_PSN)) assert (is_in_pool);
  if (has_begun && event_valid) assert (is_open[slot_q] == (event_kind != fpgacm_pkg::OPENED));
end

// What else always holds, which induction needs to know.
for (genvar each = 0; each < SLOTS; each++) begin
  wire is_kept_free = kept[3*each+:3] == fpgacm_pkg::SLOT_FREE;
  always @* begin
    if (has_begun && step_q == CLEAR) assert (!is_open[each] && (each >= slot_q || is_kept_free));
    else if (has_begun && !(step_q == TELL && each == slot_q)) assert (is_open[each] == !is_kept_free);
  end
end

always @* begin
  if (has_begun) begin
    if (step_q == CLEAR) assert (state_q == fpgacm_pkg::SLOT_FREE);
    if (draws_id || draws_psn) assert (job_q == ONE_SLOT);
    if (step_q == MATCH) assert (kept_read == own);
    if (step_q == VISIT) assert (is_free_q == (own == fpgacm_pkg::SLOT_FREE));
    if (step_q == VISIT || step_q == LOOK_UP || step_q == APPLY || step_q == TELL) assert (state_q == own);
    if (then_dreq_q) assert (job_q == ONE_SLOT && (is_walking || is_changing));
    if (then_dreq_q && (step_q == SEND || step_q == NEXT)) assert (state_q == own);
    if (step_q == APPLY || step_q == SET_DEADLINE || step_q == STORE) begin
      assert ((event_kind == fpgacm_pkg::OPENED) == (own == fpgacm_pkg::SLOT_FREE));
      assert ((event_kind == fpgacm_pkg::CLOSED) == ((step_q == APPLY ? new_state_q : state_q) == fpgacm_pkg::SLOT_FREE));
    end
    if (step_q == TELL) assert ((event_kind == fpgacm_pkg::CLOSED) == (own == fpgacm_pkg::SLOT_FREE));
    if (is_changing) assert (!is_searching);
    if (step_q == DECIDE) assert (is_searching);
    if (is_searching && (is_walking || step_q == DECIDE)) begin
      assert (has_free_q || !has_two_free_q);
      if (has_free_q) assert (!is_open[first_free_q]);
      if (has_free_q && CONTROL_SLOT) assert ((first_free_q == SLOTS - 1) == for_control_q);
    end
  end
end
