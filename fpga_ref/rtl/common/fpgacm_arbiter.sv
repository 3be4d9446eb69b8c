// Joins two streams, a whole frame at a time and in turn. Its outputs and both readies come from
// registers, so no path runs through it.
module fpgacm_arbiter #(
    parameter int BITS = 8  // Of all that a beat carries, but tlast.
) (
    input  wire logic            clk,
    input  wire logic            rst,
    input  wire logic [BITS-1:0] a_tdata,
    input  wire logic            a_tlast,
    input  wire logic            a_tvalid,
    output logic                 a_tready,
    input  wire logic [BITS-1:0] b_tdata,
    input  wire logic            b_tlast,
    input  wire logic            b_tvalid,
    output logic                 b_tready,
    output logic [BITS-1:0]      m_tdata,
    output logic                 m_tlast,
    output logic                 m_tvalid,
    input  wire logic            m_tready
);
  logic serves_b_q, in_frame_q;
  // The beat that was on its way when m_tready fell.
  logic [BITS-1:0] spare_data_q;
  logic spare_last_q, has_spare_q;

  wire [BITS-1:0] data = serves_b_q ? b_tdata : a_tdata;
  wire last = serves_b_q ? b_tlast : a_tlast;
  wire takes = (serves_b_q ? b_tvalid : a_tvalid) && !has_spare_q;
  wire other_waits = serves_b_q ? a_tvalid : b_tvalid;
  wire is_between_frames = takes ? last : (!in_frame_q && !has_spare_q);

  assign a_tready = !serves_b_q && !has_spare_q;
  assign b_tready = serves_b_q && !has_spare_q;

  always_ff @(posedge clk) begin
    if (takes) in_frame_q <= !last;
    if (other_waits && is_between_frames) serves_b_q <= !serves_b_q;

    if (!has_spare_q) begin
      spare_data_q <= data;
      spare_last_q <= last;
    end
    if (!m_tvalid || m_tready) begin
      m_tdata <= has_spare_q ? spare_data_q : data;
      m_tlast <= has_spare_q ? spare_last_q : last;
      m_tvalid <= has_spare_q || takes;
      has_spare_q <= 1'b0;
    end else if (takes) begin
      has_spare_q <= 1'b1;
    end
    if (rst) begin
      serves_b_q <= 1'b0;
      in_frame_q <= 1'b0;
      has_spare_q <= 1'b0;
      m_tvalid <= 1'b0;
    end
  end
endmodule
