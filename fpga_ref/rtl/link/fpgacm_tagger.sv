// Puts an 802.1Q tag into each Ethernet frame, unless its VLAN and its priority are both 0. The ICRC
// does not cover the tag, so this comes behind it.
module fpgacm_tagger #(
    parameter int WIDTH = 64,
    parameter int VLAN  = 0
) (
    input  logic               clk,
    input  logic               rst,
    input  logic [2:0]         pcp,  // The priority. It is read with the frame's thirteenth byte.
    input  logic [WIDTH-1:0]   s_tdata,
    input  logic [WIDTH/8-1:0] s_tkeep,
    input  logic               s_tlast,
    input  logic               s_tvalid,
    output logic               s_tready,
    output logic [WIDTH-1:0]   m_tdata,
    output logic [WIDTH/8-1:0] m_tkeep,
    output logic               m_tlast,
    output logic               m_tvalid,
    input  logic               m_tready
);
  localparam int LANES = WIDTH / 8;
  localparam int TAG_BEAT = fpgacm_pkg::ETHERTYPE_AT / LANES;
  localparam int TAG_LANE = fpgacm_pkg::ETHERTYPE_AT % LANES;

  logic [TAG_BEAT:0] beat;  // One bit a beat, and none behind the tag's.
  logic [31:0] spill;       // What the tag has pushed out of the beat before.
  logic [3:0] spill_keep;
  logic flushes;            // Only the spill is left of the frame.

  wire has_room = !m_tvalid || m_tready;
  wire inserts = beat[TAG_BEAT] && (pcp != 0 || VLAN != 0) && !flushes;
  wire shifts = inserts || spill_keep[0];
  wire [31:0] tag = {8'(VLAN), pcp, 5'(VLAN >> 8), fpgacm_pkg::ETHERTYPE_VLAN[7:0], fpgacm_pkg::ETHERTYPE_VLAN[15:8]};

  // The beat on a bus that is four lanes wider.
  logic [WIDTH+31:0] longer;
  wire [WIDTH+31:0] later = {s_tdata, spill};
  wire [LANES+3:0] keep = {flushes ? LANES'(0) : s_tkeep, inserts ? 4'hf : spill_keep};

  for (genvar lane = 0; lane < LANES + 4; lane++) begin : lanes
    if (lane < TAG_LANE) assign longer[8*lane+:8] = inserts ? s_tdata[8*lane+:8] : later[8*lane+:8];
    else if (lane < TAG_LANE + 4) assign longer[8*lane+:8] = inserts ? tag[8*(lane-TAG_LANE)+:8] : later[8*lane+:8];
    else assign longer[8*lane+:8] = later[8*lane+:8];
  end

  wire ends = flushes || s_tlast;
  wire has_more = shifts && keep[LANES];

  assign s_tready = has_room && !flushes;

  always_ff @(posedge clk) begin
    if (has_room) begin
      {spill, m_tdata} <= {flushes || s_tvalid ? longer[WIDTH+:32] : spill, shifts ? longer[WIDTH-1:0] : s_tdata};
      m_tkeep <= shifts ? keep[LANES-1:0] : s_tkeep;
      m_tlast <= ends && !has_more;
      m_tvalid <= flushes || s_tvalid;
      if (shifts && (flushes || s_tvalid)) {spill_keep, flushes} <= {keep[LANES+:4], ends && has_more};
    end
    if (s_tvalid && s_tready) beat <= s_tlast ? 1 : beat << 1;
    if (rst) {beat, spill_keep, flushes, m_tvalid} <= {(TAG_BEAT + 1)'(1), 6'b0};
  end
endmodule
