// Bytes in, beats out.
module fpgacm_widen #(
    parameter int WIDTH = 64
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [7:0]         s_tdata,
    input  logic               s_tlast,
    input  logic               s_tvalid,
    output logic               s_tready,
    output logic [WIDTH-1:0]   m_tdata,
    output logic [WIDTH/8-1:0] m_tkeep,
    output logic               m_tlast,
    output logic               m_tvalid,
    input  logic               m_tready
);
  localparam int LANES = WIDTH / 8;

  if (WIDTH == 8) begin : through
    wire unused = &{clk, rst};
    assign {m_tdata, m_tkeep, m_tlast, m_tvalid} = {s_tdata, 1'b1, s_tlast, s_tvalid};
    assign s_tready = m_tready;
  end else begin : gathered
    assign s_tready = !m_tvalid;

    always_ff @(posedge clk) begin
      if (s_tvalid && s_tready) begin
        // Each byte goes to all the lanes that are still empty, so none is ever undefined.
        for (int lane = 0; lane < LANES; lane++) if (!m_tkeep[lane]) m_tdata[8*lane+:8] <= s_tdata;
        m_tkeep  <= {m_tkeep[LANES-2:0], 1'b1};
        m_tlast  <= s_tlast;
        m_tvalid <= s_tlast || m_tkeep[LANES-2];
      end
      if (rst || (m_tvalid && m_tready)) {m_tkeep, m_tvalid} <= '0;
    end
  end
endmodule
