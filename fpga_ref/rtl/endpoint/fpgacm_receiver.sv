// Takes a frame a byte a cycle, and then hands it on or drops it. Nothing acts on a frame before
// its ICRC has been checked. A board is sent little but ACKs, so this is fast enough.
module fpgacm_receiver #(
    parameter bit INFINIBAND = 0,
    parameter bit SMA        = 0,  // It also takes QP 1's MADs, but for Sends, which are the CM's.
    parameter int VLAN       = 0
) (
    input  wire logic                                clk,
    input  wire logic                                rst,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,

    input  wire logic [7:0]                          s_tdata,
    input  wire logic                                s_tlast,
    input  wire logic                                s_tvalid,
    output logic                                     s_tready,

    // One stream of bytes with two takers: of a MAD for QP 1, and of the answer to ARP or ping or a
    // frame for the agent.
    output logic      [7:0]                          m_tdata,
    output logic                                     m_tlast,
    output logic                                     mad_tvalid,
    input  wire logic                                mad_tready,
    output logic                                     link_tvalid,
    input  wire logic                                link_tready,
    output logic      [2:0]                          pcp,  // The priority in its tag, or 0.

    // Any other packet, by its headers.
    output logic                                     packet_valid,
    input  wire logic                                packet_ready,
    output logic      [fpgacm_pkg::ADDRESS_BITS-1:0] peer_address,  // Of a MAD too.
    output logic      [7:0]                          opcode,
    output logic      [23:0]                         destination_qp,
    output logic      [23:0]                         psn,
    output logic      [31:0]                         first_word,      // Behind the BTH.
    output logic      [12:0]                         body_size,       // From there through the pad.
    output logic                                     names_no_bytes,  // If that is a RETH.

    // For fpgacm_control: each frame from its BTH on, as it comes in and before it is judged. No
    // byte of the next frame shows here until this one has been handed on, taken or dropped.
    output logic      [7:0]                          early_data,
    output logic                                     early_first,
    output logic                                     early_valid,

    // Each for a cycle.
    output logic                                     was_malformed,
    output logic                                     had_bad_crc,
    output logic                                     was_not_ours
);
  localparam int UDP_END =
      fpgacm_pkg::ETHERNET_SIZE + fpgacm_wire_pkg::IPV4_SIZE + fpgacm_wire_pkg::UDP_SIZE;
  localparam int BTH_AT = INFINIBAND ? fpgacm_wire_pkg::LRH_SIZE : UDP_END;
  localparam int MAD_AT = BTH_AT + fpgacm_wire_pkg::BTH_SIZE + fpgacm_wire_pkg::DETH_SIZE;
  localparam int KEPT = 2048;  // Of a frame. A longer ping is not answered.
  localparam int ECHO_SIZE = 42;

  typedef enum logic [2:0] {
    TAKE,
    AWAIT_CRC,
    SORT,
    JUDGE,
    OFFER,
    SEEK,
    FETCH,
    HAND_ON
  } step_e;

  step_e step_q, step_d;
  logic [8*ECHO_SIZE-1:0] echo;
  logic [12:0] count;
  logic [10:0] last_index, index_q, last_index_q;
  logic [7:0] kept_byte, kept_byte_q, echo_byte_q;
  logic is_checked, is_malformed, is_not_ours, has_bad_crc, is_for_link, is_mad, is_packet;
  logic to_link_q, is_echo_q;

  wire takes = s_tvalid && s_tready;
  wire judges = step_q == JUDGE;
  wire fetches = step_q == FETCH;
  wire hands_on = (step_q == HAND_ON) && (to_link_q ? link_tready : mad_tready);
  wire [511:0] padded_echo = {echo, (512 - 8 * ECHO_SIZE)'(0)};

  assign s_tready = step_q == TAKE;
  assign packet_valid = step_q == OFFER;
  assign mad_tvalid = (step_q == HAND_ON) && !to_link_q;
  assign link_tvalid = (step_q == HAND_ON) && to_link_q;
  assign m_tdata = is_echo_q ? echo_byte_q : kept_byte_q;

  fpgacm_parser #(
      .INFINIBAND(INFINIBAND),
      .SMA(SMA),
      .VLAN(VLAN),
      .KEPT(KEPT)
  ) parser (
      .clk,
      .rst,
      .own_address,
      .is_listening(s_tready),
      .s_tdata,
      .s_tlast,
      .s_tvalid,
      .restarts(judges),
      .count,
      .is_checked,
      .last_index,
      .pcp,
      .peer_address,
      .opcode,
      .destination_qp,
      .psn,
      .first_word,
      .body_size,
      .names_no_bytes,
      .echo,
      .is_malformed,
      .is_not_ours,
      .has_bad_crc,
      .is_for_link,
      .is_mad,
      .is_packet
  );
  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(KEPT)
  ) frame (
      .clk,
      .write(takes && (count < 13'(KEPT))),
      .write_address(count[10:0]),
      .write_data(s_tdata),
      .read(1'b1),
      .read_address(index_q),
      .read_data(kept_byte)
  );

  always @* begin
    step_d = step_q;
    case (step_q)
      TAKE: if (s_tvalid && s_tlast) step_d = AWAIT_CRC;
      AWAIT_CRC: if (is_checked) step_d = SORT;
      SORT: step_d = JUDGE;
      JUDGE: begin
        if (is_for_link || is_mad) step_d = SEEK;
        else if (is_packet) step_d = OFFER;
        else step_d = TAKE;
      end
      OFFER: if (packet_ready) step_d = TAKE;
      SEEK: step_d = FETCH;
      FETCH: step_d = HAND_ON;  // So a byte leaves every other cycle, while the next is read.
      HAND_ON: begin
        if (hands_on && m_tlast) step_d = TAKE;
        else if (hands_on) step_d = FETCH;
      end
      default: step_d = TAKE;
    endcase
  end

  always_ff @(posedge clk) begin
    step_q <= step_d;
    if (judges) begin
      to_link_q <= !is_mad;
      index_q <= is_mad ? 11'(MAD_AT) : '0;
      last_index_q <= is_mad ? 11'(MAD_AT + fpgacm_wire_pkg::MAD_SIZE - 1) : last_index;
    end
    if (fetches) begin
      index_q <= index_q + 1'b1;
      kept_byte_q <= kept_byte;  // A block RAM's output comes too late for any logic.
      is_echo_q <= !INFINIBAND && to_link_q && (index_q < 11'(ECHO_SIZE));
      echo_byte_q <= padded_echo[{~index_q[5:0], 3'd0}+:8];
      m_tlast <= index_q == last_index_q;
    end

    early_data <= s_tdata;
    early_first <= count == 13'(BTH_AT);
    early_valid <= takes && (count >= 13'(BTH_AT)) && !rst;
    was_malformed <= judges && is_malformed && !rst;
    had_bad_crc <= judges && has_bad_crc && !rst;
    was_not_ours <= judges && is_not_ours && !rst;
    if (rst) step_q <= TAKE;
  end
endmodule
