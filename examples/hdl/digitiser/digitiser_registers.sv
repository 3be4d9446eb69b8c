// The digitiser's two registers, as an AXI4-Lite slave.
//   0x0  Bit 0 arms the trigger.
//   0x4  How many events were dropped. To write it is an error.
module digitiser_registers (
    input  wire logic        clk,
    input  wire logic        rst,
    output logic             armed,
    input  wire logic [31:0] dropped,

    input  wire logic [31:0] awaddr,
    input  wire logic        awvalid,
    output logic             awready,
    input  wire logic [31:0] wdata,
    input  wire logic        wvalid,
    output logic             wready,
    output logic [1:0]       bresp,
    output logic             bvalid,
    input  wire logic        bready,
    input  wire logic [31:0] araddr,
    input  wire logic        arvalid,
    output logic             arready,
    output logic [31:0]      rdata,
    output logic [1:0]       rresp,
    output logic             rvalid,
    input  wire logic        rready
);
  localparam logic [31:0] CONTROL = 0;
  localparam logic [1:0] OKAY = 0;
  localparam logic [1:0] SLVERR = 2;

  wire writes = awvalid && wvalid && !bvalid;
  wire reads = arvalid && !rvalid;
  wire unused = &wdata[31:1];

  assign awready = writes;
  assign wready = writes;
  assign arready = reads;
  assign rresp = OKAY;

  always_ff @(posedge clk) begin
    if (writes && (awaddr == CONTROL)) armed <= wdata[0];
    if (writes) bresp <= (awaddr == CONTROL) ? OKAY : SLVERR;
    if (reads) rdata <= (araddr == CONTROL) ? 32'(armed) : dropped;
    bvalid <= writes || (bvalid && !bready);
    rvalid <= reads || (rvalid && !rready);
    if (rst) begin
      armed  <= 1'b0;
      bvalid <= 1'b0;
      rvalid <= 1'b0;
    end
  end
endmodule
