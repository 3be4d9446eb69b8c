// The ingress and the padder at 8, 64 and 512 bits, of which `form` chooses one, and a pacer for
// 10 Gb/s. The ingress of 64 bits is in VLAN 100.
module mac_bench (
    input  logic         clk,
    input  logic         rst,
    input  logic [1:0]   form,
    input  logic [511:0] s_tdata,
    input  logic [63:0]  s_tkeep,
    input  logic         s_tlast,
    input  logic         s_tuser,
    input  logic         s_tvalid,
    output logic         s_tready,  // The padder's.
    output logic [7:0]   m_tdata,
    output logic         m_tlast,
    output logic         m_tvalid,
    input  logic         m_tready,
    output logic [4:0]   fate,      // Arrived, bad, not ours, too long, no room.
    output logic [511:0] p_tdata,
    output logic [63:0]  p_tkeep,
    output logic         p_tlast,
    output logic         p_tvalid,
    input  logic         p_tready,

    input  logic [25:0]  now,
    input  logic         congested,
    input  logic         sent,
    input  logic [12:0]  sent_bytes,
    output logic         holds
);
  logic [593:0] outputs[4];
  assign {s_tready, m_tdata, m_tlast, m_tvalid, fate, p_tdata, p_tkeep, p_tlast, p_tvalid} =
      outputs[form];

  for (genvar i = 0; i < 3; i++) begin : forms
    localparam int WIDTH = 8 << (3 * i);
    wire form_clk = clk && (form == i);
    logic [WIDTH-1:0] data;
    logic [WIDTH/8-1:0] keep;
    logic [7:0] byte_out;
    logic [4:0] pulses;
    logic ready, byte_last, byte_valid, last, valid, unused;

    fpgacm_ingress #(.WIDTH(WIDTH), .VLAN(WIDTH == 64 ? 100 : 0)) ingress (
        .clk(form_clk), .rst, .own_address(80'h020000000007_c0000207),
        .s_tdata(s_tdata[WIDTH-1:0]), .s_tkeep(s_tkeep[WIDTH/8-1:0]), .s_tlast, .s_tuser, .s_tvalid,
        .m_tdata(byte_out), .m_tlast(byte_last), .m_tvalid(byte_valid), .m_tready,
        .arrived(pulses[0]), .was_bad(pulses[1]), .was_not_ours(pulses[2]),
        .was_too_long(pulses[3]), .found_no_room(pulses[4]), .lost_long_frame(unused)
    );
    fpgacm_padder #(.WIDTH(WIDTH)) padder (
        .clk(form_clk), .rst, .s_tdata(s_tdata[WIDTH-1:0]), .s_tkeep(s_tkeep[WIDTH/8-1:0]),
        .s_tlast, .s_tvalid, .s_tready(ready),
        .m_tdata(data), .m_tkeep(keep), .m_tlast(last), .m_tvalid(valid), .m_tready(p_tready)
    );
    assign outputs[i] =
        {ready, byte_out, byte_last, byte_valid, pulses, 512'(data), 64'(keep), last, valid};
  end

  fpgacm_pacer #(.RATE_MBPS(10000), .DCQCN(1)) pacer (
      .clk, .clear(rst), .now, .congested, .sent, .sent_bytes, .holds
  );
endmodule
