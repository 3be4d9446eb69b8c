// Every bench in one program, since Verilator's output is slow to compile. +NAME runs one.
module simulation;
  import fpgacm_sim_pkg::*;

  pair #(.NAME("narrow"), .WIDTH(8)) narrow ();
  pair #(.NAME("medium"), .WIDTH(64), .FRAMING(INFINIBAND), .QP_TYPE(XRC)) medium_width ();
  pair #(.NAME("wide"), .WIDTH(512), .FRAMING(ETHERNET)) wide ();
  pair #(.NAME("bare"), .WIDTH(24), .FRAMING(MAD), .QP_TYPE(UC)) bare ();
  pair #(.NAME("unserved"), .SERVICE_ID(99)) unserved ();
  pair #(.NAME("slow"), .WIDTH(8), .BRIDGED(1)) slow ();
  // A cycle is 2 ms, so left to itself this device would give up long before a peer could answer.
  pair #(.NAME("fast"), .WIDTH(512), .FRAMING(ETHERNET), .BRIDGED(1), .PERIOD_PS(2_000_000_000)) fast ();
  streamed streamed ();
endmodule
