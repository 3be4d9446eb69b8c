// A whole board, between an ADC and a 10G MAC. Once a host has armed it, each trigger makes a frame
// of samples, whose tag is the time. Give each board a MAC, an IP and a GUID of its own.
module digitiser #(
    parameter logic [47:0] MAC         = 48'h02_00_00_00_00_02,
    parameter logic [31:0] IP          = {8'd192, 8'd0, 8'd2, 8'd2},
    parameter logic [63:0] GUID        = 64'h0200_0000_0000_0002,
    parameter logic [3:0]  MTU         = 3,  // 1,024 bytes. With jumbo frames, 5.
    parameter int          EVENT_BEATS = 32
) (
    // The MAC's side, at 156.25 MHz. If its receiver has another clock, put a FIFO between.
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        link_up,
    input  wire logic [63:0] rx_tdata,
    input  wire logic [7:0]  rx_tkeep,
    input  wire logic        rx_tlast,
    input  wire logic        rx_tuser,   // The frame is bad.
    input  wire logic        rx_tvalid,
    output logic             rx_tready,  // Always high.
    output logic [63:0]      tx_tdata,
    output logic [7:0]       tx_tkeep,
    output logic             tx_tlast,
    output logic             tx_tvalid,
    input  wire logic        tx_tready,
    output logic             connected,  // For an LED.

    // The ADC's side.
    input  wire logic        adc_clk,
    input  wire logic        adc_rst,
    input  wire logic [63:0] adc_samples,
    input  wire logic        trigger
);
  // Events.

  localparam int BEAT_BITS = $clog2(EVENT_BEATS + 1);

  logic [63:0] samples_q, time_q;
  logic [BEAT_BITS-1:0] beats_left_q;
  logic armed, adc_armed;

  wire in_event = beats_left_q != 0;
  wire is_last = beats_left_q == 1;

  fpgacm_synchronizer arming (
      .clk(adc_clk),
      .theirs(armed),
      .ours(adc_armed)
  );

  always_ff @(posedge adc_clk) begin
    samples_q <= adc_samples;
    time_q <= time_q + 1'b1;
    if (in_event) beats_left_q <= beats_left_q - 1'b1;
    else if (trigger && adc_armed) beats_left_q <= BEAT_BITS'(EVENT_BEATS);
    if (adc_rst) begin
      time_q <= '0;
      beats_left_q <= '0;
    end
  end

  // Registers.

  logic [31:0] awaddr, wdata, araddr, rdata, dropped;
  logic [1:0] bresp, rresp;
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;

  digitiser_registers registers (
      .clk,
      .rst,
      .armed,
      .dropped,
      .awaddr,
      .awvalid,
      .awready,
      .wdata,
      .wvalid,
      .wready,
      .bresp,
      .bvalid,
      .bready,
      .araddr,
      .arvalid,
      .arready,
      .rdata,
      .rresp,
      .rvalid,
      .rready
  );

  // The endpoint, which stays in reset until there is a seed.

  logic [fpgacm_pkg::NOW_BITS-1:0] now;
  logic [63:0] seed;
  logic has_seed;

  boot_seed seeder (
      .clk,
      .rst,
      .link_up,
      .other_clk(adc_clk),
      .seed,
      .is_ready(has_seed)
  );
  fpgacm_clock #(
      .CLOCK_KHZ(156_250)
  ) clock (
      .clk,
      .rst,
      .now
  );

  /* verilator lint_off PINCONNECTEMPTY */
  fpgacm_endpoint #(
      .WIDTH(64),
      .RX_TUSER(1'b1),
      .NEVER_WAITS(1'b1),
      .FRAMES(1'b1),
      .SOURCE_CLOCK(1'b1),
      .REGISTER_BYTES(8),
      .NAME("digitiser"),
      .VERSION(1)
  ) endpoint (
      .clk,
      .rst(!has_seed),
      .now,
      .seed,
      .ca_guid(GUID),
      .mtu(MTU),
      .mac(MAC),
      .ip(IP),
      .lid(16'd0),
      .rx_tdata,
      .rx_tkeep,
      .rx_tlast,
      .rx_tuser,
      .rx_tvalid,
      .rx_tready,
      .tx_tdata,
      .tx_tkeep,
      .tx_tlast,
      .tx_tvalid,
      .tx_tready,
      .s_clk(adc_clk),
      .s_rst(adc_rst),
      .s_tdata(samples_q),
      .s_tkeep(8'hff),
      .s_tlast(is_last),
      .s_tdest(16'd0),
      .s_tuser(time_q),
      .s_tvalid(in_event),
      .s_tready(),
      .connected,
      .streaming(),
      .delivered(),
      .disconnect(1'b0),
      .m_axil_awaddr(awaddr),
      .m_axil_awprot(),
      .m_axil_awvalid(awvalid),
      .m_axil_awready(awready),
      .m_axil_wdata(wdata),
      .m_axil_wstrb(),
      .m_axil_wvalid(wvalid),
      .m_axil_wready(wready),
      .m_axil_bresp(bresp),
      .m_axil_bvalid(bvalid),
      .m_axil_bready(bready),
      .m_axil_araddr(araddr),
      .m_axil_arprot(),
      .m_axil_arvalid(arvalid),
      .m_axil_arready(arready),
      .m_axil_rdata(rdata),
      .m_axil_rresp(rresp),
      .m_axil_rvalid(rvalid),
      .m_axil_rready(rready),
      .to_sma_tdata(),
      .to_sma_tlast(),
      .to_sma_tvalid(),
      .to_sma_tready(1'b0),
      .from_sma_tdata(8'd0),
      .from_sma_tlast(1'b0),
      .from_sma_tvalid(1'b0),
      .from_sma_tready(),
      .link_state(),
      .link_mtu(),
      .link_widths(),
      .link_speeds(),
      .link_extended_speeds(),
      .link_retrain(),
      .link_lost(1'b0),
      .frames_in(),
      .dropped_malformed(),
      .dropped_bad_crc(),
      .dropped_not_ours(),
      .dropped_no_room(),
      .dropped_mads(),
      .dropped_at_source(dropped),
      .connections(),
      .packets_out(),
      .packets_resent()
  );
  /* verilator lint_on PINCONNECTEMPTY */
endmodule
