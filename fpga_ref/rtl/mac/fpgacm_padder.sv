// Pads a short frame with zeros to Ethernet's 60 bytes, which not every MAC does. It adds no cycle.
module fpgacm_padder #(
    parameter int WIDTH = 64
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic [WIDTH-1:0]   s_tdata,
    input  wire logic [WIDTH/8-1:0] s_tkeep,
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
  localparam int LEAST = 60;
  localparam int SHORTEST = 42;  // Of ours: an ARP reply.
  localparam int LAST_BEAT = (LEAST - 1) / LANES;

  logic [LAST_BEAT:0] beat_q;  // One bit a beat, and none beyond the least frame's last.
  logic pads_q;                // The frame itself has ended.

  wire is_early = (beat_q != 0) && !beat_q[LAST_BEAT];
  wire ends = pads_q || s_tlast;

  assign s_tready = m_tready && !pads_q;
  assign m_tvalid = s_tvalid || pads_q;
  assign m_tlast = ends && !is_early;

  genvar lane;
  generate
    for (lane = 0; lane < LANES; lane++) begin : lanes
      localparam bit MAY_PAD = (LAST_BEAT > 0) || ((lane >= SHORTEST) && (lane < LEAST));
      localparam bit IS_IN_LEAST = lane <= (LEAST - 1) % LANES;
      wire has_data = s_tkeep[lane] && !pads_q;

      assign m_tdata[8*lane+:8] = (MAY_PAD && !has_data) ? 8'd0 : s_tdata[8*lane+:8];
      assign m_tkeep[lane] = has_data || is_early || (beat_q[LAST_BEAT] && IS_IN_LEAST);
    end
  endgenerate

  always_ff @(posedge clk) begin
    if (m_tvalid && m_tready) beat_q <= (LAST_BEAT + 1)'(m_tlast ? 1 : (2 * beat_q));
    if (m_tvalid && m_tready) pads_q <= ends && is_early;
    if (rst) beat_q <= (LAST_BEAT + 1)'(1);
    if (rst) pads_q <= 1'b0;
  end
endmodule
