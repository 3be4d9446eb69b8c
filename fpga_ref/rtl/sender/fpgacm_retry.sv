// Follows the ACKs, and says when to go back: after a NAK, or a silence.
module fpgacm_retry (
    input  logic                            clk,
    input  logic                            clear,
    input  logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  logic [23:0]                     first_psn,
    input  logic [4:0]                      timeout,
    input  logic [2:0]                      retry_cnt,
    input  logic [2:0]                      rnr_retry,

    input  logic                            sends,
    input  logic [23:0]                     sent_psn,
    input  logic                            ack_valid,  // For a cycle, and at most one in four.
    input  logic [7:0]                      ack_syndrome,
    input  logic [23:0]                     ack_psn,

    output logic [23:0]                     unacked_psn,
    output logic                            holds_back,  // Send nothing,
    output logic                            must_go_back,  // and then start again from unacked_psn.
    input  logic                            went_back,
    output logic                            resent,
    output logic                            has_failed
);
  `define WIRE(NAME) fpgacm_wire_pkg::NAME

  // A peer may ask for seconds, which a lost last packet would then cost. So the first wait is at
  // most 67 ms, and doubles. Only the peer's own timeout counts as a retry.
  localparam logic [4:0] FIRST_WAIT = 14;
  localparam logic [4:0] LONGEST_WAIT = 23;
  localparam logic [2:0] ENDLESS = 7;

  logic [23:0] new_psn, named_psn, gain, in_flight;
  logic [7:0] syndrome;
  logic [2:0] arrived;
  logic is_sound, is_progress, is_quiet, awaits_rnr_timer;
  logic [2:0] retries, rnr_retries;
  logic [4:0] full_wait, first_wait, wait_time;
  logic [fpgacm_pkg::NOW_BITS-1:0] started, waited;
  logic has_expired;

  wire is_ack = syndrome[7:5] == 0;
  wire is_rnr = (syndrome & 8'he0) == `WIRE(AETH_SYNDROME_RNR);
  wire takes = arrived[2] && is_sound;
  wire is_out_of_sequence = syndrome == `WIRE(AETH_SYNDROME_SEQUENCE_ERROR);
  // What was on its way behind a packet that drew an RNR NAK may draw this one too.
  wire is_news = takes && (is_progress || !(is_ack || (is_out_of_sequence && awaits_rnr_timer)));
  // The timer's codes rise by half a power of two, from 10 us; 0 is the longest. This is never less.
  wire [4:0] rnr_wait = syndrome[4:0] == 0 ? 5'd18 : 5'(syndrome[4:1]) + 5'(syndrome[0]) + 5'd2;

  assign holds_back = awaits_rnr_timer || must_go_back || has_failed;

  always_ff @(posedge clk) begin
    full_wait <= timeout > LONGEST_WAIT ? LONGEST_WAIT : timeout;
    first_wait <= timeout > FIRST_WAIT ? FIRST_WAIT : timeout;
    resent <= sends && sent_psn != new_psn;
    if (sends && sent_psn == new_psn) new_psn <= new_psn + 1'b1;
    is_quiet <= new_psn == unacked_psn;

    // An ACK covers its own PSN, and a NAK those before it. One from outside the window is stale.
    arrived <= {arrived[1:0], ack_valid};
    if (ack_valid) {syndrome, named_psn} <= {ack_syndrome, ack_psn + 24'(ack_syndrome[7:5] == 0)};
    {gain, in_flight} <= {named_psn - unacked_psn, new_psn - unacked_psn};
    is_sound <= is_ack ? gain <= in_flight : gain < in_flight;
    is_progress <= gain != 0;

    waited <= now - started;
    has_expired <= |(waited & ({fpgacm_pkg::NOW_BITS{1'b1}} << wait_time));
    if (is_news || is_quiet || has_expired) {started, waited, has_expired} <= {now, fpgacm_pkg::NOW_BITS'(0), 1'b0};

    if (went_back) must_go_back <= 1'b0;
    if (is_news) begin
      unacked_psn <= named_psn;
      {awaits_rnr_timer, wait_time} <= {is_rnr, is_rnr ? rnr_wait : first_wait};
      if (is_progress) {retries, rnr_retries} <= '0;
      if (is_rnr) begin
        rnr_retries <= is_progress ? 3'd1 : rnr_retries + 1'b1;
        if (rnr_retry != ENDLESS && (is_progress ? 3'd0 : rnr_retries) == rnr_retry) has_failed <= 1'b1;
      end else if (is_out_of_sequence && !is_progress) begin
        retries <= retries + 1'b1;
        if (retries == retry_cnt) has_failed <= 1'b1;
      end else if (!is_ack && !is_out_of_sequence) begin
        has_failed <= 1'b1;
      end
      if (!is_ack) must_go_back <= 1'b1;
    end else if (is_quiet) begin
      wait_time <= first_wait;
    end else if (has_expired && awaits_rnr_timer) begin
      {awaits_rnr_timer, wait_time} <= {1'b0, first_wait};
    end else if (has_expired) begin
      must_go_back <= 1'b1;
      if (wait_time != full_wait) wait_time <= wait_time + 1'b1;
      else if (retries == retry_cnt) has_failed <= 1'b1;
      else retries <= retries + 1'b1;
    end

    if (clear) begin
      {new_psn, unacked_psn, is_quiet} <= {first_psn, first_psn, 1'b1};
      {arrived, retries, rnr_retries, awaits_rnr_timer, must_go_back, has_expired, has_failed, resent} <= '0;
    end
  end

  `undef WIRE
endmodule
