// The RC sender's buffer: CHUNKS places, each filled with one chunk and kept until it is acknowledged.
// A chunk of no bytes stands for the end of the stream.
module fpgacm_chunks #(
    parameter int WIDTH       = 64,
    parameter int CHUNKS      = 4,
    parameter int CHUNK_BYTES = 16384,
    parameter int FLUSH_TIME  = 8  // A chunk goes, full or not, 4.096 us x 2^n after its first byte at most.
) (
    input  logic                            clk,
    input  logic                            clear,
    input  logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  logic [$clog2(CHUNK_BYTES):0]    chunk_size,

    input  logic [WIDTH-1:0]                s_tdata,
    input  logic [WIDTH/8-1:0]              s_tkeep,
    input  logic                            s_tlast,
    input  logic                            s_cut,
    input  logic                            s_tvalid,
    output logic                            s_tready,

    // Counts of chunks, modulo 2 x CHUNKS.
    output logic [$clog2(CHUNKS):0]         written,
    input  logic [$clog2(CHUNKS):0]         freed,
    output logic                            has_ended,
    output logic [CHUNKS*($clog2(CHUNK_BYTES)+1)-1:0] sizes,

    input  logic                            read,
    input  logic [$clog2(CHUNKS*CHUNK_BYTES*8/WIDTH)-1:0] read_address,
    output logic [WIDTH-1:0]                read_data
);
  localparam int LANES = WIDTH / 8;
  localparam int PLACE_BITS = $clog2(CHUNKS);
  localparam int SIZE_BITS = $clog2(CHUNK_BYTES) + 1;
  localparam int WORD_BITS = $clog2(CHUNK_BYTES / LANES);
  localparam logic [1:0] AWAIT_ROOM = 0, FILL = 1, COUNT = 2, CLOSE = 3;

  logic [1:0] step;
  logic [WORD_BITS:0] words, last_word;
  logic [LANES-1:0] last_keep;
  logic [SIZE_BITS-1:0] unused_bytes;
  logic [WIDTH-1:0] kept;
  logic [fpgacm_pkg::NOW_BITS-1:0] started, age;
  logic saw_last;

  wire takes = s_tvalid && s_tready && !s_cut;
  wire [PLACE_BITS-1:0] place = written[PLACE_BITS-1:0];
  wire [6:0] last_bytes = fpgacm_pkg::kept_bytes(64'(last_keep));
  wire [SIZE_BITS-1:0] size = (SIZE_BITS'(words) << $clog2(LANES)) - unused_bytes;

  assign s_tready = step == FILL;
  for (genvar lane = 0; lane < LANES; lane++) assign kept[8*lane+:8] = s_tkeep[lane] ? s_tdata[8*lane+:8] : '0;

  fpgacm_ram #(.WIDTH(WIDTH), .DEPTH(CHUNKS * CHUNK_BYTES / LANES)) ram (
      .clk, .write(takes), .write_address({place, words[WORD_BITS-1:0]}), .write_data(kept),
      .read, .read_address, .read_data
  );

  always_ff @(posedge clk) begin
    last_word <= (WORD_BITS + 1)'(chunk_size >> $clog2(LANES)) - 1'b1;
    if (words == 0) started <= now;
    age <= words == 0 ? '0 : now - started;
    case (step)
      AWAIT_ROOM: begin
        last_keep <= '1;
        if (written != (freed ^ (1 << PLACE_BITS)) && !has_ended) step <= saw_last ? COUNT : FILL;
      end
      FILL: begin
        if (takes) {words, last_keep, saw_last} <= {words + 1'b1, s_tkeep, s_tlast};
        if ((takes && (s_tlast || words == last_word)) || age >> FLUSH_TIME != 0) step <= COUNT;
        if (s_tvalid && s_cut && (words != 0 || s_tlast)) {saw_last, step} <= {s_tlast, COUNT};
      end
      COUNT: {unused_bytes, step} <= {SIZE_BITS'(LANES) - SIZE_BITS'(last_bytes), CLOSE};
      default: begin
        for (int i = 0; i < CHUNKS; i++) if (place == PLACE_BITS'(i)) sizes[SIZE_BITS*i+:SIZE_BITS] <= size;
        {written, has_ended, words, step} <= {written + 1'b1, size == 0, (WORD_BITS + 1)'(0), AWAIT_ROOM};
      end
    endcase
    if (clear) {step, words, written, saw_last, has_ended} <= '0;
  end
endmodule
