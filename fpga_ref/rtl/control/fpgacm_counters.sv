// The identity's counters, in RAM. Each gathers its pulses in a few bits, and one adder of a byte
// goes round and adds those to the totals. The RAM is laid out as a SIDR_REP's last 64 bytes.
module fpgacm_counters (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,

    // Of this cycle.
    input  wire logic [6:0]  sent_bytes,
    input  wire logic        was_established,
    input  wire logic        was_refused,
    input  wire logic        had_nak,
    input  wire logic        had_timeout,
    input  wire logic        had_stall,
    input  wire logic        had_bad_packet,
    input  wire logic        had_register_error,
    input  wire logic        had_wrong_key,
    input  wire logic [31:0] dropped_frames,  // A total already.

    // From 70 cycles after `freezes` rises, what is shown stands still and is of one round.
    input  wire logic        freezes,
    input  wire logic [5:0]  index,
    output logic [7:0]       shown  // A cycle later.
);
  // The place of a field's last word, of 16.
  `define FPGACM_WORD(F) (((fpgacm_wire_pkg::SIDR_REP_PRIVATE_DATA_MAD_BYTE + \
      fpgacm_wire_pkg::IDENTITY_``F``_BYTE + (fpgacm_wire_pkg::IDENTITY_``F``_WIDTH / 8) - 1) \
      % 64) / 4)

  localparam int NOW_BITS = fpgacm_pkg::NOW_BITS;
  localparam logic [NOW_BITS-1:0] SECOND = 244_141;
  localparam int BYTES_AT = `FPGACM_WORD(SENT_BYTES);
  localparam int DROPS_AT = `FPGACM_WORD(DROPPED_FRAMES);

  logic [5:0] place_q;  // It counts down, and so meets each counter's lowest byte first.
  logic is_clearing_q;  // In the first round.

  wire [3:0] word = place_q[5:2];
  wire starts_word = &place_q[1:0];

  // Seconds. `now` may leap.

  logic [NOW_BITS-1:0] second_began_q, elapsed_q;
  logic ticks_q;

  always_ff @(posedge clk) begin
    elapsed_q <= now - second_began_q;
    ticks_q <= starts_word && (elapsed_q >= SECOND) && !is_clearing_q;
    if (ticks_q) second_began_q <= second_began_q + SECOND;
    if (is_clearing_q) second_began_q <= now;
    if (rst) ticks_q <= 1'b0;
  end

  // What has come since the adder last passed.

  logic [15:0] pulses;
  logic [12:0] bytes_q;
  logic [6:0] new_bytes_q;
  logic [16*7-1:0] gathered;

  always @* begin
    pulses = '0;
    pulses[`FPGACM_WORD(UPTIME)] = ticks_q;
    pulses[`FPGACM_WORD(CONNECTIONS)] = was_established;
    pulses[`FPGACM_WORD(REFUSALS)] = was_refused;
    pulses[`FPGACM_WORD(NAKS)] = had_nak;
    pulses[`FPGACM_WORD(TIMEOUTS)] = had_timeout;
    pulses[`FPGACM_WORD(STALLS)] = had_stall;
    pulses[`FPGACM_WORD(BAD_PACKETS)] = had_bad_packet;
    pulses[`FPGACM_WORD(REGISTER_ERRORS)] = had_register_error;
    pulses[`FPGACM_WORD(WRONG_KEYS)] = had_wrong_key;
  end

  genvar i;
  generate
    for (i = 0; i < 16; i = i + 1) begin : words
      if ((i > BYTES_AT) && (i != DROPS_AT)) begin : counted
        logic [6:0] count_q;
        always_ff @(posedge clk) begin
          count_q <= (starts_word && (word == 4'(i))) ? 7'(pulses[i]) : (count_q + 7'(pulses[i]));
          if (rst || is_clearing_q) count_q <= '0;
        end
        assign gathered[7*i+:7] = count_q;
      end else begin : other
        wire unused = pulses[i];
        assign gathered[7*i+:7] = '0;
      end
    end
  endgenerate

  always_ff @(posedge clk) begin
    new_bytes_q <= sent_bytes;
    bytes_q <= ((starts_word && (word == 4'(BYTES_AT))) ? '0 : bytes_q) + 13'(new_bytes_q);
    if (rst || is_clearing_q) bytes_q <= '0;
  end

  // The adder. A byte is read in one cycle, kept in the next, added in the third and then written.

  logic [17:0] places_q;
  logic [31:0] addends_q;
  logic [7:0] ram_byte, old_q, addend_q, sum_q;
  logic forgets_q, chains_q, carry_q, shows_q;

  wire [5:0] kept_place = places_q[5:0];
  wire [5:0] written_place = places_q[17:12];

  always_ff @(posedge clk) begin
    place_q <= place_q - 1'b1;
    if (place_q == 0) is_clearing_q <= 1'b0;
    places_q <= {places_q[11:0], place_q};

    forgets_q <= is_clearing_q || (word == 4'(DROPS_AT));
    if (!starts_word) addends_q <= addends_q >> 8;
    else if (word == 4'(DROPS_AT)) addends_q <= dropped_frames;
    else if (word == 4'(BYTES_AT)) addends_q <= 32'(bytes_q);
    else addends_q <= 32'(gathered[7*word+:7]);

    old_q <= forgets_q ? '0 : ram_byte;
    addend_q <= addends_q[7:0];
    chains_q <= !(&kept_place[1:0]) || (kept_place[5:2] == 4'(BYTES_AT - 1));

    {carry_q, sum_q} <= 9'(old_q) + 9'(addend_q) + 9'(carry_q && chains_q);
    if (written_place == 0) shows_q <= !freezes;

    if (rst) begin
      place_q <= '1;
      is_clearing_q <= 1'b1;
      places_q <= '0;
    end
  end

  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(64)
  ) totals (
      .clk,
      .write(1'b1),
      .write_address(written_place),
      .write_data(sum_q),
      .read(1'b1),
      .read_address(place_q),
      .read_data(ram_byte)
  );
  fpgacm_ram #(
      .WIDTH(8),
      .DEPTH(64)
  ) copies (
      .clk,
      .write(shows_q),
      .write_address(written_place),
      .write_data(sum_q),
      .read(1'b1),
      .read_address(index),
      .read_data(shown)
  );

  `undef FPGACM_WORD
endmodule
