// One port to write and one to read. No user relies on what a read gives in the cycle of a write to
// the same address.
module fpgacm_ram #(
    parameter int WIDTH      = 8,
    parameter int DEPTH      = 512,
    parameter bit REGISTERED = 0     // A second register at the output, which a block RAM has too.
) (
    input  wire logic                                   clk,
    input  wire logic                                   write,
    input  wire logic [fpgacm_pkg::bits_for(DEPTH)-1:0] write_address,
    input  wire logic [WIDTH-1:0]                       write_data,
    input  wire logic                                   read,
    input  wire logic [fpgacm_pkg::bits_for(DEPTH)-1:0] read_address,
    output logic [WIDTH-1:0]                            read_data  // 1 + REGISTERED cycles later.
);
  logic [WIDTH-1:0] word_q;

  generate
    if (DEPTH == 1) begin : one_word
      wire unused = &{read, read_address, write_address};
      always_ff @(posedge clk) if (write) word_q <= write_data;
    end else if (DEPTH > 32 && DEPTH <= 512) begin : in_a_block
      // Synthesis would spend LUTs on these. Fewer words would waste a block, and for more it may
      // know of a larger kind.
      (* no_rw_check, ramstyle = "no_rw_check", ram_style = "block" *)
      logic [WIDTH-1:0] words[DEPTH];
      always_ff @(posedge clk) begin
        if (write) words[write_address] <= write_data;
        if (read) word_q <= words[read_address];
      end
    end else begin : anywhere
      (* no_rw_check, ramstyle = "no_rw_check" *)
      logic [WIDTH-1:0] words[DEPTH];
      always_ff @(posedge clk) begin
        if (write) words[write_address] <= write_data;
        if (read) word_q <= words[read_address];
      end
    end

    if (REGISTERED) begin : registered
      always_ff @(posedge clk) read_data <= word_q;
    end else begin : direct
      assign read_data = word_q;
    end
  endgenerate
endmodule
