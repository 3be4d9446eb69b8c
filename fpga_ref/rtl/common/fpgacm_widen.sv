// Bytes in, beats out.
module fpgacm_widen #(
    parameter int WIDTH = 64
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic [7:0]         s_tdata,
    input  wire logic               s_tlast,
    input  wire logic               s_tvalid,
    output logic                    s_tready,
    output logic      [WIDTH-1:0]   m_tdata,
    output logic      [WIDTH/8-1:0] m_tkeep,
    output logic                    m_tlast,
    output logic                    m_tvalid,
    input  wire logic               m_tready
);
  localparam int LANES = WIDTH / 8;

  generate
    if (WIDTH == 8) begin : through
      wire unused = &{clk, rst};
      assign m_tdata = s_tdata;
      assign m_tkeep = 1'b1;
      assign m_tlast = s_tlast;
      assign m_tvalid = s_tvalid;
      assign s_tready = m_tready;
    end else begin : gathered
      assign s_tready = !m_tvalid;

      always_ff @(posedge clk) begin
        if (s_tvalid && s_tready) begin
          // Each byte goes to all the lanes that are still empty, so none is ever undefined.
          for (int lane = 0; lane < LANES; lane++) begin
            if (!m_tkeep[lane]) m_tdata[8*lane+:8] <= s_tdata;
          end
          m_tkeep <= {m_tkeep[LANES-2:0], 1'b1};
          m_tlast <= s_tlast;
          m_tvalid <= s_tlast || m_tkeep[LANES-2];
        end
        if (rst || (m_tvalid && m_tready)) begin
          m_tkeep <= '0;
          m_tvalid <= 1'b0;
        end
      end
    end
  endgenerate
endmodule
