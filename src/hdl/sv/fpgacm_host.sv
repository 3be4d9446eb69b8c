// A host that connects to your design, one connection at a time.
module fpgacm_host
  import fpgacm_sim_pkg::*;
#(
    parameter int        WIDTH         = 64,        // Of tdata, in bits: a multiple of 8.
    parameter framing_e  FRAMING       = ROCE_V2,
    parameter int        PERIOD_PS     = 4000,      // The time that one cycle stands for.
    parameter int        STALL_PERCENT = 0,         // Of cycles, on each stream.
    parameter int        SEED          = 1,
    parameter bit [63:0] CA_GUID       = 64'h0200_0000_0000_0001,
    parameter bit [63:0] SERVICE_ID    = 0,         // 0 for the link's well-known one.
    parameter int        MTU           = 1024,
    parameter qp_type_e  QP_TYPE       = RC,
    parameter int        QPN           = 'h11,
    parameter string     PRIVATE_DATA  = "",        // In hex.
    parameter int        CM_TIMEOUT    = 4,         // An answer may take 4.096 us x 2^n.
    parameter int        CM_RETRIES    = 3,
    parameter string     ADDRESS       = "192.0.2.1",  // An IP address or a GID.
    parameter string     PEER_ADDRESS  = "192.0.2.2",
    parameter int        LID           = 1,
    parameter int        PEER_LID      = 2,
    parameter bit [47:0] MAC           = 48'h02_00_00_00_00_01,
    parameter bit [47:0] PEER_MAC      = 48'h02_00_00_00_00_02,
    parameter int        RING_BYTES    = 0,         // If not 0, it offers a ring and takes a stream.
    parameter string     PCAP          = ""         // A file for all the frames.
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

    input  logic               connect,      // Each for one cycle.
    input  logic               disconnect,
    output logic               event_valid,  // For one cycle an event.
    output event_t             event_info    // Holds until the next.
);
  int model;

  initial begin
    model = fpgacm_dpi_open("host");
    fpgacm_dpi_set_number(model, "FRAMING", 64'(FRAMING));
    fpgacm_dpi_set_number(model, "SEED", 64'(SEED));
    fpgacm_dpi_set_number(model, "CA_GUID", CA_GUID);
    fpgacm_dpi_set_number(model, "SERVICE_ID", SERVICE_ID);
    fpgacm_dpi_set_number(model, "MTU", 64'(MTU));
    fpgacm_dpi_set_number(model, "QP_TYPE", 64'(QP_TYPE));
    fpgacm_dpi_set_number(model, "QPN", 64'(QPN));
    fpgacm_dpi_set_text(model, "PRIVATE_DATA", PRIVATE_DATA);
    fpgacm_dpi_set_number(model, "CM_TIMEOUT", 64'(CM_TIMEOUT));
    fpgacm_dpi_set_number(model, "CM_RETRIES", 64'(CM_RETRIES));
    fpgacm_dpi_set_text(model, "ADDRESS", ADDRESS);
    fpgacm_dpi_set_text(model, "PEER_ADDRESS", PEER_ADDRESS);
    fpgacm_dpi_set_number(model, "LID", 64'(LID));
    fpgacm_dpi_set_number(model, "PEER_LID", 64'(PEER_LID));
    fpgacm_dpi_set_number(model, "MAC", 64'(MAC));
    fpgacm_dpi_set_number(model, "PEER_MAC", 64'(PEER_MAC));
    fpgacm_dpi_set_number(model, "RING_BYTES", 64'(RING_BYTES));
    fpgacm_dpi_set_text(model, "PCAP", PCAP);
  end

  // Adds a byte to a message, which goes as a SEND once it has its last.
  function automatic void send(byte unsigned value, bit last);
    fpgacm_dpi_send_byte(model, value, last);
  endfunction

  // The next byte of the stream or, with no ring, of the design's SENDs. Negative if none waits.
  // Bit 8 is set in the last of a chunk or a message.
  function automatic int receive();
    return fpgacm_dpi_received_byte(model);
  endfunction

  fpgacm_stream #(WIDTH, PERIOD_PS, STALL_PERCENT, SEED) stream (.disconnect_slot('0), .*);
endmodule
