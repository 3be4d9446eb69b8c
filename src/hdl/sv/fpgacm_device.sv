// The reference device, to stand in for RTL that is not yet written.
module fpgacm_device
  import fpgacm_sim_pkg::*;
#(
    parameter int        WIDTH         = 64,        // Of tdata, in bits: a multiple of 8.
    parameter framing_e  FRAMING       = ROCE_V2,
    parameter int        PERIOD_PS     = 4000,      // The time that one cycle stands for.
    parameter int        STALL_PERCENT = 0,         // Of cycles, on each stream.
    parameter int        SEED          = 2,
    parameter bit [63:0] CA_GUID       = 64'h0200_0000_0000_0002,
    parameter bit [63:0] SERVICE_ID    = 0,         // 0 for the well-known ones.
    parameter int        MTU           = 4096,
    parameter int        SLOTS         = 4,         // Connections at once.
    parameter string     PRIVATE_DATA  = "",        // In hex.
    parameter bit [47:0] MAC           = 48'h02_00_00_00_00_02
) (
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

    input  logic               disconnect,   // For one cycle.
    input  logic [11:0]        disconnect_slot,
    output logic               event_valid,  // For one cycle an event.
    output event_t             event_info    // Holds until the next.
);
  int model;

  initial begin
    model = fpgacm_dpi_open("device");
    fpgacm_dpi_set_number(model, "FRAMING", 64'(FRAMING));
    fpgacm_dpi_set_number(model, "SEED", 64'(SEED));
    fpgacm_dpi_set_number(model, "CA_GUID", CA_GUID);
    fpgacm_dpi_set_number(model, "SERVICE_ID", SERVICE_ID);
    fpgacm_dpi_set_number(model, "MTU", 64'(MTU));
    fpgacm_dpi_set_number(model, "SLOTS", 64'(SLOTS));
    fpgacm_dpi_set_text(model, "PRIVATE_DATA", PRIVATE_DATA);
    fpgacm_dpi_set_number(model, "MAC", 64'(MAC));
  end

  fpgacm_stream #(WIDTH, PERIOD_PS, STALL_PERCENT, SEED) stream (.connect(1'b0), .*);
endmodule
