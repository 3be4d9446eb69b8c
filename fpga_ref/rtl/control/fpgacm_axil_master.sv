// One word at a time on AXI4-Lite. An access fails if the slave answers with an error, or takes
// TIMEOUT cycles.
//
// AXI has no way to withdraw an access. So one that is given up stays on the bus, and its answer is
// dropped when it comes. Until then later ones of its direction wait, and fail if it is too long.
module fpgacm_axil_master #(
    parameter int TIMEOUT = 65536
) (
    input  wire logic        clk,
    input  wire logic        rst,

    // These hold until `done`. To lower `valid` sooner gives the access up.
    input  wire logic        valid,
    input  wire logic        writes,
    input  wire logic [31:0] address,
    input  wire logic [31:0] write_data,
    output logic             done,  // For a cycle, with the next two.
    output logic             failed,
    output logic [31:0]      read_data,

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
  localparam int BITS = fpgacm_pkg::bits_for(TIMEOUT);

  generate
    if (TIMEOUT < 16) begin : bad_timeout
      fpgacm_BUS_TIMEOUT_must_be_at_least_16 error ();
    end
  endgenerate

  logic [BITS-1:0] waited_q;
  logic [31:0] awaddr_q, wdata_q, araddr_q, read_data_q;
  logic awvalid_q, wvalid_q, arvalid_q;
  logic write_is_owed_q, read_is_owed_q;  // The slave has yet to answer.
  logic is_issued_q, has_expired_q, done_q, failed_q;

  wire is_wanted = valid && !done_q;
  wire is_free = writes ? !write_is_owed_q : !read_is_owed_q;
  wire issues = is_wanted && !is_issued_q && !has_expired_q && is_free;
  wire is_answered = is_issued_q && (writes ? m_axil_bvalid : m_axil_rvalid);
  wire is_error = writes ? m_axil_bresp[1] : m_axil_rresp[1];  // SLVERR or DECERR.
  wire unused = &{m_axil_bresp[0], m_axil_rresp[0]};

  assign done = done_q;
  assign failed = failed_q;
  assign read_data = read_data_q;
  assign m_axil_awaddr = awaddr_q;
  assign m_axil_awvalid = awvalid_q;
  assign m_axil_wdata = wdata_q;
  assign m_axil_wvalid = wvalid_q;
  assign m_axil_bready = write_is_owed_q;
  assign m_axil_araddr = araddr_q;
  assign m_axil_arvalid = arvalid_q;
  assign m_axil_rready = read_is_owed_q;

  always_ff @(posedge clk) begin
    waited_q <= is_wanted ? (waited_q + 1'b1) : '0;
    has_expired_q <= is_wanted && (waited_q == BITS'(TIMEOUT - 1));
    is_issued_q <= is_wanted && (is_issued_q || issues);
    done_q <= is_wanted && (is_answered || has_expired_q);
    failed_q <= !is_answered || is_error;
    read_data_q <= m_axil_rdata;

    if (m_axil_awready) awvalid_q <= 1'b0;
    if (m_axil_wready) wvalid_q <= 1'b0;
    if (m_axil_bvalid) write_is_owed_q <= 1'b0;
    if (issues && writes) begin
      awaddr_q <= address;
      wdata_q <= write_data;
      awvalid_q <= 1'b1;
      wvalid_q <= 1'b1;
      write_is_owed_q <= 1'b1;
    end

    if (m_axil_arready) arvalid_q <= 1'b0;
    if (m_axil_rvalid) read_is_owed_q <= 1'b0;
    if (issues && !writes) begin
      araddr_q <= address;
      arvalid_q <= 1'b1;
      read_is_owed_q <= 1'b1;
    end

    if (rst) begin
      awvalid_q <= 1'b0;
      wvalid_q <= 1'b0;
      arvalid_q <= 1'b0;
      write_is_owed_q <= 1'b0;
      read_is_owed_q <= 1'b0;
      is_issued_q <= 1'b0;
      has_expired_q <= 1'b0;
      done_q <= 1'b0;
    end
  end
endmodule
