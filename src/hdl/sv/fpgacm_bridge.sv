// Puts your design on this computer's network, as the RoCEv2 port at ADDRESS.
module fpgacm_bridge
  import fpgacm_sim_pkg::*;
#(
    parameter int        WIDTH         = 64,        // Of tdata, in bits: a multiple of 8.
    parameter framing_e  FRAMING       = ROCE_V2,
    parameter int        PERIOD_PS     = 4000,      // The time that one cycle stands for.
    parameter int        STALL_PERCENT = 0,         // Of cycles, on each stream.
    parameter int        SEED          = 1,
    parameter string     ADDRESS       = "127.0.0.2",  // One of this computer's addresses.
    parameter bit [47:0] MAC           = 48'h02_00_00_00_00_01,
    parameter bit [47:0] PEER_MAC      = 48'h02_00_00_00_00_02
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
    input  logic               m_tready
);
  logic unused_valid;
  event_t unused_info;
  int model;

  initial begin
    model = fpgacm_dpi_open("bridge");
    fpgacm_dpi_set_number(model, "FRAMING", 64'(FRAMING));
    fpgacm_dpi_set_number(model, "SEED", 64'(SEED));
    fpgacm_dpi_set_text(model, "ADDRESS", ADDRESS);
    fpgacm_dpi_set_number(model, "MAC", 64'(MAC));
    fpgacm_dpi_set_number(model, "PEER_MAC", 64'(PEER_MAC));
  end

  fpgacm_stream #(WIDTH, PERIOD_PS, STALL_PERCENT, SEED) stream (
      .connect(1'b0), .disconnect(1'b0), .disconnect_slot('0),
      .event_valid(unused_valid), .event_info(unused_info), .*
  );
endmodule
