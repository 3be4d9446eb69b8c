// fpgacm_cm between two shift registers, so that it fits a chip's pins and nothing is optimised away.
module cm_on_few_pins (
    input  logic clk,
    input  logic in,
    input  logic loads,
    output logic out
);
  logic rst, s_tlast, s_tvalid, m_tready, event_ready, refuse, command_valid;
  logic s_tready, m_tkeep, m_tlast, m_tvalid, event_valid, command_ready, dropped, idle;
  logic [fpgacm_pkg::NOW_BITS-1:0] now;
  logic [79:0] s_tuser, m_tuser, event_user;
  logic [63:0] seed, ca_guid, event_peer_guid;
  logic [23:0] event_qp_num, event_dest_qp_num, event_rq_psn, event_sq_psn;
  logic [15:0] refuse_reason, event_reason, event_pkey, event_dlid;
  logic [11:0] command_slot, event_slot;
  logic [7:0] s_tdata, m_tdata, peek_index, peek_byte, private_index, private_byte;
  logic [7:0] event_service, event_traffic_class, event_max_rd_atomic, event_max_dest_rd_atomic;
  logic [4:0] event_timeout;
  logic [3:0] mtu, event_cause, event_mtu, event_sl;
  logic [2:0] event_retry_cnt, event_rnr_retry;
  logic [1:0] command, event_kind, event_qp_type;
  logic [298:0] inputs;
  logic [470:0] outputs;

  fpgacm_cm #(.WIDTH(8)) cm (.s_tkeep(1'b1), .rejected_req(), .*);

  assign {rst, now, seed, ca_guid, mtu, s_tdata, s_tuser, s_tlast, s_tvalid, m_tready, event_ready, refuse,
          refuse_reason, peek_index, private_byte, command_valid, command, command_slot} = inputs;
  assign out = outputs[0];

  always_ff @(posedge clk) begin
    inputs <= {inputs[297:0], in};
    outputs <= !loads ? outputs >> 1 : {
      s_tready, m_tdata, m_tkeep, m_tuser, m_tlast, m_tvalid, event_valid, event_kind, event_cause, event_reason,
      event_slot, event_service, event_peer_guid, event_user, event_qp_type, event_qp_num, event_dest_qp_num,
      event_rq_psn, event_sq_psn, event_mtu, event_pkey, event_dlid, event_sl, event_traffic_class,
      event_max_rd_atomic, event_max_dest_rd_atomic, event_retry_cnt, event_rnr_retry, event_timeout, peek_byte,
      private_index, command_ready, dropped, idle
    };
  end
endmodule
