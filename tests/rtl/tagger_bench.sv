// fpgacm_tagger at each width, between bytes in and bytes out. `shift` chooses one: log2 of its lanes.
module tagger_bench (
    input  logic       clk,
    input  logic       rst,
    input  logic [2:0] shift,
    input  logic [2:0] pcp,
    input  logic [7:0] s_tdata,
    input  logic       s_tkeep,
    input  logic       s_tlast,
    input  logic       s_tvalid,
    output logic       s_tready,
    output logic [7:0] m_tdata,
    output logic       m_tkeep,
    output logic       m_tlast,
    output logic       m_tvalid,
    input  logic       m_tready
);
  logic [10:0] outputs[7];
  wire unused = s_tkeep;

  assign {m_tkeep, s_tready, m_tvalid, m_tlast, m_tdata} = {1'b1, outputs[shift]};

  for (genvar i = 0; i < 7; i++) begin : widths
    localparam int WIDTH = 8 << i;
    logic [WIDTH-1:0] a_data, b_data;
    logic [WIDTH/8-1:0] a_keep, b_keep;
    logic a_last, a_valid, a_ready, b_last, b_valid, b_ready;

    fpgacm_widen #(WIDTH) widen (
        .s_tvalid(s_tvalid && shift == i), .s_tready(outputs[i][10]),
        .m_tdata(a_data), .m_tkeep(a_keep), .m_tlast(a_last), .m_tvalid(a_valid), .m_tready(a_ready), .*
    );
    fpgacm_tagger #(WIDTH) tagger (
        .s_tdata(a_data), .s_tkeep(a_keep), .s_tlast(a_last), .s_tvalid(a_valid), .s_tready(a_ready),
        .m_tdata(b_data), .m_tkeep(b_keep), .m_tlast(b_last), .m_tvalid(b_valid), .m_tready(b_ready), .*
    );
    fpgacm_narrow #(WIDTH) narrow (
        .s_tdata(b_data), .s_tkeep(b_keep), .s_tlast(b_last), .s_tvalid(b_valid), .s_tready(b_ready),
        .m_tdata(outputs[i][7:0]), .m_tlast(outputs[i][8]), .m_tvalid(outputs[i][9]), .*
    );
  end
endmodule
