// What the modules agree on among themselves, and with your logic. The wire formats are in
// fpgacm_wire_pkg. Names are qualified everywhere, since Yosys has no `import`.
/* verilator lint_off UNUSEDPARAM */
package fpgacm_pkg;

  // `now` counts the protocol's unit of time, 4.096 us, and wraps.
  localparam int NOW_BITS = 26;

  // event_kind
  localparam logic [1:0] NO_EVENT = 0;
  localparam logic [1:0] OPENED = 1;
  localparam logic [1:0] ESTABLISHED = 2;
  localparam logic [1:0] CLOSED = 3;

  // event_cause
  localparam logic [3:0] NO_CAUSE = 0;
  localparam logic [3:0] PEER_DISCONNECTED = 1;
  localparam logic [3:0] PEER_REJECTED = 2;
  localparam logic [3:0] PEER_RESTARTED = 3;
  localparam logic [3:0] PEER_SILENT = 4;
  localparam logic [3:0] NO_RTU = 5;
  localparam logic [3:0] NO_DREP = 6;
  localparam logic [3:0] REFUSED = 7;
  localparam logic [3:0] DISCONNECTED = 8;

  // event_qp_type. QP_TYPES has a bit for each.
  localparam logic [1:0] RC = 0;
  localparam logic [1:0] UC = 1;
  localparam logic [1:0] XRC = 2;

  // command
  localparam logic [1:0] DATA_ARRIVED = 0;  // It stands for the RTU, and for a sign of life.
  localparam logic [1:0] DISCONNECT = 1;
  localparam logic [1:0] ABANDON = 2;  // The queue pair has failed: one DREQ, and no waiting.
  localparam logic [1:0] PROBE = 3;  // Repeat the REP, and close if the peer does not answer it.

  // A port's address: {MAC, IPv4} on Ethernet; {SL, LID} in the low 20 bits on InfiniBand.
  localparam int ADDRESS_BITS = 80;
  localparam int ETHERNET_SIZE = 14;
  localparam int ETHERTYPE_AT = 12;
  localparam int VLAN_TAG_SIZE = 4;
  localparam int ICRC_SIZE = 4;
  localparam logic [31:0] CRC_POLYNOMIAL = 32'hedb88320;
  localparam logic [15:0] ETHERTYPE_IPV4 = 16'h0800;
  localparam logic [15:0] ETHERTYPE_ARP = 16'h0806;
  localparam logic [15:0] ETHERTYPE_VLAN = 16'h8100;

  // A ring is smaller than 2^RING_BITS bytes.
  localparam int RING_BITS = 38;

  // A READ of the registers has at most 2^READ_SHIFT bytes.
  localparam int READ_SHIFT = 10;

  // The rest is for the modules alone. These are the rows and columns of fpgacm_cm_table.
  localparam logic [2:0] SLOT_FREE = 0;
  localparam logic [2:0] SLOT_OPENED = 1;
  localparam logic [2:0] SLOT_REP_SENT = 2;
  localparam logic [2:0] SLOT_MRA_RECEIVED = 3;
  localparam logic [2:0] SLOT_ESTABLISHED = 4;
  localparam logic [2:0] SLOT_PROBING = 5;
  localparam logic [2:0] SLOT_DREQ_SENT = 6;

  localparam logic [4:0] ON_REQ = 0;
  localparam logic [4:0] ON_REPEATED_REQ = 1;
  localparam logic [4:0] ON_STALE_REQ = 2;
  localparam logic [4:0] ON_RTU = 3;
  localparam logic [4:0] ON_MRA = 4;
  localparam logic [4:0] ON_REJ = 5;
  localparam logic [4:0] ON_DREQ = 6;
  localparam logic [4:0] ON_DREP = 7;
  localparam logic [4:0] ON_LAP = 8;
  localparam logic [4:0] ON_ACCEPT = 9;
  localparam logic [4:0] ON_REFUSE = 10;
  localparam logic [4:0] ON_DATA = 11;
  localparam logic [4:0] ON_DISCONNECT = 12;
  localparam logic [4:0] ON_ABANDON = 13;
  localparam logic [4:0] ON_PROBE = 14;
  localparam logic [4:0] ON_TIMEOUT = 15;
  localparam logic [4:0] ON_LAST_TIMEOUT = 16;

  localparam logic [2:0] SEND_NOTHING = 0;
  localparam logic [2:0] SEND_REP = 1;
  localparam logic [2:0] SEND_REFUSAL = 2;
  localparam logic [2:0] SEND_CANCEL = 3;
  localparam logic [2:0] SEND_GIVE_UP = 4;
  localparam logic [2:0] SEND_DREQ = 5;
  localparam logic [2:0] SEND_DREP = 6;
  localparam logic [2:0] SEND_APR = 7;

  localparam logic [2:0] TIMER_KEEP = 0;
  localparam logic [2:0] TIMER_STOP = 1;
  localparam logic [2:0] TIMER_RESPONSE = 2;
  localparam logic [2:0] TIMER_SERVICE = 3;
  localparam logic [2:0] TIMER_PROBE = 4;

  // Of an index into so many things. Never 0.
  function automatic int bits_for(input int count);
    bits_for = count > 1 ? $clog2(count) : 1;
  endfunction

  // The bytes of a beat, from its tkeep. It looks for the edge, which is shallower than a sum.
  function automatic logic [6:0] kept_bytes(input logic [63:0] keep);
    logic [63:0] top;
    top = keep & ~(keep >> 1);
    kept_bytes = '0;
    for (int lane = 0; lane < 64; lane++) kept_bytes = kept_bytes | (top[lane] ? 7'(lane + 1) : 7'd0);
  endfunction

  // The CRC-32 register after so many zero bits; or, if that is negative, before them.
  function automatic logic [31:0] crc_shifted(input logic [31:0] crc, input int bits);
    logic [31:0] c;
    c = crc;
    for (int i = 0; i < bits; i++) c = (c >> 1) ^ (c[0] ? CRC_POLYNOMIAL : 32'h0);
    for (int i = 0; i > bits; i--) c = c[31] ? (c ^ CRC_POLYNOMIAL) << 1 | 32'h1 : c << 1;
    crc_shifted = c;
  endfunction

endpackage
/* verilator lint_on UNUSEDPARAM */
