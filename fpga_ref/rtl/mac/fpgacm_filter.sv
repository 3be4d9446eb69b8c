// Sorts frames at the bus's width, by just enough to drop those of others. The receiver judges the
// rest. Its timing is fpgacm_field's, and what it says of a runt means nothing.
module fpgacm_filter #(
    parameter int WIDTH      = 64,
    parameter bit INFINIBAND = 0,
    parameter int VLAN       = 0
) (
    input  wire logic                                clk,
    input  wire logic [WIDTH-1:0]                    data,
    input  wire logic [6:0]                          beat,
    input  wire logic                                valid,
    input  wire logic [fpgacm_pkg::ADDRESS_BITS-1:0] own_address,
    output logic                                     is_ours,
    output logic                                     is_icmp,
    output logic                                     is_ack
);
  generate
    if (INFINIBAND) begin : infiniband
      localparam int DLID_AT = fpgacm_wire_pkg::LRH_DLID_BYTE;
      logic management_lane, lid, unused_qpn;
      wire unused = &own_address;

      assign is_ours = management_lane || lid;
      assign is_icmp = 1'b0;

      fpgacm_field #(.WIDTH(WIDTH), .AT(0), .BYTES(1), .MASK(8'hf0)) lane_field (
          .clk, .data, .beat, .valid, .expected(8'hf0), .is_equal(management_lane)
      );
      fpgacm_field #(.WIDTH(WIDTH), .AT(DLID_AT), .BYTES(2)) lid_field (
          .clk, .data, .beat, .valid, .expected(own_address[15:0]), .is_equal(lid)
      );
      fpgacm_bth_filter #(.WIDTH(WIDTH), .BTH_AT(fpgacm_wire_pkg::LRH_SIZE)) bth (
          .clk, .data, .beat, .valid, .has_our_qpn(unused_qpn), .is_ack
      );
    end else begin : ethernet
      localparam int TAG_AT = fpgacm_pkg::ETHERTYPE_AT;
      localparam int IP_AT = fpgacm_pkg::ETHERNET_SIZE;
      localparam logic [31:0] TAG = {fpgacm_pkg::ETHERTYPE_VLAN, 16'(VLAN)};
      logic mac, tag;
      logic [1:0] asks_for_us, icmp, roce, ack;  // With no tag, and behind one.

      wire is_in_vlan = tag || (VLAN == 0);
      assign is_ours = is_in_vlan && (asks_for_us[tag] || (mac && (icmp[tag] || roce[tag])));
      assign is_icmp = icmp[tag];
      assign is_ack = roce[tag] && ack[tag];

      fpgacm_field #(.WIDTH(WIDTH), .AT(0), .BYTES(6)) mac_field (
          .clk, .data, .beat, .valid, .expected(own_address[79:32]), .is_equal(mac)
      );
      fpgacm_field #(.WIDTH(WIDTH), .AT(TAG_AT), .BYTES(4), .MASK(32'hffff0fff)) tag_field (
          .clk, .data, .beat, .valid, .expected(TAG), .is_equal(tag)
      );
      fpgacm_ip_filter #(.WIDTH(WIDTH), .IP_AT(IP_AT)) with_no_tag (
          .clk, .data, .beat, .valid, .ip(own_address[31:0]),
          .asks_for_us(asks_for_us[0]), .is_icmp(icmp[0]), .is_roce(roce[0]), .is_ack(ack[0])
      );
      fpgacm_ip_filter #(.WIDTH(WIDTH), .IP_AT(IP_AT + fpgacm_pkg::VLAN_TAG_SIZE)) behind_a_tag (
          .clk, .data, .beat, .valid, .ip(own_address[31:0]),
          .asks_for_us(asks_for_us[1]), .is_icmp(icmp[1]), .is_roce(roce[1]), .is_ack(ack[1])
      );
    end
  endgenerate
endmodule
