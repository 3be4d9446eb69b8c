// Joins two streams, a whole frame at a time and in turn. Its outputs and both readies come from
// registers, so no path runs through it.
module fpgacm_arbiter #(
    parameter int BITS = 8  // Of all that a beat carries, but tlast.
) (
    input  logic            clk,
    input  logic            rst,
    input  logic [BITS-1:0] a_tdata,
    input  logic            a_tlast,
    input  logic            a_tvalid,
    output logic            a_tready,
    input  logic [BITS-1:0] b_tdata,
    input  logic            b_tlast,
    input  logic            b_tvalid,
    output logic            b_tready,
    output logic [BITS-1:0] m_tdata,
    output logic            m_tlast,
    output logic            m_tvalid,
    input  logic            m_tready
);
  logic serves_b, in_frame;
  logic [BITS:0] spare;  // The beat that was on its way when m_tready fell.
  logic has_spare;

  wire [BITS:0] beat = serves_b ? {b_tlast, b_tdata} : {a_tlast, a_tdata};
  wire takes = (serves_b ? b_tvalid : a_tvalid) && !has_spare;
  wire other_waits = serves_b ? a_tvalid : b_tvalid;

  assign a_tready = !serves_b && !has_spare;
  assign b_tready = serves_b && !has_spare;

  always_ff @(posedge clk) begin
    if (takes) in_frame <= !beat[BITS];
    if (other_waits && (takes ? beat[BITS] : !in_frame && !has_spare)) serves_b <= !serves_b;

    if (!has_spare) spare <= beat;
    if (!m_tvalid || m_tready) begin
      {m_tlast, m_tdata} <= has_spare ? spare : beat;
      m_tvalid <= has_spare || takes;
      has_spare <= 1'b0;
    end else if (takes) begin
      has_spare <= 1'b1;
    end
    if (rst) {serves_b, in_frame, has_spare, m_tvalid} <= '0;
  end
endmodule
