// The last Set of PortInfo, of the P_Key table and of the SL-to-VL table, each as it came, in a
// page of one RAM. A reset only forgets that they were written.
module fpgacm_sma_tables (
    input  wire logic       clk,
    input  wire logic       rst,
    input  wire logic [8:0] at,
    input  wire logic       is_answering,
    input  wire logic [4:0] attribute,
    input  wire logic [3:0] sl,
    input  wire logic       writes,  // If `at` is in the attribute.
    input  wire logic [7:0] wanted,

    // Two cycles behind `at`. In an answer it is the attribute's byte. In a request it is what
    // must be checked: beside the packet's headers, the lanes of `sl` and its neighbour; in the
    // MAD's first half, the M_Key again and again; and in its second half, the P_Keys.
    output      logic [7:0] stored
);
  localparam logic [1:0] PORT_INFO = 2'(fpgacm_sma_pkg::PORT_INFO);
  localparam logic [1:0] PKEYS = 2'(fpgacm_sma_pkg::PKEY_TABLE);
  localparam logic [1:0] LANES = 2'(fpgacm_sma_pkg::SL_TO_VL_TABLE);
  localparam logic [15:0] LINK_LOCAL_PREFIX = 16'hfe80;

  logic [3:0] is_written_q;
  logic [7:0] address_q, read_data, at_reset, stored_q;

  wire unused = &{attribute[4:2], sl[0]};
  wire is_in_attribute = (at[8:6] == 3'(fpgacm_sma_pkg::DATA_AT >> 6));
  wire [7:0] address = is_answering ? {attribute[1:0], at[5:0]} :
                       at[8]        ? {LANES, 3'd0, sl[3:1]} :
                       at[7]        ? {PKEYS, at[5:0]} : {PORT_INFO, 3'd0, at[2:0]};

  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(256)
  ) ram (
      .clk,
      .write(writes && is_in_attribute),
      .write_address(address_q),
      .write_data(wanted),
      .read(1'b1),
      .read_address(address),
      .read_data
  );

  always_comb begin
    case (address_q)
      {PORT_INFO, 6'd8}: at_reset = 8'(LINK_LOCAL_PREFIX >> 8);
      {PORT_INFO, 6'd9}: at_reset = 8'(LINK_LOCAL_PREFIX);
      {PKEYS, 6'd0}:     at_reset = 8'(fpgacm_wire_pkg::DEFAULT_PKEY >> 8);
      {PKEYS, 6'd1}:     at_reset = 8'(fpgacm_wire_pkg::DEFAULT_PKEY);
      default:           at_reset = 8'd0;
    endcase
  end

  always_ff @(posedge clk) begin
    address_q <= address;
    stored_q <= is_written_q[address_q[7:6]] ? read_data : at_reset;
    if (writes) is_written_q[address_q[7:6]] <= 1'b1;
    if (rst) is_written_q <= '0;
  end

  assign stored = stored_q;
endmodule
