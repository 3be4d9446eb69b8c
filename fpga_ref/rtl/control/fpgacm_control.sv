// The board's identity and its registers. It stands between the receiver, the session and the
// transmitter, and passes on all that is not its own.
module fpgacm_control #(
    parameter bit           INFINIBAND     = 0,
    parameter int           REGISTER_BYTES = 4096,  // With 0 there is only the identity.
    parameter logic [63:0]  KEY            = 0,
    parameter int           BUS_TIMEOUT    = 65536,
    parameter logic [511:0] NAME           = "",
    parameter logic [31:0]  VERSION        = 0,
    parameter bit           HAS_RC         = 1,     // These two are of the stream.
    parameter bit           FRAMES         = 0,
    parameter logic [23:0]  QPN            = 24'h101,
    parameter int           USER_WIDTH     = fpgacm_pkg::ADDRESS_BITS  // Of a peer's address.
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     ca_guid,

    // From the receiver. A packet's headers come two cycles or more ahead of packet_valid.
    input  wire logic [7:0]            early_data,
    input  wire logic                  early_first,
    input  wire logic                  early_valid,
    input  wire logic                  lost_long_frame,  // For a cycle, and for want of room.
    input  wire logic [USER_WIDTH-1:0] sender_address,
    input  wire logic [23:0]           destination_qp,
    input  wire logic [12:0]           body_size,
    input  wire logic                  packet_valid,
    output logic                       takes_packet,  // It is ours, and is taken at once.
    input  wire logic [7:0]            s_tdata,       // MADs.
    input  wire logic                  s_tvalid,
    output logic                       s_tready,

    // The session's MADs, in and out.
    output logic                       to_cm_tvalid,
    input  wire logic                  to_cm_tready,
    input  wire logic [7:0]            from_cm_tdata,
    input  wire logic [USER_WIDTH-1:0] from_cm_tuser,
    input  wire logic                  from_cm_tlast,
    input  wire logic                  from_cm_tvalid,
    output logic                       from_cm_tready,

    // The session's connection to the registers.
    input  wire logic                  is_open,
    output logic                       is_idle,
    output logic                       was_heard,
    output logic                       hangs_up,
    input  wire logic [USER_WIDTH-1:0] peer_address,
    input  wire logic [23:0]           rq_psn,
    input  wire logic [31:0]           rkey,
    input  wire logic [3:0]            mtu,
    input  wire logic                  may_read,

    // To the transmitter: MADs and replies.
    output logic [7:0]                 m_tdata,
    output logic [USER_WIDTH-1:0]      m_tuser,
    output logic                       m_tlast,
    output logic                       m_tvalid,
    input  wire logic                  m_tready,
    output logic                       is_reply,
    output logic [7:0]                 reply_opcode,
    output logic [23:0]                reply_psn,
    output logic [12:0]                reply_size,

    // For the identity: see fpgacm_identity and fpgacm_counters.
    input  wire logic [3:0]            last_close,
    input  wire logic                  streaming,
    input  wire logic [31:0]           stream_host,
    input  wire logic [6:0]            sent_bytes,
    input  wire logic                  was_established,
    input  wire logic                  was_refused,
    input  wire logic                  had_nak,
    input  wire logic                  had_timeout,
    input  wire logic                  had_stall,
    input  wire logic                  had_bad_packet,
    input  wire logic [31:0]           dropped_frames,

    output logic [31:0]                m_axil_awaddr,
    output logic                       m_axil_awvalid,
    input  wire logic                  m_axil_awready,
    output logic [31:0]                m_axil_wdata,
    output logic                       m_axil_wvalid,
    input  wire logic                  m_axil_wready,
    input  wire logic [1:0]            m_axil_bresp,
    input  wire logic                  m_axil_bvalid,
    output logic                       m_axil_bready,
    output logic [31:0]                m_axil_araddr,
    output logic                       m_axil_arvalid,
    input  wire logic                  m_axil_arready,
    input  wire logic [31:0]           m_axil_rdata,
    input  wire logic [1:0]            m_axil_rresp,
    input  wire logic                  m_axil_rvalid,
    output logic                       m_axil_rready
);
  localparam bit HAS_REGISTERS = REGISTER_BYTES != 0;
  localparam logic [63:0] OWN_KEY = HAS_REGISTERS ? KEY : '0;
  localparam logic [31:0] CAPABILITIES =
      fpgacm_wire_pkg::CAPABILITY_STREAM | fpgacm_wire_pkg::CAPABILITY_UC |
      (HAS_RC ? fpgacm_wire_pkg::CAPABILITY_RC : '0) |
      (FRAMES ? fpgacm_wire_pkg::CAPABILITY_FRAMES : '0) |
      (HAS_REGISTERS ? fpgacm_wire_pkg::CAPABILITY_REGISTERS : '0) |
      ((OWN_KEY != 0) ? fpgacm_wire_pkg::CAPABILITY_NEEDS_KEY : '0);

  // Each frame as words, from its BTH on.

  logic [31:0] word_q;
  logic [1:0] lane_q;
  logic word_first_q, word_valid_q;

  always_ff @(posedge clk) begin
    word_valid_q <= early_valid && !early_first && (&lane_q);
    if (word_valid_q) word_first_q <= 1'b0;
    if (early_valid) begin
      word_q <= {word_q[23:0], early_data};
      lane_q <= early_first ? 2'd1 : (lane_q + 1'b1);
      if (early_first) word_first_q <= 1'b1;
    end
  end

  // The MADs that we answer.

  logic asks_identity, has_wrong_key, is_answering, answer_takes;
  logic answer_last, answer_valid, answer_ready, had_error, has_failed;
  logic [7:0] answer_data, index, counter_byte, identity_byte;
  logic [63:0] fault_address;

  wire is_our_mad = asks_identity || has_wrong_key;

  assign to_cm_tvalid = s_tvalid && !is_our_mad;
  assign s_tready = is_our_mad ? answer_takes : to_cm_tready;

  fpgacm_mad_sorter #(
      .KEY(OWN_KEY)
  ) sorter (
      .clk,
      .in_word(word_q),
      .in_first(word_first_q),
      .in_valid(word_valid_q),
      .asks_identity,
      .has_wrong_key
  );
  fpgacm_mad_answer answer (
      .clk,
      .rst,
      .is_lookup(!has_wrong_key),
      .s_tdata,
      .s_tvalid(s_tvalid && is_our_mad),
      .s_tready(answer_takes),
      .is_busy(is_answering),
      .index,
      .identity_byte,
      .m_tdata(answer_data),
      .m_tlast(answer_last),
      .m_tvalid(answer_valid),
      .m_tready(answer_ready)
  );
  fpgacm_identity #(
      .INFINIBAND(INFINIBAND),
      .NAME(NAME),
      .VERSION(VERSION),
      .CAPABILITIES(CAPABILITIES),
      .REGISTER_BYTES(REGISTER_BYTES)
  ) identity (
      .clk,
      .ca_guid,
      .last_close,
      .streaming,
      .stream_host,
      .is_controlled(HAS_REGISTERS && is_open && !has_failed),
      .fault_address,
      .freezes(is_answering),
      .index,
      .counter_byte,
      .identity_byte
  );
  fpgacm_counters counters (
      .clk,
      .rst,
      .now,
      .sent_bytes,
      .was_established,
      .was_refused,
      .had_nak,
      .had_timeout,
      .had_stall,
      .had_bad_packet,
      .had_register_error(had_error),
      .had_wrong_key(s_tvalid && answer_takes && has_wrong_key && !is_answering),
      .dropped_frames,
      .freezes(is_answering),
      .index(index[5:0]),
      .shown(counter_byte)
  );

  // The registers.

  logic [7:0] reply_data;
  logic reply_last, reply_valid, reply_ready;

  generate
    if (HAS_REGISTERS) begin : with_registers
      // A routed peer's packets may come by another MAC address, and any on another SL.
      localparam int HOST_BITS = INFINIBAND ? 16 : 32;

      logic is_ours_q, takes_q;
      wire unused = &body_size[1:0];

      always_ff @(posedge clk) begin
        is_ours_q <= is_open && (destination_qp == QPN) &&
            (sender_address[HOST_BITS-1:0] == peer_address[HOST_BITS-1:0]);
        // A packet that the receiver's other taker has begun with must stay its own.
        if (!packet_valid) takes_q <= is_ours_q;
      end
      assign takes_packet = takes_q;

      fpgacm_registers #(
          .BYTES(REGISTER_BYTES),
          .BUS_TIMEOUT(BUS_TIMEOUT)
      ) registers (
          .clk,
          .rst,
          .now,
          .is_open,
          .is_idle,
          .rq_psn,
          .own_rkey(rkey),
          .mtu,
          .may_read,
          .in_word(word_q),
          .in_first(word_first_q),
          .in_valid(word_valid_q),
          .commit(packet_valid && takes_packet),
          .body_words(body_size[12:2]),
          .lost_long_frame,
          .reply_opcode,
          .reply_psn,
          .reply_size,
          .m_tdata(reply_data),
          .m_tlast(reply_last),
          .m_tvalid(reply_valid),
          .m_tready(reply_ready),
          .was_heard,
          .had_error,
          .hangs_up,
          .has_failed,
          .fault_address,
          .m_axil_awaddr,
          .m_axil_awvalid,
          .m_axil_awready,
          .m_axil_wdata,
          .m_axil_wvalid,
          .m_axil_wready,
          .m_axil_bresp,
          .m_axil_bvalid,
          .m_axil_bready,
          .m_axil_araddr,
          .m_axil_arvalid,
          .m_axil_arready,
          .m_axil_rdata,
          .m_axil_rresp,
          .m_axil_rvalid,
          .m_axil_rready
      );
    end else begin : without_registers
      wire unused = &{destination_qp, body_size, packet_valid, rq_psn, rkey, mtu, may_read,
                      lost_long_frame, reply_ready, m_axil_awready, m_axil_wready, m_axil_bresp,
                      m_axil_bvalid, m_axil_arready, m_axil_rdata, m_axil_rresp, m_axil_rvalid,
                      QPN, BUS_TIMEOUT};

      assign {takes_packet, is_idle, was_heard, hangs_up, had_error, has_failed} = '0;
      assign {fault_address, reply_opcode, reply_psn, reply_size} = '0;
      assign {reply_data, reply_last, reply_valid} = '0;
      assign {m_axil_awaddr, m_axil_awvalid, m_axil_wdata, m_axil_wvalid, m_axil_bready} = '0;
      assign {m_axil_araddr, m_axil_arvalid, m_axil_rready} = '0;
    end
  endgenerate

  // One packet at a time goes to the transmitter. Neither kind of MAD comes fast enough to starve
  // the replies.

  logic serves_cm_q, serves_answer_q, serves_reply_q;

  assign from_cm_tready = serves_cm_q && m_tready;
  assign answer_ready = serves_answer_q && m_tready;
  assign reply_ready = is_reply && m_tready;
  assign is_reply = HAS_REGISTERS && serves_reply_q;
  assign m_tdata = is_reply ? reply_data : serves_answer_q ? answer_data : from_cm_tdata;
  assign m_tuser = is_reply ? peer_address : serves_answer_q ? sender_address : from_cm_tuser;
  assign m_tlast = is_reply ? reply_last : serves_answer_q ? answer_last : from_cm_tlast;
  assign m_tvalid = is_reply ? reply_valid :
                    serves_answer_q ? answer_valid : (serves_cm_q && from_cm_tvalid);

  always_ff @(posedge clk) begin
    if (!serves_cm_q && !serves_answer_q && !serves_reply_q) begin
      serves_answer_q <= answer_valid;
      serves_cm_q <= !answer_valid && from_cm_tvalid;
      serves_reply_q <= !answer_valid && !from_cm_tvalid && reply_valid;
    end
    if (rst || (m_tvalid && m_tready && m_tlast)) begin
      serves_answer_q <= 1'b0;
      serves_cm_q <= 1'b0;
      serves_reply_q <= 1'b0;
    end
  end
endmodule
