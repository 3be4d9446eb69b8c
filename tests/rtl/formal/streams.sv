// Each module that drives a stream keeps the handshake, whatever comes in, and through any reset.
module streams (
    input logic        clk,
    input logic        any_reset,
    input logic [15:0] data,
    input logic [1:0]  keep,
    input logic        last,
    input logic        valid,
    input logic        other_valid,
    input logic        ready
);
  logic has_begun = 0;
  wire rst = any_reset || !has_begun;
  always @(posedge clk) has_begun <= 1;

  `define IN .clk, .rst, .s_tlast(last), .s_tvalid(valid)
  `define OUT(NAME, BITS) .m_tdata(NAME[BITS-1:0]), .m_tlast(NAME[18]), .m_tvalid(NAME[19]), .m_tready(ready)
  `define HOLDS(NAME, BITS) \
    holds #(BITS + 1) NAME``_holds (.clk, .rst, .valid(NAME[19]), .ready, .beat({NAME[18], NAME[BITS-1:0]}));

  logic [19:0] narrow, wide, joined, stored, sealed, framed, labelled, written;

  fpgacm_narrow #(16) narrower (`IN, .s_tdata(data), .s_tkeep(keep), `OUT(narrow, 8));
  `HOLDS(narrow, 8)
  fpgacm_widen #(16) widener (`IN, .s_tdata(data[7:0]), .m_tkeep(wide[17:16]), `OUT(wide, 16));
  `HOLDS(wide, 18)
  fpgacm_arbiter #(2) arbiter (
      .clk, .rst, .a_tdata(data[1:0]), .a_tlast(last), .a_tvalid(valid),
      .b_tdata(data[3:2]), .b_tlast(keep[0]), .b_tvalid(other_valid), `OUT(joined, 2)
  );
  `HOLDS(joined, 2)
  fpgacm_frame_fifo #(2, 4) fifo (`IN, .s_tdata(data[1:0]), `OUT(stored, 2));
  `HOLDS(stored, 2)
  logic [19:0] queued;
  fpgacm_queue #(2, 16) queue (
      .clk, .rst, .reserves(other_valid), .writes(valid), .write_data(data[1:0]),
      .m_tdata({queued[18], queued[0]}), .m_tvalid(queued[19]), .m_tready(ready)
  );
  `HOLDS(queued, 1)
  fpgacm_icrc #(16) icrc (`IN, .s_tuser(other_valid), .s_tdata(data), .s_tkeep(keep), .m_tkeep(sealed[17:16]), `OUT(sealed, 16));
  `HOLDS(sealed, 18)
  fpgacm_framer #(16, 1) framer (
      `IN, .s_tdata(data), .packet_valid(other_valid), .own_address({5{data}}), .peer_address({5{data}}),
      .traffic_class(8'd0), .opcode(data[7:0]), .destination_qp(24'd0), .psn(24'd0), .wants_ack(last),
      .extension(160'd0), .extension_words({1'b0, keep}), .payload_size(data[12:0]), .m_tkeep(framed[17:16]), `OUT(framed, 16)
  );
  `HOLDS(framed, 18)
  fpgacm_tagger #(16) tagger (`IN, .pcp(data[2:0]), .s_tdata(data), .s_tkeep(keep), .m_tkeep(labelled[17:16]), `OUT(labelled, 16));
  `HOLDS(labelled, 18)
  logic [19:0] fragmented, patterned;
  fpgacm_fragmenter #(.WIDTH(16), .LENGTH_BITS(8), .DROP_BITS(1)) fragmenter (
      .clk, .runs(!rst), .flush_phase(other_valid), .chunk_room(8'd192), .has_segment(valid), .length(data[7:0]),
      .is_last(last), .dropped(keep[0]), .word(data), .m_cut(fragmented[17]), .m_skip(fragmented[16]), `OUT(fragmented, 16)
  );
  `HOLDS(fragmented, 18)
  fpgacm_frame_pattern #(16, 8) pattern (.clk, .rst, .runs(valid), .m_tkeep(patterned[17:16]), `OUT(patterned, 16));
  `HOLDS(patterned, 18)
  fpgacm_cm_writer writer (
      .clk, .rst, .writes(valid), .send(data[2:0]), .is_reply(last), .tid(64'd0), .local_id(32'd0), .remote_id(32'd0),
      .reason(data), .ca_guid(64'd0), .mtu(4'd0), .local_qpn(24'd0), .remote_qpn(24'd0), .starting_psn(24'd0),
      .responder_resources(8'd0), .initiator_depth(8'd0), .is_xrc(last), .has_alternate(last), .private_byte(data[7:0]),
      `OUT(written, 8)
  );
  `HOLDS(written, 8)
endmodule
