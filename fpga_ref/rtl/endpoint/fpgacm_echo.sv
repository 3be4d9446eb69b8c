// Knows an ARP request or a ping by its first 42 bytes, and gives those of the answer.
module fpgacm_echo (
    input  wire logic                                clk,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,
    input  wire logic [335:0]                        head,     // Byte 0 is at the top.
    output logic                                     is_arp,   // For our address.
    output logic                                     is_ping,  // If it is IPv4 at all.
    output logic      [335:0]                        echo
);
  localparam logic [47:0] ARP_FOR_IPV4 = {16'd1, fpgacm_pkg::ETHERTYPE_IPV4, 8'd6, 8'd4};
  localparam logic [15:0] ARP_REQUEST = 1, ARP_REPLY = 2;
  localparam logic [7:0] ICMP = 1;
  localparam logic [15:0] ECHO_REQUEST = 16'h0800, ECHO_REPLY = 0;

  logic [47:0] own_mac, destination, source, arp_kinds, unused_target_mac;
  logic [31:0] own_ip, target_ip, source_ip, destination_ip, ping_name;
  logic [15:0] ethertype, arp_operation, ping_kind, ping_checksum, reply_checksum_q;
  logic [79:0] arp_sender;
  logic [95:0] ip_start;
  logic [223:0] body;

  assign {own_mac, own_ip} = own_address;
  assign {destination, source, ethertype, body} = head;
  assign {arp_kinds, arp_operation, arp_sender, unused_target_mac, target_ip} = body;
  assign {ip_start, source_ip, destination_ip, ping_kind, ping_checksum, ping_name} = body;

  // Swapping the addresses leaves the IP checksum right. The ping's changes only by its type.
  wire [16:0] sum = 17'(ping_checksum) + 17'(ECHO_REQUEST);

  always_ff @(posedge clk) begin
    is_arp <= ((destination == own_mac) || (&destination)) &&
        (ethertype == fpgacm_pkg::ETHERTYPE_ARP) && (arp_kinds == ARP_FOR_IPV4) &&
        (arp_operation == ARP_REQUEST) && (target_ip == own_ip);
    is_ping <= (ip_start[23:16] == ICMP) && (ping_kind == ECHO_REQUEST);
    reply_checksum_q <= sum[15:0] + 16'(sum[16]);
  end

  assign echo = {
    source, own_mac, ethertype,
    is_arp ? {ARP_FOR_IPV4, ARP_REPLY, own_address, arp_sender}
           : {ip_start, destination_ip, source_ip, ECHO_REPLY, reply_checksum_q, ping_name}
  };
endmodule
