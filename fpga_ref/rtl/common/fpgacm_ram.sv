// One port to write and one to read, which synthesis maps to block RAM where that pays.
module fpgacm_ram #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 512
) (
    input  logic                                   clk,
    input  logic                                   write,
    input  logic [fpgacm_pkg::bits_for(DEPTH)-1:0] write_address,
    input  logic [WIDTH-1:0]                       write_data,
    input  logic                                   read,
    input  logic [fpgacm_pkg::bits_for(DEPTH)-1:0] read_address,
    output logic [WIDTH-1:0]                       read_data  // From the cycle after `read`.
);
  // No user relies on what a read gives in the cycle of a write to the same address.
  if (DEPTH == 1) begin : one_word
    wire unused = &{read, read_address, write_address};
    always_ff @(posedge clk) if (write) read_data <= write_data;
  end else if (DEPTH < 32) begin : few_words
    (* no_rw_check *) logic [WIDTH-1:0] words[DEPTH];
    always_ff @(posedge clk) begin
      if (write) words[write_address] <= write_data;
      if (read) read_data <= words[read_address];
    end
  end else begin : many_words
    (* no_rw_check, ram_style = "block" *) logic [WIDTH-1:0] words[DEPTH];
    always_ff @(posedge clk) begin
      if (write) words[write_address] <= write_data;
      if (read) read_data <= words[read_address];
    end
  end
endmodule
