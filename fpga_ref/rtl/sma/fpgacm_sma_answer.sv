// Makes an answer's byte from the request's, three cycles behind `at`, and ends with the ICRC.
module fpgacm_sma_answer #(
    parameter logic [511:0] DESCRIPTION = "",
    parameter logic [23:0]  VENDOR_ID   = 0,
    parameter logic [15:0]  DEVICE_ID   = 0,
    parameter logic [31:0]  REVISION    = 0
) (
    input  wire logic        clk,
    input  wire logic [63:0] node_guid,
    input  wire logic [63:0] port_guid,
    input  wire logic [15:0] lid,

    // See fpgacm_sma_request.
    input  wire logic        is_smp,
    input  wire logic        is_directed,
    input  wire logic        is_set,
    input  wire logic        is_to_any,
    input  wire logic        returns_directed,
    input  wire logic        is_full_member,
    input  wire logic [5:0]  hops,
    input  wire logic [4:0]  attribute,
    input  wire logic [7:0]  status,
    input  wire logic        has_data,
    input  wire logic        applies,

    input  wire logic [8:0]  at,
    output      logic [8:0]  request_at,
    input  wire logic [7:0]  request,  // These five are two cycles behind at most.
    input  wire logic [7:0]  stored,
    input  wire logic [7:0]  info_kept,
    input  wire logic [7:0]  info_added,
    input  wire logic [7:0]  counters_byte,

    input  wire logic        begins,
    input  wire logic        chooses,
    input  wire logic        gives,
    output      logic [7:0]  data  // From `chooses` on.
);
  localparam logic [7:0] CHANNEL_ADAPTER = 8'd1;
  localparam logic [15:0] PKEYS = 16'd32;
  localparam logic [15:0] FRAME_WORDS = 16'd72;
  localparam logic [15:0] MIGRATED = 16'h0040;  // In the BTH's first two bytes.
  localparam logic [8:0] RESERVED_AT = 9'd18;  // Two bytes.
  localparam logic [8:0] RETURN_PATH_AT = 9'd192;

  // A string is at the bottom of its parameter.
  function automatic logic [511:0] at_the_top(input logic [511:0] text);
    logic [511:0] moved;
    moved = text;
    for (int i = 0; i < 64; i++) if (moved[511:504] == 0) moved = moved << 8;
    at_the_top = moved;
  endfunction

  localparam logic [511:0] NODE_DESCRIPTION = at_the_top(DESCRIPTION);

  // The packet's headers, as bits to keep of the request's and bits to add. The two LIDs change
  // places, and so do the two queue pairs: in each pair, the places differ in just these bits.

  localparam logic [8:0] TO_THE_OTHER = 9'b01100;
  localparam logic [31:0] CHANGES_PLACES = {4'b0000, 8'b00110011, 12'b000001110000, 8'b00000111};

  assign request_at = (at[8] && CHANGES_PLACES[~at[4:0]]) ? (at ^ TO_THE_OTHER) : at;

  wire [15:0] permissive = {16{returns_directed}};
  wire [511:0] header_kept = {
    288'd0,
    16'h00f3,          // LRH: SL and next header
    16'hffff,          // DLID
    16'd0,
    {16{!is_to_any}},  // SLID
    16'hff00,          // BTH: opcode
    16'h7fff,          // Partition
    8'd0,
    {24{!is_smp}},     // Destination queue pair
    32'd0,
    {32{!is_smp}},     // DETH: Q_Key
    32'h00ffffff       // Source queue pair
  };
  wire [511:0] header_added = {
    288'd0,
    {is_smp ? fpgacm_sma_pkg::SUBNET_LANE : 4'd0, 12'd0},
    permissive,
    FRAME_WORDS,
    permissive | (is_to_any ? lid : 16'd0),
    MIGRATED,
    is_smp ? fpgacm_wire_pkg::DEFAULT_PKEY : {is_full_member, 15'd0},
    128'd0
  };

  // The attributes that never change. The GUIDs have a multiplexer of their own.

  wire [511:0] node_info = {
    fpgacm_sma_pkg::VERSION,
    fpgacm_sma_pkg::VERSION,
    CHANNEL_ADAPTER,
    8'd1,                         //  3 Ports
    192'd0,                       //  4 The GUIDs of the system image, the node and the port
    PKEYS,                        // 28
    DEVICE_ID,                    // 30
    REVISION,                     // 32
    fpgacm_sma_pkg::PORT_NUMBER,  // 36
    VENDOR_ID,                    // 37
    192'd0
  };
  wire [5:0] index = at[5:0];
  wire is_node_info = (attribute == fpgacm_sma_pkg::NODE_INFO);
  wire is_vendor = (VENDOR_ID == 0) && (index >= 6'd37) && (index < 6'd40);

  logic [7:0] header_kept_q, header_added_q, description_q, node_info_q, guid_q;
  logic [3:0] guid_index_q;  // In the node's and then the port's.
  logic is_guid_q, is_in_first_8_q, is_header_q, is_icrc_q, is_data_q, is_zero_q;
  logic is_method_q, is_direction_q, is_status_q, is_our_hop_q;

  wire [127:0] guids = {node_guid, port_guid};

  // The first cycle: all that depends only on the place.
  always_ff @(posedge clk) begin
    header_kept_q <= fpgacm_sma_pkg::byte_of(header_kept, {1'b1, at[4:0]});
    header_added_q <= fpgacm_sma_pkg::byte_of(header_added, {1'b1, at[4:0]});
    description_q <= fpgacm_sma_pkg::byte_of(NODE_DESCRIPTION, index);
    node_info_q <= fpgacm_sma_pkg::byte_of(node_info, index);
    is_guid_q <= ((index >= 6'd4) && (index < 6'd28)) || is_vendor;
    if (!is_node_info) guid_index_q <= {1'b1, index[2:0]};
    else if (index[5]) guid_index_q <= {1'b0, index[2:0] - 3'd5};
    else guid_index_q <= {index >= 6'd20, index[2:0] - 3'd4};
    is_in_first_8_q <= (index < 6'd8);
    is_header_q <= (at[8:7] == 2'b11);
    is_icrc_q <= (at[8:7] == 2'b10);
    is_data_q <= has_data && (at[8:6] == 3'(fpgacm_sma_pkg::DATA_AT >> 6));
    // Behind its attribute an SMP has its paths, and any other answer nothing.
    is_zero_q <= (at[8:1] == 8'(RESERVED_AT >> 1)) || (has_data && !is_smp && (at[8:7] == 2'b01));
    is_method_q <= (at == 9'(fpgacm_wire_pkg::MAD_HEADER_METHOD_BYTE));
    is_direction_q <= (at == 9'(fpgacm_wire_pkg::MAD_HEADER_STATUS_BYTE));
    is_status_q <= (at == 9'(fpgacm_wire_pkg::MAD_HEADER_STATUS_BYTE + 1));
    is_our_hop_q <= returns_directed && (at == (RETURN_PATH_AT | 9'(hops)));
  end

  // The second.
  always_ff @(posedge clk) guid_q <= guids[{~guid_index_q, 3'b0}+:8];

  // The third. A Set is answered with what it has set.
  logic [7:0] attribute_q, other_q;

  wire [7:0] setting = applies ? request : stored;

  always_ff @(posedge clk) begin
    case (attribute)
      fpgacm_sma_pkg::NODE_DESCRIPTION: attribute_q <= description_q;
      fpgacm_sma_pkg::NODE_INFO:        attribute_q <= is_guid_q ? guid_q : node_info_q;
      fpgacm_sma_pkg::GUID_INFO:        attribute_q <= is_in_first_8_q ? guid_q : 8'd0;
      fpgacm_sma_pkg::PORT_INFO:        attribute_q <= (setting & info_kept) | info_added;
      fpgacm_sma_pkg::PKEY_TABLE:       attribute_q <= setting;
      fpgacm_sma_pkg::SL_TO_VL_TABLE:   attribute_q <= is_in_first_8_q ? setting : 8'd0;
      default:                          attribute_q <= counters_byte;
    endcase

    if (is_header_q) other_q <= (request & header_kept_q) | header_added_q;
    else if (is_method_q && is_set) other_q <= fpgacm_wire_pkg::METHOD_GET_RESP;
    else if (is_method_q) other_q <= {1'b1, request[6:0]};
    else if (is_direction_q) other_q <= {is_directed, 7'd0};
    else if (is_status_q) other_q <= status;
    else if (is_our_hop_q) other_q <= fpgacm_sma_pkg::PORT_NUMBER;
    else other_q <= is_zero_q ? 8'd0 : request;
  end

  // The ICRC takes as ones the lane, and the byte of the BTH that a switch may change.

  logic [31:0] crc_q, of_byte;
  logic [7:0] data_q, crc_input_q;
  logic is_lane_q, is_variant_q;

  wire [7:0] chosen = is_data_q ? attribute_q : other_q;
  wire [7:0] ones = {{4{is_lane_q || is_variant_q}}, {4{is_variant_q}}};

  fpgacm_crc_matrix #(
      .INPUTS(8),
      .BITS(8)
  ) matrix (
      .in(crc_input_q),
      .out(of_byte)
  );

  always_ff @(posedge clk) begin
    is_lane_q <= (at == fpgacm_sma_pkg::LRH_AT);
    is_variant_q <= (at == (fpgacm_sma_pkg::BTH_AT + 9'(fpgacm_wire_pkg::BTH_FECN_BYTE)));
    if (chooses) data_q <= is_icrc_q ? ~crc_q[7:0] : chosen;
    if (chooses) crc_input_q <= is_icrc_q ? 8'd0 : (crc_q[7:0] ^ (chosen | ones));
    if (gives) crc_q <= (crc_q >> 8) ^ of_byte;
    if (begins) crc_q <= '1;
  end

  assign data = data_q;
endmodule
