// Puts an 802.1Q tag into each Ethernet frame, unless its VLAN and its priority are both 0. The
// ICRC does not cover the tag, so this comes behind it.
module fpgacm_tagger #(
    parameter int WIDTH = 64,
    parameter int VLAN  = 0
) (
    input  wire logic               clk,
    input  wire logic               rst,
    input  wire logic [2:0]         pcp,  // The priority. It is read with the thirteenth byte.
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
  localparam int TAG_BEAT = fpgacm_pkg::ETHERTYPE_AT / LANES;
  localparam int TAG_LANE = fpgacm_pkg::ETHERTYPE_AT % LANES;
  localparam logic [15:0] TYPE = fpgacm_pkg::ETHERTYPE_VLAN;

  logic [TAG_BEAT:0] beat_q;  // One bit a beat, and none behind the tag's.
  logic [31:0] spill_q;       // What the tag has pushed out of the beat before.
  logic [3:0] spill_keep_q;
  logic flushes_q;            // Only the spill is left of the frame.

  wire has_room = !m_tvalid || m_tready;
  wire has_beat = flushes_q || s_tvalid;
  wire inserts = beat_q[TAG_BEAT] && ((pcp != 0) || (VLAN != 0)) && !flushes_q;
  wire shifts = inserts || spill_keep_q[0];
  wire [31:0] tag = {8'(VLAN), pcp, 5'(VLAN >> 8), TYPE[7:0], TYPE[15:8]};

  // The beat on a bus that is four lanes wider.
  logic [WIDTH+31:0] longer;
  wire [WIDTH+31:0] later = {s_tdata, spill_q};
  wire [LANES+3:0] keep = {flushes_q ? LANES'(0) : s_tkeep, inserts ? 4'hf : spill_keep_q};

  genvar lane;
  generate
    for (lane = 0; lane < LANES + 4; lane++) begin : lanes
      if (lane < TAG_LANE) begin : ahead
        assign longer[8*lane+:8] = inserts ? s_tdata[8*lane+:8] : later[8*lane+:8];
      end else if (lane < TAG_LANE + 4) begin : of_tag
        assign longer[8*lane+:8] = inserts ? tag[8*(lane-TAG_LANE)+:8] : later[8*lane+:8];
      end else begin : behind
        assign longer[8*lane+:8] = later[8*lane+:8];
      end
    end
  endgenerate

  wire ends = flushes_q || s_tlast;
  wire has_more = shifts && keep[LANES];

  assign s_tready = has_room && !flushes_q;

  always_ff @(posedge clk) begin
    if (has_room) begin
      m_tdata <= shifts ? longer[WIDTH-1:0] : s_tdata;
      m_tkeep <= shifts ? keep[LANES-1:0] : s_tkeep;
      m_tlast <= ends && !has_more;
      m_tvalid <= has_beat;
      if (has_beat) spill_q <= longer[WIDTH+:32];
      if (has_beat && shifts) spill_keep_q <= keep[LANES+:4];
      if (has_beat && shifts) flushes_q <= ends && has_more;
    end
    if (s_tvalid && s_tready) beat_q <= (TAG_BEAT + 1)'(s_tlast ? 1 : (2 * beat_q));
    if (rst) begin
      beat_q <= (TAG_BEAT + 1)'(1);
      spill_keep_q <= '0;
      flushes_q <= 1'b0;
      m_tvalid <= 1'b0;
    end
  end
endmodule
