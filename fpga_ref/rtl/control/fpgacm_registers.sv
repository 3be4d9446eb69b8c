// A connection to the registers: requests in, replies out, and AXI4-Lite between them.
module fpgacm_registers #(
    parameter int BYTES       = 4096,
    parameter int BUS_TIMEOUT = 65536
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,

    // The connection. Once is_open has fallen, the rest must hold until is_idle.
    input  wire logic        is_open,
    output logic             is_idle,
    input  wire logic [23:0] rq_psn,
    input  wire logic [31:0] own_rkey,
    input  wire logic [3:0]  mtu,
    input  wire logic        may_read,

    // As fpgacm_request_queue has them.
    input  wire logic [31:0] in_word,
    input  wire logic        in_first,
    input  wire logic        in_valid,
    input  wire logic        commit,
    input  wire logic [10:0] body_words,
    input  wire logic        lost_long_frame,  // Ahead of the queue. It may have been a request.

    // As fpgacm_register_replies has them.
    output logic [7:0]       reply_opcode,
    output logic [23:0]      reply_psn,
    output logic [12:0]      reply_size,
    output logic [7:0]       m_tdata,
    output logic             m_tlast,
    output logic             m_tvalid,
    input  wire logic        m_tready,

    output logic             was_heard,  // Each of these three for a cycle.
    output logic             had_error,
    output logic             hangs_up,
    output logic             has_failed,
    output logic [63:0]      fault_address,

    output logic [31:0]      m_axil_awaddr,
    output logic             m_axil_awvalid,
    input  wire logic        m_axil_awready,
    output logic [31:0]      m_axil_wdata,
    output logic             m_axil_wvalid,
    input  wire logic        m_axil_wready,
    input  wire logic [1:0]  m_axil_bresp,
    input  wire logic        m_axil_bvalid,
    output logic             m_axil_bready,
    output logic [31:0]      m_axil_araddr,
    output logic             m_axil_arvalid,
    input  wire logic        m_axil_arready,
    input  wire logic [31:0] m_axil_rdata,
    input  wire logic [1:0]  m_axil_rresp,
    input  wire logic        m_axil_rvalid,
    output logic             m_axil_rready
);
  generate
    if ((BYTES < 4) || ((BYTES % 4) != 0)) begin : bad_size
      fpgacm_REGISTER_BYTES_must_be_a_multiple_of_4 error ();
    end
  endgenerate

  // The wire's first byte is the bus's lowest.
  function automatic logic [31:0] swapped(input logic [31:0] bytes);
    swapped = {bytes[7:0], bytes[15:8], bytes[23:16], bytes[31:24]};
  endfunction

  logic was_lost, is_empty, request_valid, request_ready, has_reth, has_pad, wants_ack, word_valid;
  logic [4:0] operation;
  logic [23:0] psn;
  logic [63:0] address;
  logic [31:0] rkey, length, word, bus_address, read_data;
  logic [10:0] payload_words;
  logic bus_valid, bus_writes, bus_done, bus_failed;

  fpgacm_request_queue queue (
      .clk,
      .clear(rst || !is_open),
      .in_word,
      .in_first,
      .in_valid,
      .commit,
      .body_words,
      .was_lost,
      .is_empty,
      .request_valid,
      .request_ready,
      .operation,
      .has_reth,
      .has_pad,
      .wants_ack,
      .psn,
      .address,
      .rkey,
      .length,
      .payload_words,
      .word,
      .word_valid,
      .word_ready(bus_done && bus_writes)
  );
  fpgacm_register_qp #(
      .BYTES(BYTES)
  ) qp (
      .clk,
      .rst,
      .is_open,
      .is_idle,
      .rq_psn,
      .own_rkey,
      .mtu,
      .may_read,
      .was_lost(was_lost || lost_long_frame),
      .is_empty,
      .request_valid,
      .request_ready,
      .operation,
      .has_reth,
      .has_pad,
      .wants_ack,
      .psn,
      .address,
      .rkey,
      .length,
      .payload_words,
      .word_valid,
      .bus_valid,
      .bus_writes,
      .bus_address,
      .bus_done,
      .bus_failed,
      .bus_word(swapped(read_data)),
      .reply_opcode,
      .reply_psn,
      .reply_size,
      .m_tdata,
      .m_tlast,
      .m_tvalid,
      .m_tready,
      .was_heard,
      .had_error,
      .has_failed,
      .fault_address
  );
  fpgacm_axil_master #(
      .TIMEOUT(BUS_TIMEOUT)
  ) master (
      .clk,
      .rst,
      .valid(bus_valid),
      .writes(bus_writes),
      .address(bus_address),
      .write_data(swapped(word)),
      .done(bus_done),
      .failed(bus_failed),
      .read_data,
      .m_axil_awaddr,
      .m_axil_awvalid,
      .m_axil_awready,
      .m_axil_wdata,
      .m_axil_wvalid,
      .m_axil_wready,
      .m_axil_bresp,
      .m_axil_bvalid,
      .m_axil_bready,
      .m_axil_araddr,
      .m_axil_arvalid,
      .m_axil_arready,
      .m_axil_rdata,
      .m_axil_rresp,
      .m_axil_rvalid,
      .m_axil_rready
  );

  // The DREQ waits: if the NAK is lost, the host asks again and still learns why it failed.
  fpgacm_watchdog after_failure (
      .clk,
      .restarts(rst || !has_failed),
      .now,
      .expires(hangs_up)
  );
endmodule
