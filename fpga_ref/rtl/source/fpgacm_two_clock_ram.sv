// As fpgacm_ram, with a clock for each port. fpgacm.xdc finds its words by their name.
module fpgacm_two_clock_ram #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 512
) (
    input  wire logic                     write_clk,
    input  wire logic                     write,
    input  wire logic [$clog2(DEPTH)-1:0] write_address,
    input  wire logic [WIDTH-1:0]         write_data,
    input  wire logic                     read_clk,
    input  wire logic                     read,
    input  wire logic [$clog2(DEPTH)-1:0] read_address,
    output logic      [WIDTH-1:0]         read_data  // From the cycle after `read`.
);
  (* no_rw_check *) logic [WIDTH-1:0] fpgacm_words[DEPTH];

  always_ff @(posedge write_clk) if (write) fpgacm_words[write_address] <= write_data;
  always_ff @(posedge read_clk) if (read) read_data <= fpgacm_words[read_address];
endmodule
