// Follows the ACKs, and says when to go back: after a NAK, or a silence.
//
// A host may ask for a timeout of seconds, which one lost NAK would then cost. So the first wait is
// short, and doubles. Only the host's own timeout counts as a retry. Times are 4.096 us x 2^n.
module fpgacm_retry #(
    parameter int FIRST_WAIT = 5,
    parameter int PSN_BITS   = 10
) (
    input  wire logic                            clk,
    input  wire logic                            clear,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [23:0]                     first_psn,
    input  wire logic [4:0]                      timeout,
    input  wire logic [2:0]                      retry_cnt,
    input  wire logic [2:0]                      rnr_retry,

    input  wire logic                            sends,
    input  wire logic [PSN_BITS-1:0]             sent_psn,
    output logic                                 is_repeat,   // With `sends`.
    input  wire logic                            awaits_ack,  // A packet that wants one has left.
    input  wire logic                            ends_lap,    // A whole window or more has passed.

    input  wire logic                            ack_valid,  // For a cycle; one in four at most.
    input  wire logic [7:0]                      ack_syndrome,
    input  wire logic [23:0]                     ack_psn,

    output logic [PSN_BITS-1:0]                  unacked_psn,
    output logic                                 holds_back,    // Send nothing.
    output logic                                 must_go_back,  // To unacked_psn.
    input  wire logic                            went_back,
    output logic                                 got_nak,
    output logic                                 timed_out,
    output logic                                 has_failed
);
  localparam logic [4:0] LONGEST_WAIT = 23;
  localparam logic [2:0] ENDLESS = 7;

  // An ACK covers its own PSN, and a NAK those before it. One from outside the window is stale.

  logic [23:0] ack_psn_q, named_psn_q, unacked_q, gain_q;
  logic [PSN_BITS-1:0] new_psn_q, in_flight_q;
  logic [7:0] syndrome_q;
  logic [3:0] arrived_q;
  logic [4:0] rnr_wait_q;
  logic is_ack_q, is_rnr_q, is_sequence_q, is_sound_q, is_progress_q, awaits_rnr_q;

  // What was on its way behind a packet that drew an RNR NAK may draw a sequence NAK too.
  wire is_news = arrived_q[3] && is_sound_q &&
      (is_progress_q || !(is_ack_q || (is_sequence_q && awaits_rnr_q)));

  assign unacked_psn = unacked_q[PSN_BITS-1:0];

  always_ff @(posedge clk) begin
    is_repeat <= sent_psn != new_psn_q;
    if (sends && !is_repeat) new_psn_q <= new_psn_q + 1'b1;

    arrived_q <= {arrived_q[2:0], ack_valid};
    if (ack_valid) begin
      syndrome_q <= ack_syndrome;
      is_ack_q <= ack_syndrome[7:5] == 0;
    end
    ack_psn_q <= ack_psn;

    if (arrived_q[0]) named_psn_q <= ack_psn_q + 24'(is_ack_q);
    is_rnr_q <= (syndrome_q & 8'he0) == fpgacm_wire_pkg::AETH_SYNDROME_RNR;
    is_sequence_q <= syndrome_q == fpgacm_wire_pkg::AETH_SYNDROME_SEQUENCE_ERROR;
    // The timer's codes rise by half a power of two, from 10 us, and 0 is the longest. This is
    // never less.
    rnr_wait_q <= (syndrome_q[4:0] == 0) ? 5'd18 : (5'(syndrome_q[4:1]) + 5'(syndrome_q[0]) + 5'd2);

    gain_q <= named_psn_q - unacked_q;
    in_flight_q <= new_psn_q - unacked_psn;

    is_sound_q <= ((gain_q >> PSN_BITS) == 0) &&
        ({gain_q[PSN_BITS-1:0], !is_ack_q} <= {in_flight_q, 1'b0});
    is_progress_q <= gain_q[PSN_BITS-1:0] != 0;

    if (is_news) unacked_q <= named_psn_q;
    if (clear) begin
      arrived_q <= '0;
      new_psn_q <= first_psn[PSN_BITS-1:0];
      unacked_q <= first_psn;
    end
  end

  // The timer. `magnitude` is the number of bits in the time that it has run.

  logic [fpgacm_pkg::NOW_BITS-1:0] started_q, waited_q;
  logic [4:0] magnitude, magnitude_q, wait_q, first_wait, full_wait_q;
  logic [1:0] restarts_q;
  logic has_expired_q, advances_q, is_repeating_q, overtakes_q;

  always @* begin
    magnitude = '0;
    for (int i = 0; i < fpgacm_pkg::NOW_BITS; i++) if (waited_q[i]) magnitude = 5'(i + 1);
  end

  // A slow link, or one that is paused, is no silence of the host's.
  wire runs = awaits_rnr_q || (awaits_ack && !must_go_back);
  wire restarts = is_news || has_expired_q || !runs || clear;

  always_ff @(posedge clk) begin
    full_wait_q <= (timeout == 0 || timeout > LONGEST_WAIT) ? LONGEST_WAIT : timeout;
    restarts_q <= {restarts_q[0], restarts};
    if (restarts_q[0]) started_q <= now;
    waited_q <= now - started_q;
    magnitude_q <= (restarts_q != 0) ? '0 : magnitude;
    has_expired_q <= (magnitude_q > wait_q) && !restarts && !restarts_q[0];
    advances_q <= is_news && is_progress_q && !awaits_rnr_q;
    if (timed_out) is_repeating_q <= 1'b1;
    if (runs || is_news || clear) is_repeating_q <= 1'b0;
    overtakes_q <= is_news && is_ack_q && is_repeating_q;
  end

  fpgacm_first_wait #(
      .LEAST(FIRST_WAIT)
  ) estimate (
      .clk,
      .clear,
      .most(full_wait_q),
      .advances(advances_q),
      .magnitude(magnitude_q),
      .overtakes(overtakes_q),
      .timed_out,
      .ends_lap,
      .first_wait
  );

  // What follows from news, or from the lack of it.

  logic [2:0] retries_q, rnr_retries_q;
  logic is_endless_q, is_full_wait_q;

  wire [2:0] earlier_rnrs = is_progress_q ? 3'd0 : rnr_retries_q;

  assign holds_back = awaits_rnr_q || has_failed;

  always_ff @(posedge clk) begin
    is_endless_q <= timeout == 0;
    is_full_wait_q <= wait_q == full_wait_q;
    got_nak <= is_news && !is_ack_q;
    timed_out <= 1'b0;
    if (went_back) must_go_back <= 1'b0;
    if (is_news) begin
      awaits_rnr_q <= is_rnr_q;
      wait_q <= is_rnr_q ? rnr_wait_q : first_wait;
      if (!is_ack_q) must_go_back <= 1'b1;
      if (is_progress_q) retries_q <= '0;
      rnr_retries_q <= earlier_rnrs + 3'(is_rnr_q);
      if (is_rnr_q) begin
        if ((rnr_retry != ENDLESS) && (earlier_rnrs == rnr_retry)) has_failed <= 1'b1;
      end else if (is_sequence_q && !is_progress_q) begin
        retries_q <= retries_q + 1'b1;
        if (retries_q == retry_cnt) has_failed <= 1'b1;
      end else if (!is_ack_q && !is_sequence_q) begin
        has_failed <= 1'b1;
      end
    end else if (has_expired_q && awaits_rnr_q) begin
      awaits_rnr_q <= 1'b0;
      wait_q <= first_wait;
    end else if (has_expired_q) begin
      must_go_back <= 1'b1;
      timed_out <= 1'b1;
      if (!is_full_wait_q) begin
        wait_q <= wait_q + 1'b1;
      end else if (!is_endless_q) begin
        retries_q <= retries_q + 1'b1;
        if (retries_q == retry_cnt) has_failed <= 1'b1;
      end
    end

    if (clear) begin
      wait_q <= first_wait;
      retries_q <= '0;
      rnr_retries_q <= '0;
      awaits_rnr_q <= 1'b0;
      must_go_back <= 1'b0;
      has_failed <= 1'b0;
    end
  end
endmodule
