// The frames that `fpgacm connect --verify-pattern` expects, from number 0 at each rise of `runs`.
// They have from one byte to 2^LENGTH_BITS, and most are short.
module fpgacm_frame_pattern #(
    parameter int WIDTH       = 64,
    parameter int LENGTH_BITS = 16  // From 8 to 24.
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic               runs,
    output logic      [WIDTH-1:0]   m_tdata,
    output logic      [WIDTH/8-1:0] m_tkeep,
    output logic                    m_tlast,
    output logic      [15:0]        m_tdest,
    output logic      [63:0]        m_tuser,
    output logic                    m_tvalid,
    input  wire logic               m_tready
);
  localparam int LANES = WIDTH / 8;
  localparam logic [LENGTH_BITS-1:0] STRIDE = LENGTH_BITS'(32'h9e37_79b9);

  logic [31:0] number_q;
  logic [35:0] offset_q;  // In the pattern of bytes.
  logic [LENGTH_BITS-1:0] scatter_q;
  logic [LENGTH_BITS-1:0] left_q;  // Bytes, less one.
  logic in_frame_q, restarts_q;

  wire [LENGTH_BITS-1:0] longest = (&number_q[5:0]) ? '1 : (LENGTH_BITS'(255) >> number_q[2:0]);
  wire [LENGTH_BITS-1:0] last_byte = scatter_q & longest;

  assign m_tvalid = in_frame_q;
  assign m_tlast = left_q < LENGTH_BITS'(LANES);
  assign m_tdest = 16'(number_q[1:0]);
  assign m_tuser = {number_q, 32'(last_byte) + 32'd1};

  genvar i;
  generate
    for (i = 0; i < LANES; i++) begin : lanes
      wire [35:0] offset = offset_q + 36'(i & ~7);
      wire [63:0] counter = 64'(offset[35:3]);
      wire [2:0] place = offset[2:0] | 3'(i);
      assign m_tdata[8*i+:8] = counter[8*place+:8];
      assign m_tkeep[i] = (i == 0) || (left_q >= LENGTH_BITS'(i));
    end
  endgenerate

  // A frame that has begun is finished, as AXI4-Stream demands, even when `runs` falls.
  always_ff @(posedge clk) begin
    if (!in_frame_q) begin
      in_frame_q <= runs && !restarts_q;
      offset_q <= {1'b0, number_q, 3'd0};
      left_q <= last_byte;
      restarts_q <= 1'b0;
      if (restarts_q) number_q <= '0;
      if (restarts_q) scatter_q <= '0;
    end else if (m_tready) begin
      in_frame_q <= !m_tlast;
      offset_q <= offset_q + 36'(LANES);
      left_q <= left_q - LENGTH_BITS'(LANES);
      if (m_tlast) number_q <= number_q + 1'b1;
      if (m_tlast) scatter_q <= scatter_q + STRIDE;
    end
    if (!runs || rst) restarts_q <= 1'b1;
    if (rst) in_frame_q <= 1'b0;
  end
endmodule
