// Holds a frame back until all of it is there, since a MAC cannot wait in the middle of one.
// A frame that is longer than the FIFO passes as it comes.
module fpgacm_frame_fifo #(
    parameter int BITS  = 8,    // Of all that a beat carries, but tlast.
    parameter int DEPTH = 2048  // A power of two.
) (
    input  wire logic            clk,
    input  wire logic            rst,
    input  wire logic [BITS-1:0] s_tdata,
    input  wire logic            s_tlast,
    input  wire logic            s_tvalid,
    output logic                 s_tready,
    output logic      [BITS-1:0] m_tdata,
    output logic                 m_tlast,
    output logic                 m_tvalid,
    input  wire logic            m_tready
);
  localparam int INDEX = $clog2(DEPTH);

  logic [INDEX:0] written_q, released_q, taken_q;

  wire writes = s_tvalid && s_tready;
  wire has_room = !m_tvalid || m_tready;
  wire reads = has_room && (taken_q != released_q);

  assign s_tready = written_q != (taken_q ^ (1 << INDEX));

  fpgacm_ram #(
      .WIDTH(BITS + 1),
      .DEPTH(DEPTH)
  ) ram (
      .clk,
      .write(writes),
      .write_address(written_q[INDEX-1:0]),
      .write_data({s_tlast, s_tdata}),
      .read(reads),
      .read_address(taken_q[INDEX-1:0]),
      .read_data({m_tlast, m_tdata})
  );

  always_ff @(posedge clk) begin
    if (writes) written_q <= written_q + 1'b1;
    if (writes && s_tlast) released_q <= written_q + 1'b1;
    if (!s_tready && (taken_q == released_q)) released_q <= written_q;
    if (reads) taken_q <= taken_q + 1'b1;
    if (has_room) m_tvalid <= reads;
    if (rst) begin
      written_q <= '0;
      released_q <= '0;
      taken_q <= '0;
      m_tvalid <= 1'b0;
    end
  end
endmodule
