// fpgacm_sma as the endpoint holds it. It counts the frames on the link's own two streams, and
// asks the link to train only when the answers that wait in the endpoint have left.
module fpgacm_sma_port #(
    parameter int           WIDTH       = 64,
    parameter logic [511:0] DESCRIPTION = "fpgacm",
    parameter logic [31:0]  REVISION    = 0,
    parameter int           LINK_LANES  = 4,
    parameter int           LINK_SPEED  = 4
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     guid,
    input  wire logic [3:0]                      mtu,

    input  wire logic [7:0]       s_tdata,
    input  wire logic             s_tlast,
    input  wire logic             s_tvalid,
    output      logic             s_tready,
    output      logic [7:0]       m_tdata,
    output      logic             m_tlast,
    output      logic             m_tvalid,
    input  wire logic             m_tready,

    input  wire logic [WIDTH-1:0] rx_tdata,
    input  wire logic             rx_tlast,
    input  wire logic             rx_moves,
    input  wire logic [WIDTH-1:0] tx_tdata,
    input  wire logic             tx_tlast,
    input  wire logic             tx_moves,
    input  wire logic             receive_error,
    input  wire logic             data_arrived,

    output      logic [15:0]      lid,  // 0 until the port is Armed, and so may take data.
    output      logic [3:0]       link_state,
    output      logic [3:0]       link_mtu,
    output      logic [3:0]       link_widths,
    output      logic [3:0]       link_speeds,
    output      logic [3:0]       link_extended_speeds,
    output      logic             link_retrain,
    input  wire logic             link_lost
);
  logic [15:0] given_lid;
  logic [10:0] received_words, sent_words, unused_words;
  logic received, sent, sent_smp, answered, answered_smp, unused_smp, wants_retrain;
  logic receive_error_q, data_arrived_q;

  fpgacm_sma_meter #(
      .WIDTH(WIDTH)
  ) rx_meter (
      .clk,
      .rst,
      .tdata(rx_tdata),
      .tlast(rx_tlast),
      .moves(rx_moves),
      .passed(received),
      .words(received_words),
      .is_smp(unused_smp)
  );
  fpgacm_sma_meter #(
      .WIDTH(WIDTH)
  ) tx_meter (
      .clk,
      .rst,
      .tdata(tx_tdata),
      .tlast(tx_tlast),
      .moves(tx_moves),
      .passed(sent),
      .words(sent_words),
      .is_smp(sent_smp)
  );
  fpgacm_sma_meter #(
      .WIDTH(8)
  ) answer_meter (
      .clk,
      .rst,
      .tdata(m_tdata),
      .tlast(m_tlast),
      .moves(m_tvalid && m_tready),
      .passed(answered),
      .words(unused_words),
      .is_smp(answered_smp)
  );
  fpgacm_sma #(
      .DESCRIPTION(DESCRIPTION),
      .REVISION(REVISION),
      .LINK_LANES(LINK_LANES),
      .LINK_SPEED(LINK_SPEED)
  ) sma (
      .clk,
      .rst,
      .now,
      .node_guid(guid),
      .port_guid(guid),
      .mtu,
      .s_tdata,
      .s_tlast,
      .s_tvalid,
      .s_tready,
      .m_tdata,
      .m_tlast,
      .m_tvalid,
      .m_tready,
      .lid(given_lid),
      .link_state,
      .link_mtu,
      .link_widths,
      .link_speeds,
      .link_extended_speeds,
      .link_retrain(wants_retrain),
      .link_lost,
      .received,
      .received_words,
      .receive_error(receive_error_q),
      .sent,
      .sent_words,
      .data_arrived(data_arrived_q)
  );

  logic [15:0] lid_q;
  logic [4:0] waiting_q;  // The transmitter holds fewer answers than this can count.
  logic must_retrain_q, retrain_q;

  wire one_more = answered && answered_smp;
  wire one_fewer = sent && sent_smp;

  always_ff @(posedge clk) begin
    receive_error_q <= receive_error;
    data_arrived_q <= data_arrived;
    lid_q <= (link_state == fpgacm_sma_pkg::INIT) ? 16'd0 : given_lid;
    if (one_more != one_fewer) waiting_q <= waiting_q + (one_more ? 5'd1 : -5'd1);
    must_retrain_q <= wants_retrain || (must_retrain_q && (waiting_q != 0));
    retrain_q <= must_retrain_q && (waiting_q == 0);
    if (rst) begin
      receive_error_q <= 1'b0;
      data_arrived_q <= 1'b0;
      lid_q <= '0;
      waiting_q <= '0;
      must_retrain_q <= 1'b0;
      retrain_q <= 1'b0;
    end
  end

  assign lid = lid_q;
  assign link_retrain = retrain_q;
endmodule
