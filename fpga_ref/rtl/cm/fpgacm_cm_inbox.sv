// Two pages of RAM, each for a MAD: one fills while the other may hold a REQ that waits for a slot.
// On `load` the start of either is copied to registers, of which synthesis keeps the few in use.
module fpgacm_cm_inbox #(
    parameter int USER_WIDTH = 80
) (
    input  wire logic                  clk,
    input  wire logic                  rst,
    input  wire logic [7:0]            s_tdata,
    input  wire logic [USER_WIDTH-1:0] s_tuser,
    input  wire logic                  s_tlast,
    input  wire logic                  s_tvalid,
    output logic                       s_tready,
    output logic                       misshapen,   // For a cycle: a frame was not 256 bytes long.

    output logic                       has_message,
    input  wire logic                  load,        // Each of these three for a cycle.
    input  wire logic                  discard,     // The new message is done with.
    input  wire logic                  park,        // The same, but it is kept.
    input  wire logic                  use_parked,  // Which message all that follows is of.
    output logic                       loading,
    output logic [2047:0]              mad,         // Byte 0 is at the top. Its second half is 0.
    output logic [63:0]                guid,        // The sender's, if it is a REQ or a REJ 4.
    output logic [USER_WIDTH-1:0]      user,
    input  wire logic [7:0]            peek_index,
    output logic [7:0]                 peek_byte
);
  localparam int LOADED = 128;
  localparam int REQ_GUID_END = fpgacm_wire_pkg::REQ_LOCAL_CA_GUID_MAD_BYTE + 8;
  localparam int REJ_GUID_END = fpgacm_wire_pkg::REJ_ARI_MAD_BYTE + 8;

  logic page_q;
  logic [8:0] count_q;  // It stops at 256.
  logic [7:0] index_q;
  logic [LOADED:0] token_q;
  logic [63:0] guid_q;
  logic awaits_guid_q, has_message_q, misshapen_q, loading_q;
  logic [USER_WIDTH-1:0] users_q[2];

  wire takes = s_tvalid && s_tready;
  wire is_whole = count_q == 9'(fpgacm_wire_pkg::MAD_SIZE - 1);
  wire [15:0] attribute = mad[fpgacm_wire_pkg::MAD_HEADER_ATTRIBUTE_ID_MAD_LSB+:16];
  wire is_rej = attribute == fpgacm_wire_pkg::CM_ATTRIBUTE_REJ;
  wire ends_guid = is_rej ? token_q[REJ_GUID_END] : token_q[REQ_GUID_END];

  assign s_tready = !has_message_q;
  assign misshapen = misshapen_q;
  assign has_message = has_message_q;
  assign loading = loading_q;
  assign guid = guid_q;
  assign user = users_q[page_q^use_parked];

  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(512)
  ) pages (
      .clk,
      .write(takes),
      .write_address({page_q, count_q[7:0]}),
      .write_data(s_tdata),
      .read(1'b1),
      .read_address({page_q ^ use_parked, loading_q ? index_q : peek_index}),
      .read_data(peek_byte)
  );

  // A byte leaves the RAM one cycle after its index. One bit runs along `token_q` to say whose it
  // is, which takes far fewer LUTs than to compare the index for each.
  genvar i;
  generate
    for (i = 0; i < LOADED; i = i + 1) begin : bytes
      logic [7:0] value_q;
      always_ff @(posedge clk) if (token_q[i+1]) value_q <= peek_byte;
      assign mad[2047-(8*i)-:8] = value_q;
    end
  endgenerate
  assign mad[2047-(8*LOADED):0] = '0;

  always_ff @(posedge clk) begin
    if (takes) begin
      users_q[page_q] <= s_tuser;
      count_q <= s_tlast ? '0 : (count_q + 9'(!count_q[8]));
      has_message_q <= s_tlast && is_whole;
    end
    misshapen_q <= takes && s_tlast && !is_whole;
    if (discard || park) has_message_q <= 1'b0;
    if (park) page_q <= !page_q;

    // The token needs no reset: it has run out long before a whole message can have come.
    token_q <= {token_q[LOADED-1:0], load};
    if (awaits_guid_q) guid_q <= {guid_q[55:0], peek_byte};
    awaits_guid_q <= load || (awaits_guid_q && !ends_guid);
    index_q <= loading_q ? (index_q + 1'b1) : '0;
    loading_q <= load || (loading_q && (index_q != 8'(LOADED)));
    if (rst) begin
      page_q <= 1'b0;
      count_q <= '0;
      has_message_q <= 1'b0;
      misshapen_q <= 1'b0;
      loading_q <= 1'b0;
    end
  end
endmodule
