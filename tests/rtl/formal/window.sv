// No request reaches the bus outside the window, with a wrong key, or after one has failed.
module window (
    input logic        clk,
    input logic [4:0]  any_operation,
    input logic [63:0] any_address,
    input logic [31:0] any_length,
    input logic [10:0] any_words,
    input logic [1:0]  any_psn,
    input logic        any_rkey,
    input logic        done,
    input logic        failed
);
  localparam int BYTES = 12;

  logic has_begun = 0;
  logic [4:0] operation;
  logic [63:0] address;
  logic [31:0] length, bus_address;
  logic [10:0] words;
  logic [1:0] psn;
  logic rkey, request_ready, bus_valid, has_failed;

  wire [7:0] opcode = 8'(operation);
  wire has_reth = (opcode != fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_MIDDLE) &&
      (opcode != fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_LAST);

  fpgacm_register_qp #(BYTES) qp (
      .clk, .rst(!has_begun), .is_open(1'b1), .rq_psn(24'd0), .own_rkey(32'd1), .mtu(4'd1),
      .may_read(1'b1), .was_lost(1'b0), .is_empty(1'b0), .request_valid(1'b1), .request_ready,
      .operation, .has_reth, .has_pad(1'b0), .wants_ack(1'b0), .psn(24'(psn)), .address,
      .rkey(32'(rkey)), .length, .payload_words(words), .word_valid(1'b1), .bus_valid, .bus_address,
      .bus_done(bus_valid && done), .bus_failed(failed), .bus_word(32'd0), .m_tready(1'b1), .has_failed
  );

  always @(posedge clk) begin
    has_begun <= 1;
    if (!has_begun || request_ready) begin
      {operation, address, length} <= {any_operation, any_address, any_length};
      {words, psn, rkey} <= {any_words, any_psn, any_rkey};
    end
  end

  always @* begin
    if (has_begun && bus_valid) assert (bus_address < BYTES && address < BYTES && rkey && !has_failed);
    cover (has_begun && bus_valid && (bus_address == BYTES - 4) && (address == 0));
  end
endmodule
