// A design that names each port and parameter which fpgacm_endpoint promises, at its promised width.
module endpoint_as_released (
    input  logic        clk, rst, disconnect, rx_tlast, rx_tvalid, tx_tready, s_tlast, s_tvalid,
    input  logic        to_sma_tready, from_sma_tlast, from_sma_tvalid,
    input  logic [3:0]  mtu,
    input  logic [7:0]  rx_tkeep, s_tkeep, from_sma_tdata,
    input  logic [15:0] lid,
    input  logic [25:0] now,
    input  logic [31:0] ip,
    input  logic [47:0] mac,
    input  logic [63:0] seed, ca_guid, rx_tdata, s_tdata,
    output logic        rx_tready, tx_tlast, tx_tvalid, s_tready, connected, streaming, delivered,
    output logic        to_sma_tlast, to_sma_tvalid, from_sma_tready,
    output logic [7:0]  tx_tkeep, to_sma_tdata,
    output logic [31:0] frames_in, dropped_malformed, dropped_bad_crc, dropped_not_ours,
    output logic [31:0] dropped_mads, connections, packets_out, packets_resent,
    output logic [63:0] tx_tdata
);
  fpgacm_endpoint #(64, 0, 16384, 4, 1, fpgacm_wire_pkg::DEFAULT_SERVICE_ID) endpoint (
      .clk, .rst, .now, .seed, .ca_guid, .mtu, .mac, .ip, .lid, .rx_tdata, .rx_tkeep, .rx_tlast,
      .rx_tvalid, .rx_tready, .tx_tdata, .tx_tkeep, .tx_tlast, .tx_tvalid, .tx_tready, .s_tdata,
      .s_tkeep, .s_tlast, .s_tvalid, .s_tready, .connected, .streaming, .delivered, .disconnect,
      .to_sma_tdata, .to_sma_tlast, .to_sma_tvalid, .to_sma_tready, .from_sma_tdata,
      .from_sma_tlast, .from_sma_tvalid, .from_sma_tready, .frames_in, .dropped_malformed,
      .dropped_bad_crc, .dropped_not_ours, .dropped_mads, .connections, .packets_out,
      .packets_resent
  );
endmodule
