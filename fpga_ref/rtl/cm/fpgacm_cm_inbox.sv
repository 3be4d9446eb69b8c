// Two pages of RAM, each for a MAD: one fills while the other may hold a REQ that waits for a slot.
// On `load` the start of either is copied to registers, of which synthesis keeps the few in use.
module fpgacm_cm_inbox #(
    parameter int USER_WIDTH = 80
) (
    input  logic                  clk,
    input  logic                  rst,
    input  logic [7:0]            s_tdata,
    input  logic [USER_WIDTH-1:0] s_tuser,
    input  logic                  s_tlast,
    input  logic                  s_tvalid,
    output logic                  s_tready,
    output logic                  misshapen,   // For a cycle: a frame was not 256 bytes long.

    output logic                  has_message,
    input  logic                  load,        // Each of these three for a cycle.
    input  logic                  discard,     // The new message is done with.
    input  logic                  park,        // The same, but it is kept.
    input  logic                  use_parked,  // Which message all that follows is of.
    output logic                  loading,
    output logic [2047:0]         mad,         // Byte 0 is at the top, and the second half is zeros.
    output logic [63:0]           guid,        // The sender's, if it is a REQ or a REJ 4.
    output logic [USER_WIDTH-1:0] user,
    input  logic [7:0]            peek_index,
    output logic [7:0]            peek_byte
);
  localparam int LOADED = 128;
  localparam int REQ_GUID_END = fpgacm_wire_pkg::REQ_LOCAL_CA_GUID_MAD_BYTE + 8;
  localparam int REJ_GUID_END = fpgacm_wire_pkg::REJ_ARI_MAD_BYTE + 8;

  logic page;
  logic [8:0] count;  // It stops at 256.
  logic [7:0] index;
  logic [LOADED:0] turn;
  logic awaits_guid;
  logic [USER_WIDTH-1:0] users[2];

  wire takes = s_tvalid && s_tready;
  wire is_whole = count == 9'(fpgacm_wire_pkg::MAD_SIZE - 1);

  wire is_rej = mad[fpgacm_wire_pkg::MAD_HEADER_ATTRIBUTE_ID_MAD_LSB+:16] == fpgacm_wire_pkg::CM_ATTRIBUTE_REJ;

  assign s_tready = !has_message;
  assign user = users[page^use_parked];

  fpgacm_ram #(.WIDTH(8), .DEPTH(512)) pages (
      .clk,
      .write(takes), .write_address({page, count[7:0]}), .write_data(s_tdata),
      .read(1'b1), .read_address({page ^ use_parked, loading ? index : peek_index}),
      .read_data(peek_byte)
  );

  // A byte leaves the RAM one cycle after its index. One bit runs along `turn` to say whose it is,
  // which takes far fewer LUTs than to compare the index for each.
  for (genvar i = 0; i < LOADED; i++) begin : bytes
    logic [7:0] value;
    always_ff @(posedge clk) if (turn[i+1]) value <= peek_byte;
    assign mad[2047-8*i-:8] = value;
  end
  assign mad[2047-8*LOADED:0] = '0;

  always_ff @(posedge clk) begin
    if (takes) begin
      users[page] <= s_tuser;
      count <= s_tlast ? '0 : count + 9'(!count[8]);
      has_message <= s_tlast && is_whole;
    end
    misshapen <= takes && s_tlast && !is_whole;
    if (discard || park) has_message <= 1'b0;
    if (park) page <= !page;

    // `turn` needs no reset: it is empty long before a whole message can have come.
    turn <= {turn[LOADED-1:0], load};
    if (awaits_guid) guid <= {guid[55:0], peek_byte};
    awaits_guid <= load || (awaits_guid && !(is_rej ? turn[REJ_GUID_END] : turn[REQ_GUID_END]));
    index   <= loading ? index + 1'b1 : '0;
    loading <= load || (loading && index != 8'(LOADED));
    if (rst) {page, count, has_message, misshapen, loading} <= '0;
  end
endmodule
