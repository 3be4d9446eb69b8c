// Beats in, bytes out.
module fpgacm_narrow #(
    parameter int WIDTH = 64
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic [WIDTH-1:0]   s_tdata,
    input  wire logic [WIDTH/8-1:0] s_tkeep,
    input  wire logic               s_tlast,
    input  wire logic               s_tvalid,
    output logic                    s_tready,
    output logic      [7:0]         m_tdata,
    output logic                    m_tlast,
    output logic                    m_tvalid,
    input  wire logic               m_tready
);
  generate
    if (WIDTH == 8) begin : through
      wire unused = &{clk, rst, s_tkeep};
      assign m_tdata = s_tdata;
      assign m_tlast = s_tlast;
      assign m_tvalid = s_tvalid;
      assign s_tready = m_tready;
    end else begin : shifted
      logic [WIDTH-1:0] data_q;
      logic [WIDTH/8-2:0] more_q;  // The lanes behind the one on show.
      logic last_q;
      wire unused = s_tkeep[0];

      assign m_tdata = data_q[7:0];
      assign m_tlast = last_q && !more_q[0];
      assign s_tready = !m_tvalid || (m_tready && !more_q[0]);

      always_ff @(posedge clk) begin
        if (s_tready) begin
          data_q <= s_tdata;
          more_q <= s_tkeep[WIDTH/8-1:1];
          last_q <= s_tlast;
          m_tvalid <= s_tvalid;
        end else if (m_tready) begin
          data_q <= data_q >> 8;
          more_q <= more_q >> 1;
        end
        if (rst) m_tvalid <= 1'b0;
      end
    end
  endgenerate
endmodule
