// Who the board is, a byte at a time: mad::Identity, as the private data of a SIDR_REP.
module fpgacm_identity #(
    parameter bit           INFINIBAND     = 0,
    parameter logic [511:0] NAME           = "",  // At most 32 bytes. It is wider to tell.
    parameter logic [31:0]  VERSION        = 0,
    parameter logic [31:0]  CAPABILITIES   = 0,
    parameter int           REGISTER_BYTES = 0
) (
    input  wire logic        clk,
    input  wire logic [63:0] ca_guid,
    input  wire logic [3:0]  last_close,
    input  wire logic        streaming,
    input  wire logic [31:0] stream_host,  // Its IPv4 address, or its LID in the low half.
    input  wire logic        is_controlled,
    input  wire logic [63:0] fault_address,
    input  wire logic        freezes,  // What changes is taken while this is low.

    input  wire logic [7:0]  index,         // Into the MAD.
    input  wire logic [7:0]  counter_byte,  // fpgacm_counters', a cycle later.
    output logic [7:0]       identity_byte  // Two cycles later.
);
  localparam int START = fpgacm_wire_pkg::SIDR_REP_PRIVATE_DATA_MAD_BYTE;
  localparam logic [7:0] COUNTERS_AT = 8'(START + fpgacm_wire_pkg::IDENTITY_SENT_BYTES_BYTE);

  `define FPGACM_PUT(F, VALUE) mad[2047-(8*(START+fpgacm_wire_pkg::IDENTITY_``F``_BYTE))-: \
      fpgacm_wire_pkg::IDENTITY_``F``_WIDTH] = VALUE

  generate
    if (NAME[511:256] != 0) begin : bad_name
      fpgacm_NAME_must_have_at_most_32_bytes error ();
    end
  endgenerate

  // A string is padded ahead of its first byte, and the wire has it padded behind its last.
  function automatic logic [255:0] from_the_top(input logic [255:0] text);
    logic [255:0] moved;
    moved = text;
    for (int i = 0; i < 32; i++) if (moved[255:248] == 0) moved = moved << 8;
    from_the_top = moved;
  endfunction

  localparam logic [255:0] PADDED_NAME = from_the_top(NAME[255:0]);

  logic [2047:0] mad;
  logic [63:0] fault_address_q;
  logic [31:0] stream_host_q;
  logic [7:0] own_byte_q, byte_q;
  logic [3:0] last_close_q;
  logic streaming_q, is_controlled_q, is_counter_q;

  always @* begin
    mad = '0;
    `FPGACM_PUT(MAGIC, fpgacm_wire_pkg::IDENTITY_MAGIC);
    `FPGACM_PUT(VERSION, fpgacm_wire_pkg::IDENTITY_VERSION);
    `FPGACM_PUT(LAST_CLOSE, 8'(last_close_q));
    `FPGACM_PUT(CAPABILITIES, CAPABILITIES);
    `FPGACM_PUT(GUID, ca_guid);
    `FPGACM_PUT(NAME, PADDED_NAME);
    `FPGACM_PUT(DESIGN_VERSION, VERSION);
    `FPGACM_PUT(STREAMS, 8'(streaming_q));
    `FPGACM_PUT(CONTROLS, 8'(is_controlled_q));
    `FPGACM_PUT(STREAM_LID, INFINIBAND ? stream_host_q[15:0] : '0);
    `FPGACM_PUT(STREAM_GID, INFINIBAND ? '0 : {80'd0, {16{streaming_q}}, stream_host_q});
    `FPGACM_PUT(WINDOW_SIZE, 64'(REGISTER_BYTES));
    `FPGACM_PUT(FAULT_ADDRESS, fault_address_q);
  end

  assign identity_byte = byte_q;

  always_ff @(posedge clk) begin
    if (!freezes) begin
      last_close_q <= last_close;
      streaming_q <= streaming;
      stream_host_q <= streaming ? stream_host : '0;
      is_controlled_q <= is_controlled;
      fault_address_q <= fault_address;
    end
    own_byte_q <= mad[{~index, 3'b0}+:8];
    is_counter_q <= index >= COUNTERS_AT;
    byte_q <= is_counter_q ? counter_byte : own_byte_q;
  end

  `undef FPGACM_PUT
endmodule
