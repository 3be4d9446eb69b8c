// This goes inside fpgacm_cm, with its RAM of lives cut out and modelled here.

logic has_begun = 0;
logic [SLOTS-1:0] is_open;  // As the user's logic knows it, by the events.
logic [3*SLOTS-1:0] kept;
logic [2:0] kept_read;

wire [2:0] own = kept[3*slot+:3];
wire is_searching = job == FIND_OWNER || job == FIND_ROOM;
wire is_walking = step == FETCH || step == MATCH || step == VISIT || step == NEXT;
wire is_changing = step >= LOOK_UP;

holds #(18) event_holds (.clk, .rst(rst || !has_begun), .valid(event_valid), .ready(event_ready),
                         .beat({event_kind, event_cause, event_slot}));

always @(posedge clk) begin
  has_begun <= 1;
  kept_read <= own;
  if (step == STORE || step == CLEAR) kept[3*slot+:3] <= state;
  if (event_valid && event_ready) is_open[slot] <= event_kind != fpgacm_pkg::CLOSED;
  if (rst) is_open <= 0;
end

always @* begin
  assume (has_begun || rst);
  assume (stored_state == kept_read);
end

// The property. A REQ is written only into a slot that nobody holds, and each slot is opened, perhaps
// established, and closed, in that order.
always @* begin
  if (has_begun && (step == DRAW_ID || step == DRAW_PSN)) assert (!is_open[slot]);
  if (has_begun && event_valid) assert (is_open[slot] == (event_kind != fpgacm_pkg::OPENED));
end

// What else always holds, which induction needs to know.
for (genvar each = 0; each < SLOTS; each++) begin
  wire is_kept_free = kept[3*each+:3] == fpgacm_pkg::SLOT_FREE;
  always @* begin
    if (has_begun && step == CLEAR) assert (!is_open[each] && (each >= slot || is_kept_free));
    else if (has_begun && !(step == TELL && each == slot)) assert (is_open[each] == !is_kept_free);
  end
end

always @* begin
  if (has_begun) begin
    if (step == CLEAR) assert (state == fpgacm_pkg::SLOT_FREE);
    if (step == MATCH) assert (kept_read == own);
    if (step == VISIT) assert (is_free == (own == fpgacm_pkg::SLOT_FREE));
    if (step == VISIT || step == LOOK_UP || step == APPLY || step == TELL) assert (state == own);
    if (then_dreq) assert (job == ONE_SLOT && (is_walking || is_changing));
    if (then_dreq && (step == SEND || step == NEXT)) assert (state == own);
    if (step == APPLY || step == SET_DEADLINE || step == STORE) begin
      assert ((event_kind == fpgacm_pkg::OPENED) == (own == fpgacm_pkg::SLOT_FREE));
      assert ((event_kind == fpgacm_pkg::CLOSED) == ((step == APPLY ? new_state : state) == fpgacm_pkg::SLOT_FREE));
    end
    if (step == TELL) assert ((event_kind == fpgacm_pkg::CLOSED) == (own == fpgacm_pkg::SLOT_FREE));
    if (is_changing) assert (!is_searching);
    if (step == DECIDE) assert (is_searching);
    if (is_searching && (is_walking || step == DECIDE)) begin
      assert (has_free || !has_two_free);
      if (has_free) assert (!is_open[first_free]);
    end
  end
end
