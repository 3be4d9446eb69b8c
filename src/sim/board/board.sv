// The board that scripts/board runs: the endpoint, with the test pattern as its data.
module board #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0
) (
    input  logic                            clk,
    input  logic                            rst,
    input  logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  logic [63:0]                     seed,
    input  logic [63:0]                     ca_guid,
    input  logic [3:0]                      mtu,
    input  logic [47:0]                     mac,
    input  logic [31:0]                     ip,
    input  logic [15:0]                     lid,

    input  logic [WIDTH-1:0]   rx_tdata,
    input  logic [WIDTH/8-1:0] rx_tkeep,
    input  logic               rx_tlast,
    input  logic               rx_tvalid,
    output logic               rx_tready,
    output logic [WIDTH-1:0]   tx_tdata,
    output logic [WIDTH/8-1:0] tx_tkeep,
    output logic               tx_tlast,
    output logic               tx_tvalid,
    input  logic               tx_tready,

    output logic [7:0]         to_sma_tdata,
    output logic               to_sma_tlast,
    output logic               to_sma_tvalid,
    input  logic               to_sma_tready,
    input  logic [7:0]         from_sma_tdata,
    input  logic               from_sma_tlast,
    input  logic               from_sma_tvalid,
    output logic               from_sma_tready,

    output logic [31:0]        frames_in,
    output logic [31:0]        dropped_malformed,
    output logic [31:0]        dropped_bad_crc,
    output logic [31:0]        dropped_not_ours,
    output logic [31:0]        dropped_mads,
    output logic [31:0]        connections,
    output logic [31:0]        packets_out,
    output logic [31:0]        packets_resent
);
  logic [WIDTH-1:0] s_tdata;
  logic s_tready, streaming;
  logic [1:0] unused;

  fpgacm_pattern #(
      .WIDTH(WIDTH)
  ) pattern (
      .clk,
      .runs(streaming),
      .m_tdata(s_tdata),
      .m_tready(s_tready)
  );
  fpgacm_endpoint #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND)
  ) endpoint (
      .clk,
      .rst,
      .now,
      .seed,
      .ca_guid,
      .mtu,
      .mac,
      .ip,
      .lid,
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
      .s_tkeep({WIDTH / 8{1'b1}}),
      .s_tlast(1'b0),
      .s_tvalid(1'b1),
      .s_tready,
      .connected(unused[0]),
      .streaming,
      .delivered(unused[1]),
      .disconnect(1'b0),
      .to_sma_tdata,
      .to_sma_tlast,
      .to_sma_tvalid,
      .to_sma_tready,
      .from_sma_tdata,
      .from_sma_tlast,
      .from_sma_tvalid,
      .from_sma_tready,
      .frames_in,
      .dropped_malformed,
      .dropped_bad_crc,
      .dropped_not_ours,
      .dropped_mads,
      .connections,
      .packets_out,
      .packets_resent
  );
endmodule
