// The board that scripts/board runs: the endpoint, with a test pattern as its data. On InfiniBand
// it has its own agent for the subnet manager.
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

  /* verilator lint_off PINCONNECTEMPTY */
  fpgacm_endpoint #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .SMA(INFINIBAND),
      .FRAMES(FRAMES),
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
      .frames_in,
      .dropped_malformed,
      .dropped_bad_crc,
      .dropped_not_ours,
      .dropped_mads,
      .dropped_at_source(),
      .connections,
      .packets_out,
      .packets_resent
  );
  /* verilator lint_on PINCONNECTEMPTY */
endmodule
