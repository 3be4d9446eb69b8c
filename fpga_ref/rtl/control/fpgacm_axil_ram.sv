// Plain memory as an AXI4-Lite slave of 32 bits: the least that can stand behind the endpoint's
// `m_axil_*`. It looks at no address bit above its size, and never answers with an error.
module fpgacm_axil_ram #(
    parameter int BYTES = 4096  // A power of two, from 8.
) (
    input  wire logic        clk,
    input  wire logic        rst,

    input  wire logic [31:0] s_axil_awaddr,
    input  wire logic        s_axil_awvalid,
    output logic             s_axil_awready,
    input  wire logic [31:0] s_axil_wdata,
    input  wire logic [3:0]  s_axil_wstrb,
    input  wire logic        s_axil_wvalid,
    output logic             s_axil_wready,
    output logic [1:0]       s_axil_bresp,
    output logic             s_axil_bvalid,
    input  wire logic        s_axil_bready,

    input  wire logic [31:0] s_axil_araddr,
    input  wire logic        s_axil_arvalid,
    output logic             s_axil_arready,
    output logic [31:0]      s_axil_rdata,
    output logic [1:0]       s_axil_rresp,
    output logic             s_axil_rvalid,
    input  wire logic        s_axil_rready
);
  localparam int WORDS = BYTES / 4;
  localparam int INDEX = fpgacm_pkg::bits_for(WORDS);
  localparam logic [1:0] OKAY = 0;

  generate
    if ((BYTES < 8) || ((BYTES & (BYTES - 1)) != 0)) begin : bad_size
      fpgacm_BYTES_must_be_a_power_of_two_from_8 error ();
    end
  endgenerate

  logic [31:0] words[WORDS];
  logic writes_q, reads_q;

  wire [INDEX-1:0] write_index = s_axil_awaddr[2+:INDEX];
  wire [INDEX-1:0] read_index = s_axil_araddr[2+:INDEX];
  wire unused = &{s_axil_awaddr, s_axil_araddr};

  assign s_axil_awready = writes_q;
  assign s_axil_wready = writes_q;
  assign s_axil_bresp = OKAY;
  assign s_axil_arready = reads_q;
  assign s_axil_rresp = OKAY;

  initial for (int i = 0; i < WORDS; i++) words[i] = '0;

  always @(posedge clk) begin
    for (int lane = 0; lane < 4; lane++) begin
      if (writes_q && s_axil_wstrb[lane]) words[write_index][8*lane+:8] <= s_axil_wdata[8*lane+:8];
    end
    if (reads_q) s_axil_rdata <= words[read_index];
  end

  always_ff @(posedge clk) begin
    writes_q <= s_axil_awvalid && s_axil_wvalid && !writes_q && !s_axil_bvalid;
    s_axil_bvalid <= writes_q || (s_axil_bvalid && !s_axil_bready);
    reads_q <= s_axil_arvalid && !reads_q && !s_axil_rvalid;
    s_axil_rvalid <= reads_q || (s_axil_rvalid && !s_axil_rready);
    if (rst) begin
      writes_q <= 1'b0;
      s_axil_bvalid <= 1'b0;
      reads_q <= 1'b0;
      s_axil_rvalid <= 1'b0;
    end
  end
endmodule
