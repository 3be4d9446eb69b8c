// Whether a request that has the expected PSN may go to the bus: RegisterQp::find_fault, of
// fpga_ref/control. Its outputs follow its inputs by three cycles at most.
module fpgacm_request_rules #(
    parameter int BYTES = 4096,
    parameter int BITS  = 11  // Of a count of words, which may be the whole window's.
) (
    input  wire logic            clk,
    input  wire logic [31:0]     own_rkey,
    input  wire logic [3:0]      mtu,
    input  wire logic            may_read,
    input  wire logic [BITS-1:0] left,  // The words that a WRITE under way has yet to bring.

    input  wire logic [4:0]      operation,
    input  wire logic            has_reth,
    input  wire logic            has_pad,
    input  wire logic [63:0]     address,
    input  wire logic [31:0]     rkey,
    input  wire logic [31:0]     length,
    input  wire logic [10:0]     payload_words,

    output logic                 is_read,
    output logic                 is_keepable,  // Its length is whole words, which a READ may have.
    output logic                 is_forbidden,
    output logic                 is_sound
);
  localparam logic [31:0] LONGEST_READ = 32'd1 << fpgacm_pkg::READ_SHIFT;

  logic [BITS:0] end_q;
  logic [BITS-1:0] owed_q;
  logic [10:0] mtu_words_q;
  logic is_read_q, goes_on_q, ends_q, is_in_turn_q, is_small_q, names_memory_q, has_rkey_q;
  logic is_keepable_q, is_outside_q, fits_q, is_forbidden_q, is_sound_q;

  wire [7:0] opcode = 8'(operation);
  wire [BITS-1:0] words = BITS'(payload_words);
  wire is_denied = has_reth && names_memory_q && (!has_rkey_q || is_outside_q);
  wire is_aligned = !has_reth || !names_memory_q || ({address[1:0], length[1:0]} == 0);
  // The odd bytes of an address and a length reach into this many more words.
  wire [2:0] odd_bytes = 3'(address[1:0]) + 3'(length[1:0]);
  wire [1:0] odd_words = (odd_bytes > 4) ? 2'd2 : 2'(odd_bytes != 0);

  assign is_read = is_read_q;
  assign is_keepable = is_keepable_q;
  assign is_forbidden = is_forbidden_q;
  assign is_sound = is_sound_q;

  always_ff @(posedge clk) begin
    is_read_q <= opcode == fpgacm_wire_pkg::OPCODE_OPERATION_READ_REQUEST;
    goes_on_q <= (opcode == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_FIRST) ||
        (opcode == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_MIDDLE);
    ends_q <= (opcode == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_LAST) ||
        (opcode == fpgacm_wire_pkg::OPCODE_OPERATION_WRITE_ONLY);
    is_in_turn_q <= has_reth == (left == 0);
    owed_q <= has_reth ? length[2+:BITS] : left;
    mtu_words_q <= 11'd32 << mtu;
    names_memory_q <= length != 0;  // If it names none, any key and address will do.
    has_rkey_q <= rkey == own_rkey;
    is_small_q <= ((address | 64'(length)) >> (BITS + 2)) == 0;
    end_q <= {1'b0, address[2+:BITS]} + {1'b0, length[2+:BITS]} + (BITS + 1)'(odd_words);
    is_keepable_q <= (length[1:0] == 0) &&
        (((length >> fpgacm_pkg::READ_SHIFT) == 0) || (length == LONGEST_READ));

    is_outside_q <= !is_small_q || (end_q > (BITS + 1)'(BYTES / 4));
    fits_q <= (is_read_q && may_read && is_keepable_q && (payload_words == 0)) ||
        (goes_on_q && (payload_words == mtu_words_q) && (words < owed_q)) ||
        (ends_q && (payload_words <= mtu_words_q) && (words == owed_q));

    is_forbidden_q <= is_in_turn_q && is_denied;
    is_sound_q <= is_in_turn_q && !is_denied && is_aligned && !has_pad && fits_q;
  end
endmodule
