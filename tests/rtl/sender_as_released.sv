// A design that names each port and parameter which fpgacm_sender promises, at its promised width.
module sender_as_released (
    input  logic        clk, rst, runs, is_uc, ack_valid, credit_valid, s_tlast, s_tvalid, m_tready,
    input  logic [2:0]  retry_cnt, rnr_retry,
    input  logic [3:0]  mtu,
    input  logic [4:0]  timeout, slot_shift,
    input  logic [7:0]  traffic_class, ack_syndrome, s_tkeep,
    input  logic [23:0] dest_qp_num, sq_psn, ack_psn,
    input  logic [25:0] now,
    input  logic [31:0] ring_rkey, credit,
    input  logic [37:0] ring_length,
    input  logic [63:0] ring_address, s_tdata,
    input  logic [79:0] own_address, peer_address,
    output logic        is_idle, s_tready, m_tlast, m_tvalid, sent, resent, is_delivered, has_failed,
    output logic [7:0]  m_tkeep,
    output logic [63:0] m_tdata
);
  fpgacm_sender #(64, 0, 16384, 4) sender (
      .clk, .rst, .now, .own_address, .runs, .is_idle, .is_uc, .peer_address, .traffic_class,
      .dest_qp_num, .sq_psn, .mtu, .timeout, .retry_cnt, .rnr_retry, .ring_address, .ring_length,
      .ring_rkey, .slot_shift, .ack_valid, .ack_syndrome, .ack_psn, .credit_valid, .credit,
      .s_tdata, .s_tkeep, .s_tlast, .s_tvalid, .s_tready, .m_tdata, .m_tkeep, .m_tlast, .m_tvalid,
      .m_tready, .sent, .resent, .is_delivered, .has_failed
  );
endmodule
