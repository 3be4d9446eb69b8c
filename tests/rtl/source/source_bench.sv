// fpgacm_source in several forms, of which `form` chooses one; or with 6 and 7, fpgacm_frame_pattern.
// Each of the two clocks ticks with `clk` if it is told to.
module source_bench (
    input  logic         clk,
    input  logic         rst,
    input  logic [2:0]   form,
    input  logic         main_ticks,
    input  logic         source_ticks,
    input  logic [25:0]  now,
    input  logic         runs,
    input  logic [12:0]  chunk_room,
    output logic [31:0]  drops,
    output logic         streaming,
    input  logic         s_rst,
    input  logic [511:0] s_tdata,
    input  logic [63:0]  s_tkeep,
    input  logic         s_tlast,
    input  logic [15:0]  s_tdest,
    input  logic [63:0]  s_tuser,
    input  logic         s_tvalid,
    output logic         s_tready,
    output logic [511:0] m_tdata,
    output logic [63:0]  m_tkeep,
    output logic         m_tlast,
    output logic         m_cut,
    output logic [63:0]  m_skip,  // Of the pattern: its tag; and `drops` is its channel.
    output logic [63:0]  m_dropped,
    output logic         m_tvalid,
    input  logic         m_tready
);
  localparam int WIDTHS[8] = '{8, 32, 512, 16, 64, 512, 8, 512};
  localparam logic [7:0] FRAMES = 8'b000111;
  localparam logic [7:0] NEVER_WAITS = 8'b110110;
  localparam logic [7:0] SOURCE_CLOCK = 8'b011010;

  for (genvar i = 0; i < 8; i++) begin : forms
    localparam int WIDTH = WIDTHS[i];
    wire main_clk = clk && main_ticks && (form == i);
    logic [WIDTH-1:0] data;
    logic [WIDTH/8-1:0] keep;
    logic [63:0] skip, total;
    logic [31:0] count;
    logic streams, ready, last, cut, valid;

    if (i < 6) begin : source
      fpgacm_source #(
          .WIDTH(WIDTH), .FRAMES(FRAMES[i]), .NEVER_WAITS(NEVER_WAITS[i]),
          .SOURCE_CLOCK(SOURCE_CLOCK[i]), .SOURCE_BYTES(4096), .CHUNK_BYTES(4096), .FLUSH_TIME(4)
      ) tested (
          .clk(main_clk), .rst, .now, .runs, .chunk_room, .drops(count),
          .s_clk(SOURCE_CLOCK[i] ? clk && source_ticks && (form == i) : main_clk), .s_rst,
          .streaming(streams), .s_tdata(s_tdata[WIDTH-1:0]), .s_tkeep(s_tkeep[WIDTH/8-1:0]),
          .s_tlast, .s_tdest, .s_tuser, .s_tvalid, .s_tready(ready), .m_tdata(data),
          .m_tkeep(keep), .m_tlast(last), .m_cut(cut), .m_skip(skip), .m_dropped(total),
          .m_tvalid(valid), .m_tready
      );
    end else begin : pattern
      fpgacm_frame_pattern #(.WIDTH(WIDTH), .LENGTH_BITS(12)) tested (
          .clk(main_clk), .rst, .runs, .m_tdata(data), .m_tkeep(keep), .m_tlast(last),
          .m_tdest(count[15:0]), .m_tuser(skip), .m_tvalid(valid), .m_tready
      );
      assign {count[31:16], streams, ready, cut, total} = '0;
    end

    assign outputs[i] = {count, streams, ready, 512'(data), 64'(keep), last, cut, skip, total, valid};
  end

  logic [740:0] outputs[8];
  assign {drops, streaming, s_tready, m_tdata, m_tkeep, m_tlast, m_cut, m_skip, m_dropped, m_tvalid} =
      outputs[form];
endmodule
