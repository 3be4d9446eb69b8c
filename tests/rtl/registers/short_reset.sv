// fpgacm_cm from power-up in a simulator of four states, with one cycle of reset. It gets a REQ
// and no RTU, so its timers must repeat the REP three times and then give up.
module short_reset;
  `define PUT(F, VALUE) req[fpgacm_wire_pkg::F``_MAD_LSB+:fpgacm_wire_pkg::F``_WIDTH] = VALUE

  logic clk = 0, rst = 1, s_tready, m_tvalid, m_tlast;
  logic [fpgacm_pkg::NOW_BITS-1:0] now;
  logic [2047:0] req;
  logic [7:0] m_tdata;
  int taken = 0, messages = 0;

  wire s_tvalid = !rst && (taken < 256);

  fpgacm_clock #(.CLOCK_KHZ(1000)) clock (.clk, .rst, .now);
  fpgacm_cm #(.WIDTH(8)) cm (
      .clk, .rst, .now, .seed(64'd1), .ca_guid(64'd2), .mtu(4'd5),
      .s_tdata(req[2047:2040]), .s_tkeep(1'b1), .s_tuser(80'd0), .s_tlast(taken == 255), .s_tvalid,
      .s_tready, .m_tdata, .m_tlast, .m_tvalid, .m_tready(1'b1),
      .event_ready(1'b1), .refuse(1'b0), .refuse_reason(16'd0), .peek_index(8'd0),
      .private_byte(8'd0), .command_valid(1'b0), .command(2'd0), .command_slot(12'd0)
  );

  always @(posedge clk) begin
    rst <= 1'b0;
    if (s_tvalid && s_tready) begin
      req <= req << 8;
      taken <= taken + 1;
    end
    if (!rst && m_tvalid && m_tlast) messages <= messages + 1;
    if (!rst && m_tvalid !== 1'b0 && ^m_tdata === 1'bx) $fatal(1, "a byte is undefined");
  end

  initial begin
    req = '0;
    `PUT(MAD_HEADER_BASE_VERSION, fpgacm_wire_pkg::MAD_BASE_VERSION);
    `PUT(MAD_HEADER_MGMT_CLASS, fpgacm_wire_pkg::MGMT_CLASS_CM);
    `PUT(MAD_HEADER_CLASS_VERSION, fpgacm_wire_pkg::MAD_CLASS_VERSION);
    `PUT(MAD_HEADER_METHOD, fpgacm_wire_pkg::METHOD_SEND);
    `PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_REQ);
    `PUT(REQ_LOCAL_COMM_ID, 1);
    `PUT(REQ_SERVICE_ID, fpgacm_wire_pkg::DEFAULT_SERVICE_ID);
    `PUT(REQ_LOCAL_QPN, 17);
    `PUT(REQ_PATH_MTU, 3);
    `PUT(REQ_LOCAL_CM_RESPONSE_TIMEOUT, 7);
    `PUT(REQ_MAX_CM_RETRIES, 3);
    repeat (2 * 5000) #1 clk = !clk;
    $display("%0d messages", messages);
  end
endmodule
