// A whole board between a MAC and your data: it answers ARP and ping, takes one host's connection,
// and streams into that host's ring. docs/rtl.md has the ports.
module fpgacm_endpoint #(
    parameter int                     WIDTH       = 64,
    parameter bit                     INFINIBAND  = 0,
    parameter int                     CHUNK_BYTES = 16384,
    parameter int                     CHUNKS      = 4,  // With 0 there is no buffer, and only UC.
    parameter int                     SERVICES    = 3,
    parameter logic [64*SERVICES-1:0] SERVICE_IDS = {fpgacm_wire_pkg::DEFAULT_IB_PORT_SERVICE_ID,
                                                     fpgacm_wire_pkg::DEFAULT_IP_SERVICE_ID,
                                                     fpgacm_wire_pkg::DEFAULT_SERVICE_ID},
    // Times of 4.096 us x 2^n: until a first retry, and until a chunk goes that is not full.
    parameter int                     FIRST_WAIT  = 5,
    parameter int                     FLUSH_TIME  = 8,
    // On InfiniBand: an agent of its own for the subnet manager, and what that says of the link.
    parameter bit                     SMA         = 0,
    parameter int                     LINK_LANES  = 4,
    parameter int                     LINK_SPEED  = 4,
    // Your MAC and its network.
    parameter bit                     RX_TUSER    = 0,  // It marks bad frames with rx_tuser.
    parameter int                     VLAN        = 0,
    parameter int                     RATE_MBPS   = 0,  // The stream's most; with 0, no limit.
    parameter bit                     DCQCN       = 0,
    // Your source. Any of the first three puts a FIFO of SOURCE_BYTES behind it.
    parameter bit                     NEVER_WAITS  = 0,
    parameter bit                     FRAMES       = 0,
    parameter bit                     SOURCE_CLOCK = 0,
    parameter int                     SOURCE_BYTES = 32768,
    // Without that FIFO or this, UC reads neither s_tlast nor s_tkeep.
    parameter bit                     ENDS_ON_UC   = 0,
    // A window of registers on `m_axil_*`; and who the board is, which it tells if it has those.
    parameter int                     REGISTER_BYTES = 0,
    parameter logic [63:0]            KEY            = 0,      // With 0, a host needs none.
    parameter int                     BUS_TIMEOUT    = 65536,  // In cycles, for each word.
    parameter bit                     IDENTITY       = 0,
    parameter logic [511:0]           NAME           = "",     // At most 32 bytes.
    parameter logic [31:0]            VERSION        = 0
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [63:0]                     seed,     // It must differ at each boot.
    input  wire logic [63:0]                     ca_guid,
    input  wire logic [3:0]                      mtu,      // The largest: 1 to 5.
    input  wire logic [47:0]                     mac,      // On Ethernet.
    input  wire logic [31:0]                     ip,
    input  wire logic [15:0]                     lid,      // On InfiniBand: 0 until it is Active.

    // From the MAC and to it. Frames have no FCS or VCRC.
    input  wire logic [WIDTH-1:0]   rx_tdata,
    input  wire logic [WIDTH/8-1:0] rx_tkeep,
    input  wire logic               rx_tlast,
    input  wire logic               rx_tuser,
    input  wire logic               rx_tvalid,
    output logic                    rx_tready,  // Always high.
    output logic      [WIDTH-1:0]   tx_tdata,
    output logic      [WIDTH/8-1:0] tx_tkeep,
    output logic                    tx_tlast,
    output logic                    tx_tvalid,
    input  wire logic               tx_tready,

    // Your data. Each rise of `streaming` is a new host, and the start of a stream.
    input  wire logic [WIDTH-1:0]   s_tdata,
    input  wire logic [WIDTH/8-1:0] s_tkeep,
    input  wire logic               s_tlast,
    input  wire logic               s_tvalid,
    output logic                    s_tready,
    output logic                    connected,
    output logic                    streaming,
    output logic                    delivered,   // It has ended, and all is acknowledged.
    input  wire logic               disconnect,  // For a cycle.
    input  wire logic [15:0]        s_tdest,     // With FRAMES: a first beat's channel and tag.
    input  wire logic [63:0]        s_tuser,
    input  wire logic               s_clk,       // With SOURCE_CLOCK: of `s_*` and `streaming`.
    input  wire logic               s_rst,

    // On InfiniBand: QP 0's frames, to the subnet management agent and from it.
    output logic      [7:0]         to_sma_tdata,
    output logic                    to_sma_tlast,
    output logic                    to_sma_tvalid,
    input  wire logic               to_sma_tready,
    input  wire logic [7:0]         from_sma_tdata,
    input  wire logic               from_sma_tlast,
    input  wire logic               from_sma_tvalid,
    output logic                    from_sma_tready,

    // With SMA, in place of those and of `lid`: for your link core, as fpgacm_sma has them.
    output logic      [3:0]         link_state,
    output logic      [3:0]         link_mtu,
    output logic      [3:0]         link_widths,
    output logic      [3:0]         link_speeds,
    output logic      [3:0]         link_extended_speeds,
    output logic                    link_retrain,
    input  wire logic               link_lost,

    // With REGISTER_BYTES: an AXI4-Lite master.
    output logic      [31:0]        m_axil_awaddr,
    output logic      [2:0]         m_axil_awprot,
    output logic                    m_axil_awvalid,
    input  wire logic               m_axil_awready,
    output logic      [31:0]        m_axil_wdata,
    output logic      [3:0]         m_axil_wstrb,
    output logic                    m_axil_wvalid,
    input  wire logic               m_axil_wready,
    input  wire logic [1:0]         m_axil_bresp,
    input  wire logic               m_axil_bvalid,
    output logic                    m_axil_bready,
    output logic      [31:0]        m_axil_araddr,
    output logic      [2:0]         m_axil_arprot,
    output logic                    m_axil_arvalid,
    input  wire logic               m_axil_arready,
    input  wire logic [31:0]        m_axil_rdata,
    input  wire logic [1:0]         m_axil_rresp,
    input  wire logic               m_axil_rvalid,
    output logic                    m_axil_rready,

    // Counts since reset. They wrap.
    output logic      [31:0]        frames_in,
    output logic      [31:0]        dropped_malformed,
    output logic      [31:0]        dropped_bad_crc,
    output logic      [31:0]        dropped_not_ours,
    output logic      [31:0]        dropped_no_room,
    output logic      [31:0]        dropped_mads,
    output logic      [31:0]        dropped_at_source,  // Frames, or else bytes.
    output logic      [31:0]        connections,
    output logic      [31:0]        packets_out,
    output logic      [31:0]        packets_resent
);
  localparam int ADDRESS_BITS = fpgacm_pkg::ADDRESS_BITS;
  localparam logic [23:0] QPN = 24'h100;

  logic [15:0] own_lid;
  wire [ADDRESS_BITS-1:0] own_address = INFINIBAND ? ADDRESS_BITS'(own_lid) : {mac, ip};

  // In.

  logic [7:0] rx_byte, in_data, opcode;
  logic rx_last, rx_valid, rx_ready, in_last, in_mad_valid, in_mad_ready, in_link_valid;
  logic in_link_ready;
  logic packet_valid, packet_ready, names_no_bytes, arrived, was_malformed, had_bad_crc;
  logic was_not_ours;
  logic [ADDRESS_BITS-1:0] sender_address;
  logic [23:0] destination_qp, psn;
  logic [31:0] first_word;
  logic [12:0] body_size;
  logic [2:0] sender_pcp;
  logic [7:0] early_data;
  logic early_first, early_valid;

  logic mac_marked_bad, was_foreign, was_too_long, found_no_room, lost_long_frame;

  // The ingress and the receiver can each drop a frame in the same cycle.
  wire [1:0] malformed = 2'(was_malformed) + 2'(was_too_long);
  wire [1:0] bad = 2'(had_bad_crc) + 2'(mac_marked_bad);

  generate
    if ((VLAN < 0) || (VLAN > 4094) || (INFINIBAND && (VLAN != 0))) begin : bad_vlan
      fpgacm_VLAN_must_be_from_0_to_4094_and_on_Ethernet stop ();
    end
  endgenerate

  assign rx_tready = 1'b1;

  fpgacm_ingress #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .VLAN(VLAN)
  ) ingress (
      .clk,
      .rst,
      .own_address,
      .s_tdata(rx_tdata),
      .s_tkeep(rx_tkeep),
      .s_tlast(rx_tlast),
      .s_tuser(RX_TUSER && rx_tuser),
      .s_tvalid(rx_tvalid),
      .m_tdata(rx_byte),
      .m_tlast(rx_last),
      .m_tvalid(rx_valid),
      .m_tready(rx_ready),
      .arrived,
      .was_bad(mac_marked_bad),
      .was_not_ours(was_foreign),
      .was_too_long,
      .found_no_room,
      .lost_long_frame
  );
  fpgacm_receiver #(
      .INFINIBAND(INFINIBAND),
      .SMA(SMA),
      .VLAN(VLAN)
  ) receiver (
      .clk,
      .rst,
      .own_address,
      .s_tdata(rx_byte),
      .s_tlast(rx_last),
      .s_tvalid(rx_valid),
      .s_tready(rx_ready),
      .m_tdata(in_data),
      .m_tlast(in_last),
      .mad_tvalid(in_mad_valid),
      .mad_tready(in_mad_ready),
      .link_tvalid(in_link_valid),
      .link_tready(in_link_ready),
      .pcp(sender_pcp),
      .packet_valid,
      .packet_ready,
      .peer_address(sender_address),
      .opcode,
      .destination_qp,
      .psn,
      .first_word,
      .body_size,
      .names_no_bytes,
      .early_data,
      .early_first,
      .early_valid,
      .was_malformed,
      .had_bad_crc,
      .was_not_ours
  );

  // The connection.

  logic runs;  // The host has offered a ring.
  logic [7:0] mad_tdata, traffic_class, syndrome;
  logic [ADDRESS_BITS-1:0] mad_tuser, peer_address;
  logic mad_tlast, mad_tvalid, mad_tready, mad_was_dropped;
  logic is_open, is_uc, is_idle, is_from_peer, was_heard, was_stray, is_ack, is_credit;
  logic awaits_rtu, was_established;
  logic answer_valid, answer_ready, responder_failed, sender_failed, sent, resent;
  logic [23:0] dest_qp_num, sq_psn, rq_psn, answer_psn, messages;
  logic [3:0] path_mtu;
  logic [4:0] timeout, slot_shift;
  logic [2:0] retry_cnt, rnr_retry, mad_pcp, peer_pcp;
  logic [63:0] ring_address;
  logic [fpgacm_pkg::RING_BITS-1:0] ring_length;
  logic [31:0] ring_rkey;
  logic has_flags, runs_free, is_probe;
  logic got_nak, timed_out, stalled, doubts_host, host_is_silent, was_refused;
  logic [3:0] last_close;

  logic [2+ADDRESS_BITS:0] from_cm_user, control_address;
  logic [31:0] control_rkey;
  logic [23:0] control_dest_qp_num, control_rq_psn;
  logic [7:0] from_cm_data, control_traffic_class;
  logic [3:0] control_mtu;
  logic to_cm_valid, to_cm_ready, from_cm_last, from_cm_valid, from_cm_ready;
  logic control_was_heard, control_disconnect, control_may_change, control_is_open;
  logic control_may_read;
  logic control_takes_packet, responder_takes_packet;

  assign packet_ready = control_takes_packet || responder_takes_packet;

  // A priority goes with its address, so each answer has its request's, and the data the REQ's.
  fpgacm_session #(
      .SERVICES(SERVICES),
      .SERVICE_IDS(SERVICE_IDS),
      .HAS_RC(CHUNKS != 0),
      .CHUNK_BYTES(CHUNK_BYTES),
      .QPN(QPN),
      .FRAMES(FRAMES),
      .REGISTER_BYTES(REGISTER_BYTES),
      .USER_WIDTH(3 + ADDRESS_BITS)
  ) session (
      .clk,
      .rst,
      .now,
      .seed,
      .ca_guid,
      .mtu(link_mtu),
      .s_tdata(in_data),
      .s_tuser({sender_pcp, sender_address}),
      .s_tlast(in_last),
      .s_tvalid(to_cm_valid),
      .s_tready(to_cm_ready),
      .m_tdata(from_cm_data),
      .m_tuser(from_cm_user),
      .m_tlast(from_cm_last),
      .m_tvalid(from_cm_valid),
      .m_tready(from_cm_ready),
      .dropped(mad_was_dropped),
      .control_was_heard,
      .control_disconnect,
      .control_may_change,
      .control_is_open,
      .control_address,
      .control_traffic_class,
      .control_dest_qp_num,
      .control_rq_psn,
      .control_rkey,
      .control_mtu,
      .control_may_read,
      .was_refused,
      .last_close,
      .doubts_host,
      .was_heard,
      .disconnect,
      .has_failed(responder_failed || sender_failed),
      .host_is_silent,
      .may_change(is_idle && !answer_valid),
      .is_open,
      .was_established,
      .connected,
      .awaits_rtu,
      .streaming(runs),
      .is_uc,
      .peer_address({peer_pcp, peer_address}),
      .traffic_class,
      .dest_qp_num,
      .sq_psn,
      .rq_psn,
      .path_mtu,
      .timeout,
      .retry_cnt,
      .rnr_retry,
      .ring_address,
      .ring_length,
      .ring_rkey,
      .slot_shift,
      .has_flags,
      .runs_free
  );
  fpgacm_responder responder (
      .clk,
      .rst,
      .is_open,
      .connected,
      .is_uc,
      .rq_psn,
      .packet_valid(packet_valid && !control_takes_packet),
      .packet_ready(responder_takes_packet),
      .is_from_peer,
      .opcode,
      .psn,
      .body_size,
      .names_no_bytes,
      .was_heard,
      .was_stray,
      .is_ack,
      .is_credit,
      .is_probe,
      .answer_valid,
      .answer_ready,
      .syndrome,
      .answer_psn,
      .messages,
      .has_failed(responder_failed)
  );

  // A routed peer's packets may come by another MAC address, and any on another SL.
  localparam int HOST_BITS = INFINIBAND ? 16 : 32;
  always_ff @(posedge clk) begin
    is_from_peer <= (destination_qp == QPN) &&
        (sender_address[HOST_BITS-1:0] == peer_address[HOST_BITS-1:0]);
  end

  localparam logic [7:0] CNP = fpgacm_wire_pkg::OPCODE_SERVICE_CONGESTION | 8'd1;

  // The responder has no use for a congestion notification, but the pacer has.
  wire congested = DCQCN && was_stray && is_open && is_from_peer && (opcode == CNP);
  wire was_unwanted = was_stray && !congested;

  // Your data.

  localparam bit HAS_SOURCE = NEVER_WAITS || FRAMES || SOURCE_CLOCK;

  logic [WIDTH-1:0] source_data;
  logic [WIDTH/8-1:0] source_keep;
  logic [63:0] source_skip, source_dropped;
  logic [$clog2(CHUNK_BYTES):0] chunk_room;
  logic source_last, source_cut, source_valid, source_ready;

  generate
    if (HAS_SOURCE) begin : with_source
      // A host may arm the source by a register before it sends the RTU. The stream then starts
      // ahead of that WRITE, and waits in the FIFO. It does not start at each REP, since a source
      // that always runs would overflow before every RTU.
      logic is_armed_q;

      wire writes_register = packet_valid && control_takes_packet && !names_no_bytes &&
          (opcode != fpgacm_wire_pkg::OPCODE_OPERATION_READ_REQUEST);

      always_ff @(posedge clk) begin
        is_armed_q <= NEVER_WAITS && awaits_rtu && (is_armed_q || writes_register) && !rst;
      end

      fpgacm_source #(
          .WIDTH(WIDTH),
          .FRAMES(FRAMES),
          .NEVER_WAITS(NEVER_WAITS),
          .SOURCE_CLOCK(SOURCE_CLOCK),
          .SOURCE_BYTES(SOURCE_BYTES),
          .CHUNK_BYTES(CHUNK_BYTES),
          .FLUSH_TIME(FLUSH_TIME)
      ) source (
          .clk,
          .rst,
          .now,
          .runs(runs || is_armed_q),
          .chunk_room,
          .drops(dropped_at_source),
          .s_clk(SOURCE_CLOCK ? s_clk : clk),
          .s_rst(SOURCE_CLOCK ? s_rst : rst),
          .streaming,
          .s_tdata,
          .s_tkeep,
          .s_tlast,
          .s_tdest,
          .s_tuser,
          .s_tvalid,
          .s_tready,
          .m_tdata(source_data),
          .m_tkeep(source_keep),
          .m_tlast(source_last),
          .m_cut(source_cut),
          .m_skip(source_skip),
          .m_dropped(source_dropped),
          .m_tvalid(source_valid),
          .m_tready(source_ready)
      );
    end else begin : no_source
      wire unused = &{s_tdest, s_tuser, s_clk, s_rst, chunk_room, awaits_rtu};
      assign source_data = s_tdata;
      assign source_keep = s_tkeep;
      assign source_last = s_tlast;
      assign source_cut = 1'b0;
      assign source_skip = '0;
      assign source_dropped = '0;
      assign source_valid = s_tvalid;
      assign s_tready = source_ready;
      assign streaming = runs;
      assign dropped_at_source = '0;
    end
  endgenerate

  // The identity and the registers.

  logic is_reply;
  logic [7:0] reply_opcode;
  logic [23:0] reply_psn;
  logic [12:0] reply_size;

  assign m_axil_awprot = 3'b000;
  assign m_axil_arprot = 3'b000;
  assign m_axil_wstrb = 4'b1111;

  generate
    if (IDENTITY || (REGISTER_BYTES != 0)) begin : with_control
      wire had_bad_packet = was_malformed || had_bad_crc || was_unwanted || mac_marked_bad;
      wire has_data = source_valid && source_ready && !source_cut;

      fpgacm_control #(
          .INFINIBAND(INFINIBAND),
          .REGISTER_BYTES(REGISTER_BYTES),
          .KEY(KEY),
          .BUS_TIMEOUT(BUS_TIMEOUT),
          .NAME(NAME),
          .VERSION(VERSION),
          .HAS_RC(CHUNKS != 0),
          .FRAMES(FRAMES),
          .QPN(QPN + 24'd1),
          .USER_WIDTH(3 + ADDRESS_BITS)
      ) control (
          .clk,
          .rst,
          .now,
          .ca_guid,
          .early_data,
          .early_first,
          .early_valid,
          .lost_long_frame,
          .sender_address({sender_pcp, sender_address}),
          .destination_qp,
          .body_size,
          .packet_valid,
          .takes_packet(control_takes_packet),
          .s_tdata(in_data),
          .s_tvalid(in_mad_valid),
          .s_tready(in_mad_ready),
          .to_cm_tvalid(to_cm_valid),
          .to_cm_tready(to_cm_ready),
          .from_cm_tdata(from_cm_data),
          .from_cm_tuser(from_cm_user),
          .from_cm_tlast(from_cm_last),
          .from_cm_tvalid(from_cm_valid),
          .from_cm_tready(from_cm_ready),
          .is_open(control_is_open),
          .is_idle(control_may_change),
          .was_heard(control_was_heard),
          .hangs_up(control_disconnect),
          .peer_address(control_address),
          .rq_psn(control_rq_psn),
          .rkey(control_rkey),
          .mtu(control_mtu),
          .may_read(control_may_read),
          .m_tdata(mad_tdata),
          .m_tuser({mad_pcp, mad_tuser}),
          .m_tlast(mad_tlast),
          .m_tvalid(mad_tvalid),
          .m_tready(mad_tready),
          .is_reply,
          .reply_opcode,
          .reply_psn,
          .reply_size,
          .last_close,
          .streaming(runs),
          .stream_host(peer_address[31:0]),
          .sent_bytes(has_data ? fpgacm_pkg::kept_bytes(64'(source_keep)) : 7'd0),
          .was_established,
          .was_refused,
          .had_nak(got_nak),
          .had_timeout(timed_out),
          .had_stall(stalled),
          .had_bad_packet,
          .dropped_frames(FRAMES ? dropped_at_source : 32'd0),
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
    end else begin : no_control
      wire unused = &{early_data, early_first, early_valid, got_nak, timed_out, stalled,
                      was_refused, last_close, control_is_open, control_address, control_rq_psn,
                      control_rkey, control_mtu, control_may_read, m_axil_awready, m_axil_wready,
                      m_axil_bresp, m_axil_bvalid, m_axil_arready, m_axil_rdata, m_axil_rresp,
                      m_axil_rvalid, lost_long_frame, KEY, BUS_TIMEOUT, NAME, VERSION};
      assign to_cm_valid = in_mad_valid;
      assign in_mad_ready = to_cm_ready;
      assign mad_tdata = from_cm_data;
      assign {mad_pcp, mad_tuser} = from_cm_user;
      assign mad_tlast = from_cm_last;
      assign mad_tvalid = from_cm_valid;
      assign from_cm_ready = mad_tready;
      assign control_takes_packet = '0;
      assign control_was_heard = '0;
      assign control_disconnect = '0;
      assign control_may_change = '0;
      assign is_reply = '0;
      assign reply_opcode = '0;
      assign reply_psn = '0;
      assign reply_size = '0;
      assign m_axil_awaddr = '0;
      assign m_axil_awvalid = '0;
      assign m_axil_wdata = '0;
      assign m_axil_wvalid = '0;
      assign m_axil_bready = '0;
      assign m_axil_araddr = '0;
      assign m_axil_arvalid = '0;
      assign m_axil_rready = '0;
    end
  endgenerate

  // Out.

  logic [WIDTH-1:0] control_data, stream_data, tagged_data;
  logic [WIDTH/8-1:0] control_keep, stream_keep, tagged_keep;
  logic control_last, control_valid, control_ready, stream_last, stream_valid, stream_ready;
  logic link_tready;
  logic tagged_last, tagged_valid, tagged_ready;

  logic [7:0] link_tdata;
  logic link_tlast, link_tvalid;

  assign to_sma_tdata = in_data;
  assign to_sma_tlast = in_last;
  assign to_sma_tvalid = INFINIBAND && !SMA && in_link_valid;
  assign from_sma_tready = INFINIBAND && !SMA && link_tready;

  generate
    if (SMA && !INFINIBAND) begin : bad_sma
      fpgacm_SMA_needs_INFINIBAND error ();
    end
    if (SMA) begin : agent
      wire unused = &{lid, to_sma_tready, from_sma_tdata, from_sma_tlast, from_sma_tvalid};

      fpgacm_sma_port #(
          .WIDTH(WIDTH),
          .DESCRIPTION((NAME != 0) ? NAME : 512'("fpgacm")),
          .REVISION(VERSION),
          .LINK_LANES(LINK_LANES),
          .LINK_SPEED(LINK_SPEED)
      ) sma (
          .clk,
          .rst,
          .now,
          .guid(ca_guid),
          .mtu,
          .s_tdata(in_data),
          .s_tlast(in_last),
          .s_tvalid(in_link_valid),
          .s_tready(in_link_ready),
          .m_tdata(link_tdata),
          .m_tlast(link_tlast),
          .m_tvalid(link_tvalid),
          .m_tready(link_tready),
          .rx_tdata,
          .rx_tlast,
          .rx_moves(rx_tvalid && rx_tready),
          .tx_tdata,
          .tx_tlast,
          .tx_moves(tx_tvalid && tx_tready),
          .receive_error((malformed != 0) || (bad != 0)),
          .data_arrived(in_mad_valid || packet_valid),
          .lid(own_lid),
          .link_state,
          .link_mtu,
          .link_widths,
          .link_speeds,
          .link_extended_speeds,
          .link_retrain,
          .link_lost
      );
    end else begin : no_agent
      wire unused = link_lost;

      assign own_lid = lid;
      assign link_tdata = INFINIBAND ? from_sma_tdata : in_data;
      assign link_tlast = INFINIBAND ? from_sma_tlast : in_last;
      assign link_tvalid = INFINIBAND ? from_sma_tvalid : in_link_valid;
      assign in_link_ready = INFINIBAND ? to_sma_tready : link_tready;
      assign link_state = '0;
      assign link_mtu = mtu;
      assign link_widths = '0;
      assign link_speeds = '0;
      assign link_extended_speeds = '0;
      assign link_retrain = 1'b0;
    end
  endgenerate

  fpgacm_transmitter #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .VLAN(VLAN)
  ) transmitter (
      .clk,
      .rst,
      .own_address,
      .mad_tdata,
      .mad_tuser,
      .mad_pcp,
      .mad_tlast,
      .mad_tvalid,
      .mad_tready,
      .is_reply,
      .reply_traffic_class(control_traffic_class),
      .reply_opcode,
      .reply_qp(control_dest_qp_num),
      .reply_psn,
      .reply_size,
      .answer_valid,
      .answer_ready,
      .peer_address,
      .peer_pcp,
      .traffic_class,
      .dest_qp_num,
      .syndrome,
      .answer_psn,
      .messages,
      .link_tdata,
      .link_pcp(sender_pcp),
      .link_tlast,
      .link_tvalid,
      .link_tready,
      .m_tdata(control_data),
      .m_tkeep(control_keep),
      .m_tlast(control_last),
      .m_tvalid(control_valid),
      .m_tready(control_ready)
  );

  localparam bit IS_PACED = (RATE_MBPS != 0) || DCQCN;

  logic [12:0] sent_bytes;
  logic holds;

  generate
    if (IS_PACED) begin : paced
      fpgacm_pacer #(
          .RATE_MBPS((RATE_MBPS != 0) ? RATE_MBPS : 200 * WIDTH),
          .LIMITS(RATE_MBPS != 0),
          .DCQCN(DCQCN)
      ) pacer (
          .clk,
          .clear(!runs || rst),
          .now,
          .congested,
          .sent,
          .sent_bytes,
          .holds
      );
    end else begin : unpaced
      wire unused = &sent_bytes;
      assign holds = 1'b0;
    end
  endgenerate

  fpgacm_sender #(
      .WIDTH(WIDTH),
      .INFINIBAND(INFINIBAND),
      .CHUNK_BYTES(CHUNK_BYTES),
      .CHUNKS(CHUNKS),
      .FLAGS(1'b1),
      .FIRST_WAIT(FIRST_WAIT),
      .FLUSH_TIME(FLUSH_TIME),
      .FREE_ON_RC(1'b1),
      .PROBES(1'b1),
      .PACED(IS_PACED),
      .SOURCE_CUTS(HAS_SOURCE),
      .ECN(DCQCN),
      .ENDS_ON_UC(ENDS_ON_UC || HAS_SOURCE)
  ) sender (
      .clk,
      .rst,
      .now,
      .own_address,
      .runs,
      .is_idle,
      .is_uc,
      .peer_address,
      .traffic_class,
      .dest_qp_num,
      .sq_psn,
      .mtu(path_mtu),
      .timeout,
      .retry_cnt,
      .rnr_retry,
      .ring_address,
      .ring_length,
      .ring_rkey,
      .slot_shift({has_flags, slot_shift}),
      .ack_valid(is_ack),
      .ack_syndrome(first_word[31:24]),
      .ack_psn(psn),
      .credit_valid(is_credit),
      .credit(first_word),
      .s_tdata(source_data),
      .s_tkeep(source_keep),
      .s_tlast(source_last),
      .s_tvalid(source_valid),
      .s_tready(source_ready),
      .m_tdata(stream_data),
      .m_tkeep(stream_keep),
      .m_tlast(stream_last),
      .m_tvalid(stream_valid),
      .m_tready(stream_ready),
      .sent,
      .resent,
      .is_delivered(delivered),
      .has_failed(sender_failed),
      .runs_free,
      .probe_valid(is_probe),
      .holds,
      .s_cut(source_cut),
      .s_skip(source_skip),
      .s_dropped(source_dropped),
      .chunk_room,
      .sent_bytes,
      .host_is_silent,
      .got_nak,
      .timed_out,
      .stalled,
      .doubts_host
  );

  generate
    if (INFINIBAND) begin : infiniband
      assign tagged_data = stream_data;
      assign tagged_keep = stream_keep;
      assign tagged_last = stream_last;
      assign tagged_valid = stream_valid;
      assign stream_ready = tagged_ready;
    end else begin : ethernet
      fpgacm_tagger #(
          .WIDTH(WIDTH),
          .VLAN(VLAN)
      ) tagger (
          .clk,
          .rst,
          .pcp(peer_pcp),
          .s_tdata(stream_data),
          .s_tkeep(stream_keep),
          .s_tlast(stream_last),
          .s_tvalid(stream_valid),
          .s_tready(stream_ready),
          .m_tdata(tagged_data),
          .m_tkeep(tagged_keep),
          .m_tlast(tagged_last),
          .m_tvalid(tagged_valid),
          .m_tready(tagged_ready)
      );
    end
  endgenerate

  logic [WIDTH-1:0] joined_data;
  logic [WIDTH/8-1:0] joined_keep;
  logic joined_last, joined_valid, joined_ready;

  fpgacm_arbiter #(
      .BITS(WIDTH * 9 / 8)
  ) arbiter (
      .clk,
      .rst,
      .a_tdata({tagged_keep, tagged_data}),
      .a_tlast(tagged_last),
      .a_tvalid(tagged_valid),
      .a_tready(tagged_ready),
      .b_tdata({control_keep, control_data}),
      .b_tlast(control_last),
      .b_tvalid(control_valid),
      .b_tready(control_ready),
      .m_tdata({joined_keep, joined_data}),
      .m_tlast(joined_last),
      .m_tvalid(joined_valid),
      .m_tready(joined_ready)
  );

  generate
    if (INFINIBAND) begin : unpadded
      assign tx_tdata = joined_data;
      assign tx_tkeep = joined_keep;
      assign tx_tlast = joined_last;
      assign tx_tvalid = joined_valid;
      assign joined_ready = tx_tready;
    end else begin : padded
      fpgacm_padder #(
          .WIDTH(WIDTH)
      ) padder (
          .clk,
          .rst,
          .s_tdata(joined_data),
          .s_tkeep(joined_keep),
          .s_tlast(joined_last),
          .s_tvalid(joined_valid),
          .s_tready(joined_ready),
          .m_tdata(tx_tdata),
          .m_tkeep(tx_tkeep),
          .m_tlast(tx_tlast),
          .m_tvalid(tx_tvalid),
          .m_tready(tx_tready)
      );
    end
  endgenerate

  wire [1:0] not_ours = 2'(was_not_ours || was_unwanted) + 2'(was_foreign);

  always_ff @(posedge clk) begin
    if (arrived) frames_in <= frames_in + 1'b1;
    dropped_malformed <= dropped_malformed + 32'(malformed);
    dropped_bad_crc <= dropped_bad_crc + 32'(bad);
    dropped_not_ours <= dropped_not_ours + 32'(not_ours);
    if (found_no_room) dropped_no_room <= dropped_no_room + 1'b1;
    if (mad_was_dropped) dropped_mads <= dropped_mads + 1'b1;
    if (was_established) connections <= connections + 1'b1;
    if (sent) packets_out <= packets_out + 1'b1;
    if (resent) packets_resent <= packets_resent + 1'b1;
    if (rst) begin
      frames_in <= '0;
      dropped_malformed <= '0;
      dropped_bad_crc <= '0;
      dropped_not_ours <= '0;
      dropped_no_room <= '0;
      dropped_mads <= '0;
      connections <= '0;
      packets_out <= '0;
      packets_resent <= '0;
    end
  end
endmodule
