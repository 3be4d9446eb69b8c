// Plays the vectors of `fpgacm export --word-bits WIDTH --word-order little` against your CM, whose
// streams carry bare MADs. It needs no DPI, so any simulator will do. A fault ends the simulation.
module fpgacm_vectors #(
    parameter int        WIDTH         = 32,     // A power of two, from 8 to 2048.
    parameter            FOLDER        = ".",    // Of the exported files.
    parameter int        PERIOD_PS     = 50000,  // The time that a cycle stands for, in your CM too.
    parameter int        ANSWER_CYCLES = 2000,   // The longest that your CM takes over a message.
    parameter bit [63:0] SKIP          = 0       // A bit for each scenario to leave out.
) (
    input  logic             clk,
    output logic             rst,  // For your CM.
    output logic [WIDTH-1:0] m_tdata,
    output logic             m_tlast,
    output logic             m_tvalid,
    input  logic             m_tready,
    input  logic [WIDTH-1:0] s_tdata,
    input  logic             s_tlast,
    input  logic             s_tvalid,  // It is always ready.
    output logic             done,
    output int               checked
);
  localparam int WORDS = 2048 / WIDTH;
  localparam int MOST = 256;  // Steps, and so MADs.
  localparam int KEPT = 16;
  localparam logic [7:0] RESET = 1, SEND = 2, SEND_WITH_IDS = 3, EXPECT = 4, WAIT = 5;

  // Here a MAD has its first byte lowest.
  `define FIELD(F, BYTES) 8*fpgacm_wire_pkg::F``_MAD_BYTE+:8*BYTES

  logic [31:0] steps[0:MOST-1];
  logic [WIDTH-1:0] stimuli[0:MOST*WORDS-1], expected[0:MOST*WORDS-1], masks[0:MOST*WORDS-1];
  logic [2047:0] answers[KEPT], arriving;
  logic [31:0] own_id;  // These two are from the CM's last REP.
  logic [23:0] qpn;
  int arrived = 0, taken = 0, word = 0, scenario = 0, at = 0;

  always @(posedge clk) begin
    if (rst) begin
      word <= 0;
    end else if (s_tvalid) begin
      if (s_tlast != (word == WORDS - 1)) $fatal(1, "scenario %0d: a MAD is not 256 bytes long", scenario);
      arriving[WIDTH*word+:WIDTH] <= s_tdata;
      answers[arrived%KEPT] <= arriving;
      answers[arrived%KEPT][WIDTH*word+:WIDTH] <= s_tdata;
      word <= (word + 1) % WORDS;
      if (s_tlast) arrived <= arrived + 1;
    end
  end

  function automatic logic [15:0] attribute_of(input logic [15:0] bytes);
    attribute_of = {bytes[7:0], bytes[15:8]};
  endfunction

  task automatic be_silent_for(input int cycles);
    repeat (cycles) @(negedge clk);
    if (arrived != taken) $fatal(1, "scenario %0d, before step %0d: a MAD that nothing called for", scenario, at);
  endtask

  task automatic send(input int number, input logic with_ids);
    logic [2047:0] mad;
    logic [15:0] attribute;
    for (int i = 0; i < WORDS; i++) mad[WIDTH*i+:WIDTH] = stimuli[WORDS*number+i];
    attribute = attribute_of(mad[`FIELD(MAD_HEADER_ATTRIBUTE_ID, 2)]);
    if (with_ids) mad[`FIELD(RTU_REMOTE_COMM_ID, 4)] = own_id;
    if (with_ids && attribute == fpgacm_wire_pkg::CM_ATTRIBUTE_DREQ) mad[`FIELD(DREQ_REMOTE_QPN, 3)] = qpn;
    if (with_ids && attribute == fpgacm_wire_pkg::CM_ATTRIBUTE_LAP) mad[`FIELD(LAP_REMOTE_QPN, 3)] = qpn;
    for (int i = 0; i < WORDS; i++) begin
      {m_tdata, m_tlast, m_tvalid} = {mad[WIDTH*i+:WIDTH], i == WORDS - 1, 1'b1};
      @(posedge clk);
      for (int waited = 0; !m_tready; waited++) begin
        if (waited == ANSWER_CYCLES) $fatal(1, "scenario %0d, step %0d: tready stays low", scenario, at);
        @(posedge clk);
      end
      @(negedge clk);
    end
    m_tvalid = 1'b0;
  endtask

  task automatic take_answer(input int number, input int cycles);
    logic [2047:0] mad, wanted, mask;
    for (int waited = 0; arrived == taken; waited++) begin
      if (waited > cycles) $fatal(1, "scenario %0d, step %0d: expected MAD %0d does not come", scenario, at, number);
      @(negedge clk);
    end
    mad = answers[taken%KEPT];
    for (int i = 0; i < WORDS; i++) wanted[WIDTH*i+:WIDTH] = expected[WORDS*number+i];
    for (int i = 0; i < WORDS; i++) mask[WIDTH*i+:WIDTH] = masks[WORDS*number+i];
    for (int i = 0; i < 256; i++) begin
      if (((mad[8*i+:8] ^ wanted[8*i+:8]) & mask[8*i+:8]) !== 0)
        $fatal(1, "scenario %0d, expected MAD %0d: byte %0d is %h, not %h", scenario, number, i, mad[8*i+:8], wanted[8*i+:8]);
    end
    if (attribute_of(mad[`FIELD(MAD_HEADER_ATTRIBUTE_ID, 2)]) == fpgacm_wire_pkg::CM_ATTRIBUTE_REP) begin
      own_id = mad[`FIELD(REP_LOCAL_COMM_ID, 4)];
      qpn = mad[`FIELD(REP_LOCAL_QPN, 3)] | mad[`FIELD(REP_LOCAL_EECN, 3)];
    end
    taken++;
    checked++;
  endtask

  // A timer may have begun some steps earlier, so its answer may come in the second half of a wait.
  task automatic run_step(input logic [7:0] action, input int number, input logic expects_next);
    int cycles;
    cycles = int'(64'(number) * 1_000_000 / 64'(PERIOD_PS));
    case (action)
      RESET: begin
        rst = 1'b1;
        repeat (4) @(negedge clk);
        rst = 1'b0;
      end
      SEND, SEND_WITH_IDS: send(number, action == SEND_WITH_IDS);
      EXPECT: take_answer(number, ANSWER_CYCLES);
      WAIT: begin
        be_silent_for(cycles / 2);
        for (int waited = 0; waited < cycles / 2 && arrived == taken; waited++) @(negedge clk);
      end
      default: $fatal(1, "step %0d is not known: export the vectors again", at);
    endcase
    if (!expects_next) be_silent_for(action == RESET ? 0 : ANSWER_CYCLES / 2);
  endtask

  initial begin
    {rst, m_tvalid, done, checked} = {3'b100, 32'd0};
    steps[0] = '0;
    $readmemh({FOLDER, "/steps.hex"}, steps);
    $readmemh({FOLDER, "/stimulus.hex"}, stimuli);
    $readmemh({FOLDER, "/expected.hex"}, expected);
    $readmemh({FOLDER, "/mask.hex"}, masks);
    if (steps[0] == 0) $fatal(1, "there are no vectors in %s", FOLDER);
    @(negedge clk);
    for (at = 0; steps[at] != 0; at++) begin
      if (steps[at][31:24] == RESET) scenario = int'(steps[at][23:0]);
      if (!SKIP[scenario%64]) run_step(steps[at][31:24], int'(steps[at][23:0]), steps[at+1][31:24] == EXPECT);
    end
    done = 1'b1;
  end

  `undef FIELD
endmodule
