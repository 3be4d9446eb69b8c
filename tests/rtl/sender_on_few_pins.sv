// fpgacm_sender and its arbiter between two shift registers, so that they fit a chip's pins and
// nothing is optimised away. The buffer is the least, which leaves an iCE40 HX8K its tables.
module sender_on_few_pins (
    input  logic clk,
    input  logic in,
    input  logic loads,
    output logic out
);
  logic rst, runs, is_uc, ack_valid, credit_valid, s_tlast, s_tvalid, runs_free, probe_valid, holds,
      b_tlast, b_tvalid, tx_tready, is_idle, s_tready, sent, resent, is_delivered, has_failed,
      got_nak, timed_out, stalled, doubts_host, b_tready, tx_tlast, tx_tvalid, m_tlast, m_tvalid,
      m_tready;
  logic [2:0] retry_cnt, rnr_retry;
  logic [3:0] mtu;
  logic [4:0] timeout;
  logic [5:0] slot_shift;
  logic [7:0] traffic_class, ack_syndrome, s_tkeep, m_tkeep;
  logic [12:0] chunk_room, sent_bytes;
  logic [23:0] dest_qp_num, sq_psn, ack_psn;
  logic [25:0] now;
  logic [31:0] ring_rkey, credit;
  logic [37:0] ring_length;
  logic [63:0] ring_address, s_tdata, m_tdata;
  logic [71:0] b_tdata, tx_tdata;
  logic [79:0] own_address, peer_address;
  logic [617:0] inputs;
  logic [110:0] outputs;

  fpgacm_sender #(
      .CHUNK_BYTES(4096), .CHUNKS(2), .FLAGS(1), .FREE_ON_RC(1), .PROBES(1), .PACED(1)
  ) sender (.s_cut(1'b0), .s_skip(64'd0), .s_dropped(64'd0), .host_is_silent(), .*);
  fpgacm_arbiter #(.BITS(72)) arbiter (
      .a_tdata({m_tkeep, m_tdata}), .a_tlast(m_tlast), .a_tvalid(m_tvalid), .a_tready(m_tready),
      .m_tdata(tx_tdata), .m_tlast(tx_tlast), .m_tvalid(tx_tvalid), .m_tready(tx_tready), .*
  );

  assign {rst, now, own_address, runs, is_uc, peer_address, traffic_class, dest_qp_num, sq_psn, mtu,
      timeout, retry_cnt, rnr_retry, ring_address, ring_length, ring_rkey, slot_shift, ack_valid,
      ack_syndrome, ack_psn, credit_valid, credit, s_tdata, s_tkeep, s_tlast, s_tvalid, runs_free,
      probe_valid, holds, b_tdata, b_tlast, b_tvalid, tx_tready} = inputs;
  assign out = outputs[0];

  always_ff @(posedge clk) begin
    inputs <= {inputs[616:0], in};
    outputs <= !loads ? outputs >> 1 : {
      is_idle, s_tready, sent, resent, is_delivered, has_failed, chunk_room, sent_bytes, got_nak,
      timed_out, stalled, doubts_host, b_tready, tx_tdata, tx_tlast, tx_tvalid
    };
  end
endmodule
