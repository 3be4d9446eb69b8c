// The ingress's storage: whole frames go in by the word, and come out by the byte. An ACK covers
// all before it, so one is passed over while a later one waits. That is how a receiver of a byte a
// cycle keeps up with an ACK for every packet.
module fpgacm_byte_fifo #(
    parameter int WIDTH      = 64,
    parameter int WORD_BITS  = 10,
    parameter int FRAME_BITS = 7
) (
    input  wire logic                clk,
    input  wire logic                rst,

    // The counts are modulo twice the size.
    input  wire logic                writes,
    input  wire logic [WIDTH-1:0]    word,
    input  wire logic [WORD_BITS:0]  words_written,
    input  wire logic                keeps,  // This word ends a frame.
    input  wire logic [6:0]          last_lane,
    input  wire logic                is_ack,
    input  wire logic [FRAME_BITS:0] frames_written,
    output logic      [WORD_BITS:0]  words_read,
    output logic      [FRAME_BITS:0] frames_read,

    output logic      [7:0]          m_tdata,
    output logic                     m_tlast,
    output logic                     m_tvalid,
    input  wire logic                m_tready
);
  localparam int LANES = WIDTH / 8;
  localparam int LANE_BITS = $clog2(LANES);
  localparam int BITS = WORD_BITS + 1 + LANE_BITS;  // Of a byte's address.
  localparam logic [BITS-1:0] LANE_MASK = BITS'(LANES - 1);

  typedef enum logic [1:0] {
    AWAIT,
    LOAD,
    CHOOSE,
    READ
  } step_e;

  // All stages move together: the steps, the RAM, its register, and the output's.
  wire advances = !m_tvalid || m_tready;

  step_e step_q, step_d;
  logic [BITS-1:0] address_q, last_address_q, stored_last_address;
  logic [FRAME_BITS:0] frames_read_q, acks_q;
  logic [WIDTH-1:0] stored_word;
  logic stored_is_ack, is_ack_q;

  wire is_last = address_q == last_address_q;
  wire passes_over = is_ack_q && (acks_q[FRAME_BITS:1] != 0);  // It is counted too.
  wire loads = advances && (step_d == LOAD);
  wire takes_ack = advances && (step_q == CHOOSE) && is_ack_q;

  assign words_read = address_q[BITS-1:LANE_BITS];
  assign frames_read = frames_read_q;

  fpgacm_ram #(.WIDTH(WIDTH), .DEPTH(1 << WORD_BITS)) data (
      .clk,
      .write(writes),
      .write_address(words_written[WORD_BITS-1:0]),
      .write_data(word),
      .read(advances),
      .read_address(address_q[LANE_BITS+:WORD_BITS]),
      .read_data(stored_word)
  );
  fpgacm_ram #(.WIDTH(1 + BITS), .DEPTH(1 << FRAME_BITS)) ends (
      .clk,
      .write(keeps),
      .write_address(frames_written[FRAME_BITS-1:0]),
      .write_data({is_ack, (BITS'(words_written) << LANE_BITS) | BITS'(last_lane)}),
      .read(loads),
      .read_address(frames_read_q[FRAME_BITS-1:0]),
      .read_data({stored_is_ack, stored_last_address})
  );

  always_comb begin
    step_d = step_q;
    case (step_q)
      AWAIT: if (frames_read_q != frames_written) step_d = LOAD;
      LOAD: step_d = CHOOSE;
      CHOOSE: begin
        if (passes_over) step_d = AWAIT;
        else step_d = READ;
      end
      READ: if (is_last) step_d = AWAIT;
      default: step_d = AWAIT;
    endcase
  end

  always_ff @(posedge clk) begin
    if (advances) begin
      step_q <= step_d;
      if (step_q == LOAD) last_address_q <= stored_last_address;
      if (step_q == LOAD) is_ack_q <= stored_is_ack;
      if ((step_q != AWAIT) && (step_d == AWAIT)) address_q <= (last_address_q | LANE_MASK) + 1'b1;
      else if (step_q == READ) address_q <= address_q + 1'b1;
    end
    if (loads) frames_read_q <= frames_read_q + 1'b1;
    acks_q <= acks_q + (FRAME_BITS + 1)'(keeps && is_ack) - (FRAME_BITS + 1)'(takes_ack);
    if (rst) begin
      step_q <= AWAIT;
      address_q <= '0;
      frames_read_q <= '0;
      acks_q <= '0;
    end
  end

  logic [WIDTH-1:0] word_q;
  logic [BITS-1:0] read_lane_q, lane_q;
  logic [1:0] valid_q, last_q;

  always_ff @(posedge clk) begin
    if (advances) begin
      read_lane_q <= address_q & LANE_MASK;
      lane_q <= read_lane_q;
      valid_q <= {valid_q[0], step_q == READ};
      last_q <= {last_q[0], is_last};
      word_q <= stored_word;
      m_tdata <= word_q[8*lane_q+:8];
      m_tlast <= last_q[1];
      m_tvalid <= valid_q[1];
    end
    if (rst) valid_q <= '0;
    if (rst) m_tvalid <= 1'b0;
    if (rst) m_tlast <= 1'b0;  // Or it ends a shift register in a LUT, whose output is slow.
  end
endmodule
