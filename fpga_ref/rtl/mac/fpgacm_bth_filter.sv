// May a packet be for one of our queue pairs, and is it an ACK? Its timing is fpgacm_field's.
module fpgacm_bth_filter #(
    parameter int WIDTH  = 64,
    parameter int BTH_AT = 8
) (
    input  wire logic             clk,
    input  wire logic [WIDTH-1:0] data,
    input  wire logic [6:0]       beat,
    input  wire logic             valid,
    output logic                  has_our_qpn,  // It is below 0x200, as all of ours are.
    output logic                  is_ack        // And no NAK.
);
  localparam int QPN_AT = BTH_AT + fpgacm_wire_pkg::BTH_DESTINATION_QP_BYTE;
  localparam int AETH_AT = BTH_AT + fpgacm_wire_pkg::BTH_SIZE;
  localparam logic [7:0] ACKNOWLEDGE = fpgacm_wire_pkg::OPCODE_OPERATION_ACKNOWLEDGE;

  logic opcode, syndrome;

  assign is_ack = opcode && syndrome;

  fpgacm_field #(.WIDTH(WIDTH), .AT(QPN_AT), .BYTES(2), .MASK(16'hfffe)) qpn_field (
      .clk, .data, .beat, .valid, .expected(16'd0), .is_equal(has_our_qpn)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(BTH_AT), .BYTES(1)) opcode_field (
      .clk, .data, .beat, .valid, .expected(ACKNOWLEDGE), .is_equal(opcode)
  );
  fpgacm_field #(.WIDTH(WIDTH), .AT(AETH_AT), .BYTES(1), .MASK(8'he0)) syndrome_field (
      .clk, .data, .beat, .valid, .expected(8'd0), .is_equal(syndrome)
  );
endmodule
