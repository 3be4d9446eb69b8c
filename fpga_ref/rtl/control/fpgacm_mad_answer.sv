// Answers a MAD in place, a byte for a byte: a lookup with a SIDR_REP that holds the identity, and
// a REQ that has a wrong key with a REJ. What the answer repeats is where it was, or four bytes on.
module fpgacm_mad_answer (
    input  wire logic       clk,
    input  wire logic       rst,

    input  wire logic       is_lookup,  // It holds for a MAD.
    input  wire logic [7:0] s_tdata,
    input  wire logic       s_tvalid,
    output logic            s_tready,

    output logic            is_busy,
    output logic [7:0]      index,          // Into the answer.
    input  wire logic [7:0] identity_byte,  // Two cycles later. 0 ahead of the private data.

    output logic [7:0]      m_tdata,
    output logic            m_tlast,
    output logic            m_tvalid,
    input  wire logic       m_tready
);
  `define FPGACM_PUT(F, VALUE) \
    fixed[fpgacm_wire_pkg::F``_MAD_LSB+:fpgacm_wire_pkg::F``_WIDTH] = VALUE
  `define FPGACM_IN(F) is_within(index_q, fpgacm_wire_pkg::F``_MAD_BYTE, fpgacm_wire_pkg::F``_WIDTH)

  // A SIDR_REP must name a queue pair, though there is none.
  localparam logic [23:0] IDENTITY_QPN = 24'hfffffe;
  localparam int KEY_MAGIC_TOP = 2047 -
      (8 * (fpgacm_wire_pkg::REJ_PRIVATE_DATA_MAD_BYTE + fpgacm_wire_pkg::KEY_RECORD_MAGIC_BYTE));

  function automatic logic is_within(input logic [7:0] at, input int start, input int bits);
    is_within = (at >= 8'(start)) && (at < 8'(start + (bits / 8)));
  endfunction

  logic [2047:0] fixed;

  always @* begin
    fixed = '0;
    `FPGACM_PUT(MAD_HEADER_BASE_VERSION, fpgacm_wire_pkg::MAD_BASE_VERSION);
    `FPGACM_PUT(MAD_HEADER_MGMT_CLASS, fpgacm_wire_pkg::MGMT_CLASS_CM);
    `FPGACM_PUT(MAD_HEADER_CLASS_VERSION, fpgacm_wire_pkg::MAD_CLASS_VERSION);
    `FPGACM_PUT(MAD_HEADER_METHOD, fpgacm_wire_pkg::METHOD_SEND);
    if (is_lookup) begin
      `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_SIDR_REP);
      `FPGACM_PUT(SIDR_REP_STATUS, fpgacm_wire_pkg::SIDR_STATUS_SUCCESS);
      `FPGACM_PUT(SIDR_REP_QPN, IDENTITY_QPN);
      `FPGACM_PUT(SIDR_REP_QKEY, fpgacm_wire_pkg::DATAGRAM_QKEY);
    end else begin
      `FPGACM_PUT(MAD_HEADER_ATTRIBUTE_ID, fpgacm_wire_pkg::CM_ATTRIBUTE_REJ);
      `FPGACM_PUT(REJ_MESSAGE_REJECTED, fpgacm_wire_pkg::REJECTED_REQ);
      `FPGACM_PUT(REJ_REASON, fpgacm_wire_pkg::REASON_CONSUMER);
      fixed[KEY_MAGIC_TOP-:16] = fpgacm_wire_pkg::KEY_RECORD_MAGIC;
    end
  end

  logic [7:0] index_q, fixed_q, data_q;
  logic [31:0] earlier_q;
  logic [1:0] fetched_q;  // A bit for each cycle that index_q has had.
  logic copies_q, copies_earlier_q, last_q, valid_q;

  wire takes = s_tvalid && s_tready;

  assign s_tready = fetched_q[1] && !valid_q;
  assign is_busy = index_q != 0;
  assign index = index_q;
  assign m_tdata = data_q;
  assign m_tlast = last_q;
  assign m_tvalid = valid_q;

  always_ff @(posedge clk) begin
    fixed_q <= fixed[{~index_q, 3'b0}+:8];
    copies_q <= `FPGACM_IN(MAD_HEADER_TID) || (is_lookup && `FPGACM_IN(SIDR_REP_REQUEST_ID));
    copies_earlier_q <=
        is_lookup ? `FPGACM_IN(SIDR_REP_SERVICE_ID) : `FPGACM_IN(REJ_REMOTE_COMM_ID);
    fetched_q <= takes ? '0 : {fetched_q[0], 1'b1};
    if (m_tready) valid_q <= 1'b0;
    if (takes) begin
      if (copies_q) data_q <= s_tdata;
      else if (copies_earlier_q) data_q <= earlier_q[31:24];
      else data_q <= fixed_q | (is_lookup ? identity_byte : 8'd0);
      earlier_q <= {earlier_q[23:0], s_tdata};
      index_q <= index_q + 1'b1;
      last_q <= &index_q;
      valid_q <= 1'b1;
    end
    if (rst) begin
      index_q <= '0;
      fetched_q <= '0;
      valid_q <= 1'b0;
    end
  end

  `undef FPGACM_PUT
  `undef FPGACM_IN
endmodule
