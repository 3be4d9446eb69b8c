// Watches both streams of your device, and reports where it first departs from the model.
module fpgacm_scoreboard
  import fpgacm_sim_pkg::*;
#(
    parameter int        WIDTH         = 64,        // Of tdata, in bits: a multiple of 8.
    parameter framing_e  FRAMING       = ROCE_V2,
    parameter int        PERIOD_PS     = 4000,      // The time that one cycle stands for.
    parameter bit [63:0] CA_GUID       = 0,         // The device's; 0 for any.
    parameter bit [63:0] SERVICE_ID    = 0,         // 0 for the well-known ones.
    parameter int        MTU           = 4096,      // The device's largest.
    parameter int        ANSWER_CYCLES = 10000,     // From the end of a message to the end of its answer.
    parameter bit        FATAL         = 1,         // Whether a fault ends the simulation.
    parameter string     PCAP          = ""         // A file for all the frames.
) (
    input  logic               clk,
    input  logic               rst,

    // Into the device.
    input  logic [WIDTH-1:0]   rx_tdata,
    input  logic [WIDTH/8-1:0] rx_tkeep,
    input  logic               rx_tlast,
    input  logic               rx_tvalid,
    input  logic               rx_tready,

    // Out of it.
    input  logic [WIDTH-1:0]   tx_tdata,
    input  logic [WIDTH/8-1:0] tx_tkeep,
    input  logic               tx_tlast,
    input  logic               tx_tvalid,
    input  logic               tx_tready,

    output logic               failed,  // No reset clears it.
    output logic [31:0]        checked  // The device's messages that have passed since the reset.
);
  longint unsigned cycle = 0;
  logic faulted = 0;
  int model;

  initial begin
    model = fpgacm_dpi_open("scoreboard");
    fpgacm_dpi_set_number(model, "FRAMING", 64'(FRAMING));
    fpgacm_dpi_set_number(model, "CA_GUID", CA_GUID);
    fpgacm_dpi_set_number(model, "SERVICE_ID", SERVICE_ID);
    fpgacm_dpi_set_number(model, "MTU", 64'(MTU));
    fpgacm_dpi_set_number(model, "ANSWER_NS", 64'(ANSWER_CYCLES) * 64'(PERIOD_PS) / 1000);
    fpgacm_dpi_set_text(model, "PCAP", PCAP);
  end

  assign failed = faulted;

  task automatic watch(bit observed, logic [WIDTH-1:0] data, logic [WIDTH/8-1:0] keep, logic last);
    for (int lane = 0; lane < WIDTH / 8; lane++) begin
      if (keep[lane]) fpgacm_dpi_put_byte(model, observed, data[8*lane+:8]);
    end
    if (last) fpgacm_dpi_end_frame(model, observed);
  endtask

  always @(posedge clk) begin
    if (rst) begin
      fpgacm_dpi_reset(model);
      cycle <= 0;
      checked <= 0;
    end else begin : running
      automatic string text = fpgacm_advance(model, cycle, PERIOD_PS);
      if (text != "") $fatal(1, "%s", text);
      if (rx_tvalid && rx_tready) watch(0, rx_tdata, rx_tkeep, rx_tlast);
      if (tx_tvalid && tx_tready) watch(1, tx_tdata, tx_tkeep, tx_tlast);
      text = fpgacm_dpi_next_note(model);
      if (text.substr(0, 5) == "note: ") begin
        $display("%m: cycle %0d: %s", cycle, text);
      end else if (text != "") begin
        if (FATAL) $fatal(1, "cycle %0d: %s", cycle, text);
        else $display("%m: cycle %0d: %s", cycle, text);
        faulted <= 1;
      end
      cycle <= cycle + 1;
      checked <= fpgacm_dpi_checked(model);
    end
  end
endmodule
