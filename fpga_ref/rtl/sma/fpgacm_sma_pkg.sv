// What the parts of fpgacm_sma agree on.
/* verilator lint_off UNUSEDPARAM */
package fpgacm_sma_pkg;

  // A place in a frame has 9 bits and counts from the MAD, so the packet's headers are at the top.
  localparam logic [8:0] LRH_AT = -9'd28;
  localparam logic [8:0] BTH_AT = -9'd20;
  localparam logic [8:0] DETH_AT = -9'd8;
  localparam logic [8:0] DATA_AT = 9'd64;  // The attribute.
  localparam logic [8:0] LAST_AT = 9'd259;  // Of the ICRC.

  // Attributes of subnet management.
  localparam logic [4:0] NODE_DESCRIPTION = 5'h10;
  localparam logic [4:0] NODE_INFO = 5'h11;
  localparam logic [4:0] GUID_INFO = 5'h14;
  localparam logic [4:0] PORT_INFO = 5'h15;
  localparam logic [4:0] PKEY_TABLE = 5'h16;
  localparam logic [4:0] SL_TO_VL_TABLE = 5'h17;

  // And of performance management.
  localparam logic [4:0] CLASS_PORT_INFO = 5'h01;
  localparam logic [4:0] PORT_COUNTERS = 5'h12;
  localparam logic [4:0] PORT_COUNTERS_EXTENDED = 5'h1d;

  // link_state, and two more values that a Set may have.
  localparam logic [3:0] NO_CHANGE = 4'd0;
  localparam logic [3:0] DOWN = 4'd1;
  localparam logic [3:0] INIT = 4'd2;
  localparam logic [3:0] ARMED = 4'd3;
  localparam logic [3:0] ACTIVE = 4'd4;

  localparam logic [3:0] SUBNET_LANE = 4'd15;
  localparam logic [7:0] VERSION = 8'd1;  // The base version, and that of both classes.
  localparam logic [7:0] PORT_NUMBER = 8'd1;
  localparam logic [4:0] RESPONSE_TIME = 5'd18;  // 1.07 s.

  // One of 64 bytes, of which byte 0 is at the top.
  function automatic logic [7:0] byte_of(input logic [511:0] bytes, input logic [5:0] index);
    byte_of = bytes[{~index, 3'b0}+:8];
  endfunction

endpackage
/* verilator lint_on UNUSEDPARAM */
