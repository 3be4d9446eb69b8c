// No slot is given out twice: each is opened, perhaps established, and closed, in that order.
module slots (
    input logic                            clk,
    input logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input logic                            event_ready,
    input logic                            refuse,
    input logic                            command_valid,
    input logic [1:0]                      command,
    input logic [11:0]                     command_slot
);
  logic rst = 1;
  logic event_valid;
  logic [1:0] event_kind, is_open = 0;
  logic [3:0] event_cause;
  logic [11:0] event_slot;

  fpgacm_cm #(.WIDTH(8), .SLOTS(2), .USER_WIDTH(1)) cm (
      .clk, .rst, .now, .seed(64'd0), .ca_guid(64'd0), .mtu(4'd0), .s_tdata(8'd0), .s_tkeep(1'b1), .s_tuser(1'b0),
      .s_tlast(1'b0), .s_tvalid(1'b0), .m_tready(1'b1), .event_valid, .event_ready, .refuse, .refuse_reason(16'd0),
      .event_kind, .event_cause, .event_slot, .peek_index(8'd0), .private_byte(8'd0), .command_valid, .command, .command_slot
  );
  holds #(18) event_holds (.clk, .rst, .valid(event_valid), .ready(event_ready), .beat({event_kind, event_cause, event_slot}));

  wire is_told = event_valid && !rst;

  always @(posedge clk) begin
    rst <= 0;
    if (is_told && event_ready) is_open[event_slot[0]] <= event_kind != fpgacm_pkg::CLOSED;
  end

  always @* begin
    if (is_told) assert (event_slot < 2 && is_open[event_slot[0]] == (event_kind != fpgacm_pkg::OPENED));
    cover (is_told && event_kind == fpgacm_pkg::OPENED && event_slot == 1);
  end
endmodule
