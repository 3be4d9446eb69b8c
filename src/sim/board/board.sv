// The board that scripts/board runs: the endpoint, with a test pattern as its data and plain memory
// as its registers. On InfiniBand it has its own agent for the subnet manager.
module board #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter bit FRAMES     = 0   // The pattern of frames, in place of that of bytes.
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     seed,
    input  wire logic [63:0]                     ca_guid,
    input  wire logic [3:0]                      mtu,
    input  wire logic [47:0]                     mac,
    input  wire logic [31:0]                     ip,

    input  wire logic [WIDTH-1:0]   rx_tdata,
    input  wire logic [WIDTH/8-1:0] rx_tkeep,
    input  wire logic               rx_tlast,
    input  wire logic               rx_tvalid,
    output      logic               rx_tready,
    output      logic [WIDTH-1:0]   tx_tdata,
    output      logic [WIDTH/8-1:0] tx_tkeep,
    output      logic               tx_tlast,
    output      logic               tx_tvalid,
    input  wire logic               tx_tready,

    output      logic [3:0]         link_state,
    output      logic               link_retrain,
    input  wire logic               link_lost,

    output      logic [31:0]        frames_in,
    output      logic [31:0]        dropped_malformed,
    output      logic [31:0]        dropped_bad_crc,
    output      logic [31:0]        dropped_not_ours,
    output      logic [31:0]        dropped_no_room,
    output      logic [31:0]        dropped_mads,
    output      logic [31:0]        connections,
    output      logic [31:0]        packets_out,
    output      logic [31:0]        packets_resent
);
  logic [WIDTH-1:0] s_tdata;
  logic [WIDTH/8-1:0] s_tkeep;
  logic [15:0] s_tdest;
  logic [63:0] s_tuser;
  logic s_tlast, s_tvalid, s_tready, streaming;

  generate
    if (FRAMES) begin : frames
      fpgacm_frame_pattern #(
          .WIDTH(WIDTH)
      ) pattern (
          .clk,
          .rst,
          .runs(streaming),
          .m_tdata(s_tdata),
          .m_tkeep(s_tkeep),
          .m_tlast(s_tlast),
          .m_tdest(s_tdest),
          .m_tuser(s_tuser),
          .m_tvalid(s_tvalid),
          .m_tready(s_tready)
      );
    end else begin : bytes
      fpgacm_pattern #(
          .WIDTH(WIDTH)
      ) pattern (
          .clk,
          .runs(streaming),
          .m_tdata(s_tdata),
          .m_tready(s_tready)
      );
      assign s_tkeep = '1;
      assign s_tlast = 1'b0;
      assign s_tdest = '0;
      assign s_tuser = '0;
      assign s_tvalid = 1'b1;
    end
  endgenerate

  localparam int REGISTER_BYTES = 4096;

  logic [31:0] awaddr, wdata, araddr, rdata;
  logic [3:0] wstrb;
  logic [1:0] bresp, rresp;
  logic awvalid, awready, wvalid, wready, bvalid, bready, arvalid, arready, rvalid, rready;

  fpgacm_axil_ram #(
      .BYTES(REGISTER_BYTES)
  ) ram (
      .clk,
      .rst,
      .s_axil_awaddr(awaddr),
      .s_axil_awvalid(awvalid),
      .s_axil_awready(awready),
      .s_axil_wdata(wdata),
      .s_axil_wstrb(wstrb),
      .s_axil_wvalid(wvalid),
      .s_axil_wready(wready),
      .s_axil_bresp(bresp),
      .s_axil_bvalid(bvalid),
      .s_axil_bready(bready),
      .s_axil_araddr(araddr),
      .s_axil_arvalid(arvalid),
      .s_axil_arready(arready),
      .s_axil_rdata(rdata),
      .s_axil_rresp(rresp),
      .s_axil_rvalid(rvalid),
      .s_axil_rready(rready)
  );

  /* verilator lint_off PINCONNECTEMPTY */
  fpgacm_endpoint #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .SMA(INFINIBAND),
      .FRAMES(FRAMES),
      .REGISTER_BYTES(REGISTER_BYTES),
      .NAME("scripts/board"),
      // `now` is the real time, and a simulation takes milliseconds for a round trip.
      .FIRST_WAIT(14)
  ) endpoint (
      .clk,
      .rst,
      .now,
      .seed,
      .ca_guid,
      .mtu,
      .mac,
      .ip,
      .lid(16'd0),
      .rx_tdata,
      .rx_tkeep,
      .rx_tlast,
      .rx_tuser(1'b0),
      .rx_tvalid,
      .rx_tready,
      .tx_tdata,
      .tx_tkeep,
      .tx_tlast,
      .tx_tvalid,
      .tx_tready,
      .s_tdata,
      .s_tkeep,
      .s_tlast,
      .s_tdest,
      .s_tuser,
      .s_tvalid,
      .s_tready,
      .s_clk(1'b0),
      .s_rst(1'b0),
      .connected(),
      .streaming,
      .delivered(),
      .disconnect(1'b0),
      .to_sma_tdata(),
      .to_sma_tlast(),
      .to_sma_tvalid(),
      .to_sma_tready(1'b0),
      .from_sma_tdata(8'd0),
      .from_sma_tlast(1'b0),
      .from_sma_tvalid(1'b0),
      .from_sma_tready(),
      .link_state,
      .link_mtu(),
      .link_widths(),
      .link_speeds(),
      .link_extended_speeds(),
      .link_retrain,
      .link_lost,
      .m_axil_awaddr(awaddr),
      .m_axil_awprot(),
      .m_axil_awvalid(awvalid),
      .m_axil_awready(awready),
      .m_axil_wdata(wdata),
      .m_axil_wstrb(wstrb),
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
      .frames_in,
      .dropped_malformed,
      .dropped_bad_crc,
      .dropped_not_ours,
      .dropped_no_room,
      .dropped_mads,
      .dropped_at_source(),
      .connections,
      .packets_out,
      .packets_resent
  );
  /* verilator lint_on PINCONNECTEMPTY */
endmodule
