// What follows an EtherType: is it for us, and is it an ACK? Its timing is fpgacm_field's.
module fpgacm_ip_filter #(
    parameter int WIDTH = 64,
    parameter int IP_AT = 14
) (
    input  wire logic             clk,
    input  wire logic [WIDTH-1:0] data,
    input  wire logic [6:0]       beat,
    input  wire logic             valid,
    input  wire logic [31:0]      ip,
    output logic                  asks_for_us,  // By ARP.
    output logic                  is_icmp,      // These two are to our IP address.
    output logic                  is_roce,
    output logic                  is_ack        // If it is RoCE.
);
  localparam int TYPE_AT = IP_AT - 2;
  localparam int ARP_TARGET_AT = IP_AT + 24;
  localparam int PROTOCOL_AT = IP_AT + fpgacm_wire_pkg::IPV4_PROTOCOL_BYTE;
  localparam int DESTINATION_AT = IP_AT + fpgacm_wire_pkg::IPV4_DESTINATION_BYTE;
  localparam int UDP_AT = IP_AT + fpgacm_wire_pkg::IPV4_SIZE;
  localparam int PORT_AT = UDP_AT + fpgacm_wire_pkg::UDP_DESTINATION_PORT_BYTE;
  localparam int BTH_AT = UDP_AT + fpgacm_wire_pkg::UDP_SIZE;
  localparam logic [7:0] ICMP = 1;

  logic arp, target, ipv4, destination, icmp, udp, port, has_our_qpn;

  assign asks_for_us = arp && target;
  assign is_icmp = ipv4 && destination && icmp;
  assign is_roce = ipv4 && destination && udp && port && has_our_qpn;

  fpgacm_field #(.WIDTH(WIDTH), .AT(TYPE_AT), .BYTES(2)) arp_field (
      .clk, .data, .beat, .valid, .expected(fpgacm_pkg::ETHERTYPE_ARP), .is_equal(arp)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(ARP_TARGET_AT), .BYTES(4)) target_field (
      .clk, .data, .beat, .valid, .expected(ip), .is_equal(target)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(TYPE_AT), .BYTES(2)) ipv4_field (
      .clk, .data, .beat, .valid, .expected(fpgacm_pkg::ETHERTYPE_IPV4), .is_equal(ipv4)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(DESTINATION_AT), .BYTES(4)) destination_field (
      .clk, .data, .beat, .valid, .expected(ip), .is_equal(destination)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(PROTOCOL_AT), .BYTES(1)) icmp_field (
      .clk, .data, .beat, .valid, .expected(ICMP), .is_equal(icmp)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(PROTOCOL_AT), .BYTES(1)) udp_field (
      .clk, .data, .beat, .valid, .expected(fpgacm_wire_pkg::NEXT_HEADER_UDP), .is_equal(udp)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(PORT_AT), .BYTES(2)) port_field (
      .clk, .data, .beat, .valid, .expected(fpgacm_wire_pkg::ROCE_V2_UDP_PORT), .is_equal(port)
  );
  fpgacm_bth_filter #(.WIDTH(WIDTH), .BTH_AT(BTH_AT)) bth (
      .clk, .data, .beat, .valid, .has_our_qpn, .is_ack
  );
endmodule
