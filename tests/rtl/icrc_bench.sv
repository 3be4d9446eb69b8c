// fpgacm_icrc in each shape that has logic of its own. `shape` says which one the ports reach.
module icrc_bench (
    input  logic         clk,
    input  logic         rst,
    input  logic [7:0]   shape,
    input  logic [511:0] s_tdata,
    input  logic [63:0]  s_tkeep,
    input  logic         s_tlast,
    input  logic         s_tvalid,
    output logic         s_tready,
    output logic [511:0] m_tdata,
    output logic [63:0]  m_tkeep,
    output logic         m_tlast,
    output logic         m_tuser,
    output logic         m_tvalid,
    input  logic         m_tready
);
  // As kShapes in icrc_test.cpp. An offset of -1 is InfiniBand.
  localparam int WIDTHS[7] = '{8, 8, 16, 32, 64, 128, 512};
  localparam int OFFSETS[7] = '{-1, 14, 18, 0, -1, 18, 14};

  logic [579:0] outputs[14];
  assign {m_tdata, m_tkeep, m_tlast, m_tuser, m_tvalid, s_tready} = outputs[shape[3:0]];
  wire unused = &shape;

  for (genvar i = 0; i < 14; i++) begin : shapes
    localparam int WIDTH = WIDTHS[i/2];
    logic [WIDTH-1:0] out_data;
    logic [WIDTH/8-1:0] out_keep;
    logic [3:0] flags;

    fpgacm_icrc #(
        .WIDTH(WIDTH), .INSERT(i % 2 == 0), .INFINIBAND(OFFSETS[i/2] < 0), .IP_OFFSET(OFFSETS[i/2] < 0 ? 0 : OFFSETS[i/2])
    ) icrc (
        .clk, .rst, .s_tdata(s_tdata[WIDTH-1:0]), .s_tkeep(s_tkeep[WIDTH/8-1:0]), .s_tlast, .s_tvalid, .s_tuser(1'b0),
        .s_tready(flags[0]),
        .m_tdata(out_data), .m_tkeep(out_keep), .m_tlast(flags[3]), .m_tuser(flags[2]), .m_tvalid(flags[1]), .m_tready
    );
    assign outputs[i] = {512'(out_data), 64'(out_keep), flags};
  end
endmodule
