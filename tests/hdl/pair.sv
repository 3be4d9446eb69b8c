// A host or a bridge, a device and a scoreboard. It prints each event, for the test to judge.
// The host ends the first connection and the device the second; a third meets a reset.
module pair
  import fpgacm_sim_pkg::*;
#(
    parameter string    NAME      = "",
    parameter int       WIDTH     = 8,
    parameter framing_e FRAMING   = ROCE_V2,
    parameter qp_type_e QP_TYPE   = RC,
    parameter int       PERIOD_PS = 4000,
    parameter bit       BRIDGED   = 0,
    parameter bit [63:0] SERVICE_ID = 0
) ();
  logic clk = 0, rst = 1, connect = 0, disconnect = 0, hang_up = 0;
  logic [WIDTH-1:0] rx_tdata, tx_tdata, sent;
  logic [WIDTH/8-1:0] rx_tkeep, tx_tkeep;
  logic rx_tlast, rx_tvalid, rx_tready, tx_tlast, tx_tvalid, tx_tready;
  logic host_valid, device_valid, failed;
  logic [31:0] checked;
  /* verilator lint_off UNUSEDSIGNAL */
  event_t host_event, device_event;
  /* verilator lint_on UNUSEDSIGNAL */

  // +damage=HEX is XORed into the device's first frame, and +mute hides all its frames.
  logic [8*512-1:0] damage = '0;
  bit mute = 0;
  int established = 0, ended = 0, stalls = 0, cycle = 0, quiet = 0;

  initial begin
    void'($value$plusargs("damage=%h", damage));
    mute = $test$plusargs("mute") != 0;
    if ($test$plusargs(NAME) != 0) forever #1 clk = !clk;
  end

  assign tx_tdata = sent ^ damage[WIDTH-1:0];

  if (BRIDGED) begin : bridged
    fpgacm_bridge #(.WIDTH(WIDTH), .FRAMING(FRAMING), .PERIOD_PS(PERIOD_PS), .STALL_PERCENT(40)) bridge (
        .m_tdata(rx_tdata), .m_tkeep(rx_tkeep), .m_tlast(rx_tlast), .m_tvalid(rx_tvalid), .m_tready(rx_tready),
        .s_tdata(tx_tdata), .s_tkeep(tx_tkeep), .s_tlast(tx_tlast), .s_tvalid(tx_tvalid), .s_tready(tx_tready),
        .*
    );
    wire unused = &{connect, disconnect, QP_TYPE, SERVICE_ID};
    assign host_valid = 0;
    assign host_event = '0;
  end else begin : hosted
    fpgacm_host #(
        .WIDTH(WIDTH), .FRAMING(FRAMING), .PERIOD_PS(PERIOD_PS), .STALL_PERCENT(40), .SEED(WIDTH),
        .QP_TYPE(QP_TYPE), .SERVICE_ID(SERVICE_ID), .PRIVATE_DATA("a1a2"), .CM_RETRIES(1)
    ) host (
        .m_tdata(rx_tdata), .m_tkeep(rx_tkeep), .m_tlast(rx_tlast), .m_tvalid(rx_tvalid), .m_tready(rx_tready),
        .s_tdata(tx_tdata), .s_tkeep(tx_tkeep), .s_tlast(tx_tlast), .s_tvalid(tx_tvalid && !mute),
        .s_tready(tx_tready), .event_valid(host_valid), .event_info(host_event), .*
    );
  end

  fpgacm_device #(
      .WIDTH(WIDTH), .FRAMING(FRAMING), .PERIOD_PS(PERIOD_PS), .STALL_PERCENT(40), .PRIVATE_DATA("b1b2")
  ) device (
      .s_tdata(rx_tdata), .s_tkeep(rx_tkeep), .s_tlast(rx_tlast), .s_tvalid(rx_tvalid), .s_tready(rx_tready),
      .m_tdata(sent), .m_tkeep(tx_tkeep), .m_tlast(tx_tlast), .m_tvalid(tx_tvalid), .m_tready(tx_tready),
      .disconnect(hang_up), .disconnect_slot(device_event.slot),
      .event_valid(device_valid), .event_info(device_event), .*
  );

  fpgacm_scoreboard #(
      .WIDTH(WIDTH), .FRAMING(FRAMING), .PERIOD_PS(PERIOD_PS), .CA_GUID(64'h0200_0000_0000_0002), .FATAL(0)
  ) scoreboard (.tx_tvalid(tx_tvalid && !mute), .*);

  /* verilator lint_off UNUSEDSIGNAL */
  task automatic print(string side, event_t e);
    $display("%s %s 0x%h 0x%h 0x%h 0x%h %0d %h%h %0d", side, e.kind.name(), e.qp.qp_num, e.qp.dest_qp_num,
             e.qp.rq_psn, e.qp.sq_psn, e.qp.mtu, e.private_data[0], e.private_data[1], e.reason);
  endtask
  /* verilator lint_on UNUSEDSIGNAL */

  // AXI4-Stream: a beat that waits does not change.
  logic waited = 0;
  logic [WIDTH+WIDTH/8+1:0] waiting;
  always @(posedge clk) begin
    waited <= !rst && tx_tvalid && !tx_tready;
    waiting <= {sent, tx_tkeep, tx_tlast, tx_tvalid};
    if (waited && waiting != {sent, tx_tkeep, tx_tlast, tx_tvalid}) $fatal(1, "a waiting beat changed");
  end

  always @(posedge clk) begin
    rst <= 0;
    connect <= rst;
    disconnect <= 0;
    hang_up <= 0;
    cycle <= cycle + 1;
    if (!rst) begin
      if (tx_tvalid && tx_tready) damage <= tx_tlast ? '0 : damage >> WIDTH;
      if ((tx_tvalid && !tx_tready) || (rx_tvalid && !rx_tready)) stalls <= stalls + 1;
      if (host_valid) print("host", host_event);
      if (device_valid) print("device", device_event);

      if (device_valid && device_event.kind == ESTABLISHED && !BRIDGED) begin
        established <= established + 1;
        disconnect <= established == 0 || established == 3;
        hang_up <= established == 1;
        rst <= established == 2;
      end
      if (BRIDGED ? device_valid && device_event.kind >= CLOSED : host_valid && host_event.kind >= CLOSED) begin
        ended <= ended + 1;
        if (BRIDGED || host_event.kind != CLOSED || ended == 2) quiet <= 1;
        else connect <= 1;
      end
    end
    if (quiet != 0) quiet <= quiet + 1;
    if (quiet == 20000 / WIDTH || (!BRIDGED && cycle == 100000)) begin
      $display("end failed=%0d checked=%0d stalled=%0d", failed, checked, stalls != 0);
      $finish;
    end
  end
endmodule
