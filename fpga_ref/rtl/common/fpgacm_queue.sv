// A FIFO behind a pipeline that cannot wait. The pipeline reserves an entry for each that it will
// write, then or later, and may reserve eight more once has_room has fallen.
module fpgacm_queue #(
    parameter int BITS  = 8,
    parameter int DEPTH = 32  // A power of two, from 16.
) (
    input  wire logic            clk,
    input  wire logic            rst,
    input  wire logic            reserves,
    output logic                 has_room,
    output logic                 is_empty,  // Nothing is reserved, either.
    input  wire logic            writes,
    input  wire logic [BITS-1:0] write_data,
    output logic [BITS-1:0]      m_tdata,
    output logic                 m_tvalid,
    input  wire logic            m_tready
);
  localparam int INDEX = $clog2(DEPTH);

  logic [INDEX:0] written_q, taken_q, reserved_q;

  wire moves = !m_tvalid || m_tready;
  wire gives = m_tvalid && m_tready;
  wire has_more = written_q != taken_q;

  assign is_empty = reserved_q == 0;

  fpgacm_ram #(
      .WIDTH(BITS),
      .DEPTH(DEPTH)
  ) ram (
      .clk,
      .write(writes),
      .write_address(written_q[INDEX-1:0]),
      .write_data,
      .read(moves),
      .read_address(taken_q[INDEX-1:0]),
      .read_data(m_tdata)
  );

  always_ff @(posedge clk) begin
    if (writes) written_q <= written_q + 1'b1;
    if (moves && has_more) taken_q <= taken_q + 1'b1;
    if (moves) m_tvalid <= has_more;
    if (reserves != gives) reserved_q <= reserved_q + {{INDEX{!reserves}}, 1'b1};
    has_room <= !reserved_q[INDEX] && !(&reserved_q[INDEX-1:3]);
    if (rst) begin
      written_q <= '0;
      taken_q <= '0;
      reserved_q <= '0;
      m_tvalid <= 1'b0;
      has_room <= 1'b0;
    end
  end
endmodule
