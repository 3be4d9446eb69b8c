// What the device, the host and the bridge share: it runs one model on a pair of streams.
// Inputs are read at the clock's edge and outputs are registers, so nothing races with it.
module fpgacm_stream
  import fpgacm_sim_pkg::*;
#(
    parameter int        WIDTH         = 64,        // Of tdata, in bits: a multiple of 8.
    parameter int        PERIOD_PS     = 4000,      // The time that one cycle stands for.
    parameter int        STALL_PERCENT = 0,         // Of cycles, on each stream.
    parameter int        SEED          = 1
) (
    input  int                 model,
    input  logic               clk,
    input  logic               rst,

    input  logic [WIDTH-1:0]   s_tdata,
    input  logic [WIDTH/8-1:0] s_tkeep,
    input  logic               s_tlast,
    input  logic               s_tvalid,
    output logic               s_tready,

    output logic [WIDTH-1:0]   m_tdata,
    output logic [WIDTH/8-1:0] m_tkeep,
    output logic               m_tlast,
    output logic               m_tvalid,
    input  logic               m_tready,

    input  logic               connect,
    input  logic               disconnect,
    input  logic [11:0]        disconnect_slot,
    output logic               event_valid,  // For one cycle an event.
    output event_t             event_info    // Holds until the next.
);
  localparam int LANES = WIDTH / 8;

  longint unsigned cycle = 0;
  longint unsigned dice = 64'(SEED);

  initial begin
    if (WIDTH < 8 || WIDTH % 8 != 0) $fatal(1, "WIDTH is %0d. Use a multiple of 8", WIDTH);
    if (PERIOD_PS < 1) $fatal(1, "PERIOD_PS is %0d. Use 1 or more", PERIOD_PS);
  end

  function automatic logic stalls(logic [15:0] roll);
    return int'(roll) % 100 < STALL_PERCENT;
  endfunction

  task automatic take_beat();
    for (int lane = 0; lane < LANES; lane++) begin
      if (s_tkeep[lane]) fpgacm_dpi_put_byte(model, 0, s_tdata[8*lane+:8]);
    end
    if (s_tlast) fpgacm_dpi_end_frame(model, 0);
  endtask

  task automatic offer_beat();
    logic [WIDTH-1:0] data = '0;
    logic [LANES-1:0] keep = '0;
    logic last = 0;
    for (int lane = 0; lane < LANES && !last; lane++) begin
      int next = fpgacm_dpi_get_byte(model);  // Negative for none; bit 8 ends a frame.
      if (next < 0) break;
      {last, data[8*lane+:8]} = next[8:0];
      keep[lane] = 1;
    end
    m_tdata <= data;
    m_tkeep <= keep;
    m_tlast <= last;
    m_tvalid <= keep[0];
  endtask

  task automatic show_event();
    event_kind_e kind = event_kind_e'(3'(fpgacm_dpi_next_event(model)));
    event_valid <= kind != NO_EVENT;
    if (kind != NO_EVENT) event_info <= fpgacm_read_event(model, kind);
  endtask

  always @(posedge clk) begin
    if (rst) begin
      fpgacm_dpi_reset(model);
      cycle <= 0;
      s_tready <= 0;
      m_tvalid <= 0;
      event_valid <= 0;
      event_info <= '0;
    end else begin : running
      automatic string text = fpgacm_advance(model, cycle, PERIOD_PS);
      if (text != "") $fatal(1, "%s", text);
      if (s_tvalid && s_tready) take_beat();
      if (disconnect) fpgacm_dpi_disconnect(model, 32'(disconnect_slot));
      if (connect) fpgacm_dpi_connect(model);

      // A beat that has been offered stays until it is taken.
      if (!m_tvalid || m_tready) begin
        if (stalls(dice[63:48])) m_tvalid <= 0;
        else offer_beat();
      end
      s_tready <= !stalls(dice[47:32]);
      show_event();

      text = fpgacm_dpi_next_note(model);
      if (text != "") begin
        $display("%m: %s", text);
        $fflush;
      end
      cycle <= cycle + 1;
      dice <= dice * 64'd6364136223846793005 + 64'd1442695040888963407;  // Knuth's MMIX generator.
    end
  end
endmodule
