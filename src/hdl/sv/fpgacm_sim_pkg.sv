// Types of the simulation modules, and the library's functions that they call.
// The functions are for those modules alone, and may change from one release to the next.
package fpgacm_sim_pkg;

  // What one frame of a stream holds.
  typedef enum logic [1:0] {
    ROCE_V2,     // From the IP header through the ICRC.
    ETHERNET,    // The same behind an untagged Ethernet header, with no FCS.
    INFINIBAND,  // From the LRH through the VCRC.
    MAD          // The 256 bytes of a management datagram.
  } framing_e;

  typedef enum logic [1:0] {RC, UC, XRC} qp_type_e;

  typedef enum logic [2:0] {
    NO_EVENT,
    OPENED,       // The QP's values are settled: program them now.
    ESTABLISHED,
    CLOSED,       // Each attempt or connection ends in one of these three.
    REJECTED,
    TIMED_OUT
  } event_kind_e;

  // What this side programs into its queue pair, by the names of struct ibv_qp_attr.
  typedef struct packed {
    qp_type_e     qp_type;
    logic [23:0]  qp_num;
    logic [23:0]  dest_qp_num;
    logic [23:0]  rq_psn;
    logic [23:0]  sq_psn;
    logic [12:0]  mtu;   // In bytes.
    logic [15:0]  pkey;
    logic [15:0]  dlid;
    logic [127:0] dgid;  // An IPv4 address is in the low 32 bits.
    logic [3:0]   sl;
    logic [7:0]   traffic_class;
    logic [7:0]   max_rd_atomic;
    logic [7:0]   max_dest_rd_atomic;
    logic [2:0]   retry_cnt;
    logic [2:0]   rnr_retry;
    logic [4:0]   timeout;
  } qp_t;

  typedef struct packed {
    event_kind_e       kind;
    logic [11:0]       slot;          // Of a device.
    logic [15:0]       reason;        // Of REJECTED.
    qp_t               qp;
    logic [223:0][7:0] private_data;  // The peer's, with its first byte at [0].
  } event_t;

  // Icarus has no DPI. It gets the types, and fpgacm_cocotb stands in for the modules.
`ifndef __ICARUS__
  import "DPI-C" function int fpgacm_dpi_open(string kind);
  import "DPI-C" function void fpgacm_dpi_set_number(int model, string name, longint unsigned value);
  import "DPI-C" function void fpgacm_dpi_set_text(int model, string name, string value);
  import "DPI-C" function void fpgacm_dpi_reset(int model);
  import "DPI-C" function string fpgacm_dpi_advance(int model, longint unsigned nanoseconds);
  import "DPI-C" function void fpgacm_dpi_put_byte(int model, bit observed, byte unsigned value);
  import "DPI-C" function void fpgacm_dpi_end_frame(int model, bit observed);
  import "DPI-C" function int fpgacm_dpi_get_byte(int model);
  import "DPI-C" function void fpgacm_dpi_send_byte(int model, byte unsigned value, bit last);
  import "DPI-C" function int fpgacm_dpi_received_byte(int model);
  import "DPI-C" function void fpgacm_dpi_connect(int model);
  import "DPI-C" function void fpgacm_dpi_disconnect(int model, int unsigned slot);
  import "DPI-C" function int fpgacm_dpi_next_event(int model);
  import "DPI-C" function longint unsigned fpgacm_dpi_event_value(int model, string name);
  import "DPI-C" function byte unsigned fpgacm_dpi_event_byte(int model, int unsigned index);
  import "DPI-C" function string fpgacm_dpi_next_note(int model);
  import "DPI-C" function int unsigned fpgacm_dpi_checked(int model);

  // Returns why the model cannot run, or "".
  function automatic string fpgacm_advance(int model, longint unsigned cycle, int period_ps);
    return fpgacm_dpi_advance(model, cycle * 64'(period_ps) / 1000);
  endfunction

  function automatic event_t fpgacm_read_event(int model, event_kind_e kind);
    event_t e;
    e.kind = kind;
    e.slot = 12'(fpgacm_dpi_event_value(model, "slot"));
    e.reason = 16'(fpgacm_dpi_event_value(model, "reason"));
    e.qp.qp_type = qp_type_e'(2'(fpgacm_dpi_event_value(model, "qp_type")));
    e.qp.qp_num = 24'(fpgacm_dpi_event_value(model, "qp_num"));
    e.qp.dest_qp_num = 24'(fpgacm_dpi_event_value(model, "dest_qp_num"));
    e.qp.rq_psn = 24'(fpgacm_dpi_event_value(model, "rq_psn"));
    e.qp.sq_psn = 24'(fpgacm_dpi_event_value(model, "sq_psn"));
    e.qp.mtu = 13'(fpgacm_dpi_event_value(model, "mtu"));
    e.qp.pkey = 16'(fpgacm_dpi_event_value(model, "pkey"));
    e.qp.dlid = 16'(fpgacm_dpi_event_value(model, "dlid"));
    e.qp.dgid[127:64] = fpgacm_dpi_event_value(model, "dgid_high");
    e.qp.dgid[63:0] = fpgacm_dpi_event_value(model, "dgid_low");
    e.qp.sl = 4'(fpgacm_dpi_event_value(model, "sl"));
    e.qp.traffic_class = 8'(fpgacm_dpi_event_value(model, "traffic_class"));
    e.qp.max_rd_atomic = 8'(fpgacm_dpi_event_value(model, "max_rd_atomic"));
    e.qp.max_dest_rd_atomic = 8'(fpgacm_dpi_event_value(model, "max_dest_rd_atomic"));
    e.qp.retry_cnt = 3'(fpgacm_dpi_event_value(model, "retry_cnt"));
    e.qp.rnr_retry = 3'(fpgacm_dpi_event_value(model, "rnr_retry"));
    e.qp.timeout = 5'(fpgacm_dpi_event_value(model, "timeout"));
    for (int i = 0; i < $size(e.private_data); i++) begin
      e.private_data[i] = fpgacm_dpi_event_byte(model, i);
    end
    return e;
  endfunction
`endif

endpackage
