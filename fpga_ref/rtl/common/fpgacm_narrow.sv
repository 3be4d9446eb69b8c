// Beats in, bytes out.
module fpgacm_narrow #(
    parameter int WIDTH = 64
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [WIDTH-1:0]   s_tdata,
    input  logic [WIDTH/8-1:0] s_tkeep,
    input  logic               s_tlast,
    input  logic               s_tvalid,
    output logic               s_tready,
    output logic [7:0]         m_tdata,
    output logic               m_tlast,
    output logic               m_tvalid,
    input  logic               m_tready
);
  if (WIDTH == 8) begin : through
    wire unused = &{clk, rst, s_tkeep};
    assign {m_tdata, m_tlast, m_tvalid, s_tready} = {s_tdata, s_tlast, s_tvalid, m_tready};
  end else begin : shifted
    logic [WIDTH-1:0] data;
    logic [WIDTH/8-2:0] more;  // The lanes behind the one on show.
    logic last;
    wire unused = s_tkeep[0];

    assign m_tdata  = data[7:0];
    assign m_tlast  = last && !more[0];
    assign s_tready = !m_tvalid || (m_tready && !more[0]);

    always_ff @(posedge clk) begin
      if (s_tready) begin
        {data, more, last, m_tvalid} <= {s_tdata, s_tkeep[WIDTH/8-1:1], s_tlast, s_tvalid};
      end else if (m_tready) begin
        data <= data >> 8;
        more <= more >> 1;
      end
      if (rst) m_tvalid <= 1'b0;
    end
  end
endmodule
