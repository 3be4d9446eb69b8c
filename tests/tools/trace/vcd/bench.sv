// Plays beats.txt onto a bus that stalls, beside a second clock and an inner copy of the bus.
`timescale 1ns / 1ps

module monitor (
    input logic clk,
    input logic [63:0] s_tdata,
    input logic s_tvalid,
    input logic s_tlast
);
  logic [63:0] q_tdata;
  logic q_tvalid, q_tlast;

  always_ff @(posedge clk) {q_tdata, q_tvalid, q_tlast} <= {s_tdata, s_tvalid, s_tlast};
endmodule

module bench #(
    parameter int BEATS = 1
);
  logic [72:0] beats[BEATS];
  logic rx_clk = 0, tx_clk = 0;
  logic [63:0] tx_tdata;
  logic [7:0] tx_tkeep;
  logic tx_tvalid = 0, tx_tready, tx_tlast;
  logic [6:0] noise = 1;
  int next = 0;

  initial forever #4 tx_clk = !tx_clk;
  initial forever #7 rx_clk = !rx_clk;

  assign tx_tready = noise[0] || noise[3];
  always @(posedge tx_clk) begin
    noise <= {noise[5:0], noise[6] ^ noise[5]};
    if (!tx_tvalid || tx_tready) begin
      tx_tvalid <= noise[2] && next < BEATS;
      if (noise[2] && next < BEATS) {tx_tlast, tx_tkeep, tx_tdata} <= beats[next];
      if (noise[2]) next <= next + 1;
      if (next > BEATS + 2) $finish;
    end
  end

  monitor watch (
      .clk(tx_clk),
      .s_tdata(tx_tdata),
      .s_tvalid(tx_tvalid && tx_tready),
      .s_tlast(tx_tlast)
  );

  initial begin
    $readmemb("beats.txt", beats);
    $dumpfile("bus.vcd");
    $dumpvars(0, bench);
  end
endmodule
