// PortInfo: what a manager may set in it, and the fields that the port acts on or changes. The
// others are only shown again, from fpgacm_sma_tables. The port has one data lane.
module fpgacm_sma_port_info #(
    parameter int LINK_LANES = 4,
    parameter int LINK_SPEED = 4
) (
    input  wire logic                            clk,
    input  wire logic                            rst,
    input  wire logic [fpgacm_pkg::NOW_BITS-1:0] now,
    input  wire logic [3:0]                      mtu,

    // Each request is read as if it were a Set. All of it takes effect at `sets`, or none.
    input  wire logic        checks,
    input  wire logic [8:0]  at,
    input  wire logic [15:0] word,
    output      logic        may_set,
    input  wire logic        sets,
    output      logic        takes_link_down,  // With `sets`.

    input  wire logic        link_lost,
    input  wire logic        data_arrived,
    input  wire logic        had_right_key,
    input  wire logic        had_wrong_key,
    input  wire logic        had_wrong_pkey,
    input  wire logic        had_wrong_qkey,
    output      logic        went_down,

    output      logic [15:0] lid,
    output      logic [2:0]  lmc,
    output      logic [1:0]  protection,
    output      logic [3:0]  link_state,
    output      logic [3:0]  link_mtu,
    output      logic [3:0]  link_widths,
    output      logic [3:0]  link_speeds,
    output      logic [3:0]  link_extended_speeds,

    // An answer's byte, a cycle behind `at`: the bits to keep of the last Set's, and those to add.
    input  wire logic        hides_key,
    output      logic [7:0]  kept,
    output      logic [7:0]  added
);
  localparam logic [8:0] AT = fpgacm_sma_pkg::DATA_AT;
  localparam logic [3:0] INIT = fpgacm_sma_pkg::INIT;
  localparam logic [3:0] ARMED = fpgacm_sma_pkg::ARMED;
  localparam logic [3:0] ACTIVE = fpgacm_sma_pkg::ACTIVE;
  localparam logic [3:0] POLLING = 4'd2;  // Physical states.
  localparam logic [3:0] LINK_UP = 4'd5;
  localparam logic [3:0] ONE_LANE = 4'd1;
  localparam logic [4:0] NO_EXTENDED_SPEEDS = 5'd30;

  // A port also claims 1X, and each slower speed.
  localparam logic [3:0] WIDTH = 4'(1 << (LINK_LANES / 4));
  localparam logic [3:0] WIDTHS = WIDTH | 4'd1;
  localparam logic [3:0] SPEED = (LINK_SPEED > 4) ? 4'd4 : 4'(LINK_SPEED);
  localparam logic [3:0] SPEEDS = SPEED | (SPEED - 4'd1);
  localparam logic [3:0] EXTENDED = 4'(LINK_SPEED / 16);
  localparam logic [3:0] EXTENDEDS = (EXTENDED == 0) ? 4'd0 : (EXTENDED | (EXTENDED - 4'd1));
  localparam logic [31:0] CAPABILITIES =
      (32'd1 << 6) |                  // SL mapping
      (32'd1 << 11) |                 // A system image GUID
      (32'(EXTENDED != 0) << 14) |    // Extended speeds
      (32'(EXTENDEDS[2]) << 15) |     // A second mask
      (32'd1 << 16);                  // A CM
  localparam logic [15:0] CAPABILITIES_2 = (16'(EXTENDEDS[2]) << 5) | (16'(EXTENDEDS[3]) << 10);

  generate
    if ((LINK_LANES != 1) && (LINK_LANES != 4) && (LINK_LANES != 8) && (LINK_LANES != 12))
    begin : bad_lanes
      fpgacm_LINK_LANES_must_be_1_4_8_or_12 error ();
    end
    // 8 would be FDR10, which only a vendor's own attribute can state.
    if ((LINK_SPEED < 1) || (LINK_SPEED > 128) || (LINK_SPEED == 8) ||
        ((LINK_SPEED & (LINK_SPEED - 1)) != 0))
    begin : bad_speed
      fpgacm_LINK_SPEED_must_be_1_2_4_16_32_64_or_128 error ();
    end
  endgenerate

  logic [15:0] lid_q, lease_q;
  logic [3:0] state_q, state_d, mtu_q, widths_q, speeds_q, extendeds_q;
  logic [2:0] lmc_q;
  logic [1:0] protection_q, down_default_q;
  logic has_lid_q, has_sm_lid_q, was_ever_set_q;

  // What a Set asks for.

  logic [15:0] wanted_lid_q, wanted_lease_q;
  logic [3:0] wanted_state_q, wanted_mtu_q, wanted_widths_q, wanted_speeds_q, wanted_extendeds_q;
  logic [2:0] wanted_lmc_q;
  logic [1:0] wanted_protection_q, wanted_down_default_q;
  logic wants_lid_q, wants_sm_lid_q, wants_polling_q, wants_down_q;
  logic clears_m_keys_q, clears_pkeys_q, clears_qkeys_q;
  logic is_zero_q, is_legal_q, may_set_q;

  wire [7:0] data = word[7:0];
  wire [3:0] high = word[7:4];
  wire [3:0] low = word[3:0];
  wire is_multicast = (word[15:14] == 2'b11);

  always_ff @(posedge clk) begin
    is_zero_q <= (word == 0);
    if (checks) begin
      case (at)
        // A tool that changes one field writes the others back as they were, even a LID of 0.
        AT + 9'd17: begin
          wanted_lid_q <= word;
          wants_lid_q <= !is_zero_q;
          is_legal_q <= !is_multicast && !(is_zero_q && has_lid_q);
        end
        AT + 9'd19: begin
          wants_sm_lid_q <= !is_zero_q;
          if (is_multicast || (is_zero_q && has_sm_lid_q)) is_legal_q <= 1'b0;
        end
        AT + 9'd27: wanted_lease_q <= word;
        // Of widths and speeds, 0 changes nothing, and all ones enable all that the port has.
        AT + 9'd29: begin
          wanted_widths_q <= (data == 0) ? widths_q : (low & WIDTHS);
          if (!(&data) && ((data & ~8'(WIDTHS)) != 0)) is_legal_q <= 1'b0;
        end
        AT + 9'd32: wanted_state_q <= low;
        // We do not drive the physical layer, so we cannot put it to sleep or turn it off.
        AT + 9'd33: begin
          wants_polling_q <= (high == POLLING);
          wanted_down_default_q <= (low == 0) ? down_default_q : low[1:0];
          if (((high != 0) && (high != POLLING)) || (low > POLLING)) is_legal_q <= 1'b0;
        end
        AT + 9'd34: begin
          wanted_protection_q <= data[7:6];
          wanted_lmc_q <= data[2:0];
        end
        AT + 9'd35: begin
          wanted_speeds_q <= (low == 0) ? speeds_q : (low & SPEEDS);
          if (!(&low) && ((low & ~SPEEDS) != 0)) is_legal_q <= 1'b0;
        end
        AT + 9'd36: begin
          wanted_mtu_q <= high;
          if ((high == 0) || (high > mtu)) is_legal_q <= 1'b0;
        end
        AT + 9'd43: if (high > ONE_LANE) is_legal_q <= 1'b0;
        // Any other value is a count that was read earlier, and may be out of date.
        AT + 9'd45: clears_m_keys_q <= is_zero_q;
        AT + 9'd47: clears_pkeys_q <= is_zero_q;
        AT + 9'd49: clears_qkeys_q <= is_zero_q;
        AT + 9'd63: begin  // To a port with no extended speed, this is reserved.
          if (data[4:0] == NO_EXTENDED_SPEEDS) wanted_extendeds_q <= '0;
          else wanted_extendeds_q <= ((data[4:0] == 0) ? extendeds_q : low) & EXTENDEDS;
          if ((EXTENDEDS != 0) && (data[4:0] < NO_EXTENDED_SPEEDS) &&
              ((data[4:0] & ~5'(EXTENDEDS)) != 0)) begin
            is_legal_q <= 1'b0;
          end
        end
        default: ;
      endcase
    end
  end

  // The state. A port goes up a step at a time, and down from anywhere.

  logic was_lost_q, expects_loss_q, went_down_q;

  wire arms = (wanted_state_q == ARMED) && (state_q == INIT);
  wire activates = (wanted_state_q == ACTIVE) && (state_q == ARMED);
  wire stays = (wanted_state_q == fpgacm_sma_pkg::NO_CHANGE) || (wanted_state_q == state_q);
  wire falls = (wanted_state_q == fpgacm_sma_pkg::DOWN);

  assign takes_link_down = sets && wants_down_q;

  always_comb begin
    state_d = state_q;
    if (sets && arms) state_d = ARMED;
    // Data shows that the rest of the subnet is Active.
    if ((sets && activates) || (data_arrived && (state_q == ARMED))) state_d = ACTIVE;
    if (link_lost || takes_link_down) state_d = INIT;
  end

  logic lease_ended;

  always_ff @(posedge clk) begin
    state_q <= state_d;
    may_set_q <= is_legal_q && (arms || activates || stays || falls);
    wants_down_q <= falls || wants_polling_q;
    // The loss that our own request to train brings about has been counted.
    was_lost_q <= link_lost;
    expects_loss_q <= takes_link_down || (expects_loss_q && !link_lost && !checks);
    went_down_q <= takes_link_down || (link_lost && !was_lost_q && !expects_loss_q);
    if (!was_ever_set_q) mtu_q <= mtu;
    // The key's owner is gone. Now anyone may read the key, so a new manager can take over.
    if (lease_ended) protection_q <= '0;
    if (sets) begin
      was_ever_set_q <= 1'b1;
      lid_q <= wanted_lid_q;
      has_lid_q <= wants_lid_q;
      has_sm_lid_q <= wants_sm_lid_q;
      lmc_q <= wanted_lmc_q;
      lease_q <= wanted_lease_q;
      protection_q <= wanted_protection_q;
      down_default_q <= wanted_down_default_q;
      mtu_q <= wanted_mtu_q;
      widths_q <= wanted_widths_q;
      speeds_q <= wanted_speeds_q;
      extendeds_q <= wanted_extendeds_q;
    end
    if (rst) begin
      state_q <= INIT;
      was_lost_q <= 1'b1;  // A link that is still training has not gone down.
      expects_loss_q <= 1'b0;
      went_down_q <= 1'b0;
      was_ever_set_q <= 1'b0;
      lid_q <= '0;
      has_lid_q <= 1'b0;
      has_sm_lid_q <= 1'b0;
      lmc_q <= '0;
      lease_q <= '0;
      protection_q <= '0;
      down_default_q <= 2'(POLLING);
      mtu_q <= mtu;
      widths_q <= WIDTHS;
      speeds_q <= SPEEDS;
      extendeds_q <= EXTENDEDS;
    end
  end

  fpgacm_sma_lease lease (
      .clk,
      .rst,
      .now,
      .seconds(lease_q),
      .starts(had_wrong_key),
      .stops(had_right_key),
      .ended(lease_ended)
  );

  // These count only requests, so they hold still during an answer.
  logic [15:0] m_key_violations, pkey_violations, qkey_violations;

  fpgacm_sma_count m_keys (
      .clk,
      .clears(rst || (sets && clears_m_keys_q)),
      .counts(had_wrong_key),
      .count(m_key_violations)
  );
  fpgacm_sma_count pkeys (
      .clk,
      .clears(rst || (sets && clears_pkeys_q)),
      .counts(had_wrong_pkey),
      .count(pkey_violations)
  );
  fpgacm_sma_count qkeys (
      .clk,
      .clears(rst || (sets && clears_qkeys_q)),
      .counts(had_wrong_qkey),
      .count(qkey_violations)
  );

  // The attribute, in the order of its table.

  wire [511:0] kept_bits = {
    {64{!hides_key}},  //  0 M_Key
    {96{1'b1}},        //  8 GID prefix, LID, the SM's LID
    48'd0,
    16'hffff,          // 26 M_Key lease
    48'd0,
    8'h07,             // 34 LMC
    8'd0,
    8'h0f,             // 36 The SM's SL
    8'd0,
    8'hff,             // 38 VL high limit
    96'd0,
    8'h1f,             // 51 Subnet timeout
    8'd0,
    8'hff,             // 53 Thresholds of errors
    80'd0
  };
  wire [511:0] added_bits = {
    160'd0,
    CAPABILITIES,                           // 20
    32'd0,
    fpgacm_sma_pkg::PORT_NUMBER,            // 28
    {4'd0, widths_q},                       // 29 Widths: enabled,
    {4'd0, WIDTHS},                         // 30 supported,
    {4'd0, WIDTH},                          // 31 and active
    {SPEEDS, state_q},                      // 32
    {LINK_UP, 2'd0, down_default_q},        // 33
    {protection_q, 6'd0},                   // 34
    {SPEED, speeds_q},                      // 35
    {mtu_q, 4'd0},                          // 36 The neighbour's
    {ONE_LANE, 4'd0},                       // 37 Supported
    24'd0,
    {4'd0, mtu},                            // 41
    8'd0,
    {ONE_LANE, 4'd0},                       // 43 Operational
    m_key_violations,                       // 44
    pkey_violations,                        // 46
    qkey_violations,                        // 48
    8'd1,                                   // 50 GUIDs
    8'd0,
    {3'd0, fpgacm_sma_pkg::RESPONSE_TIME},  // 52
    56'd0,
    CAPABILITIES_2,                         // 60
    {EXTENDED, EXTENDEDS},                  // 62 Active and supported
    {4'd0, extendeds_q}                     // 63
  };

  logic [7:0] kept_q, added_q;

  always_ff @(posedge clk) begin
    kept_q <= fpgacm_sma_pkg::byte_of(kept_bits, at[5:0]);
    added_q <= fpgacm_sma_pkg::byte_of(added_bits, at[5:0]);
  end

  assign kept = kept_q;
  assign added = added_q;
  assign may_set = may_set_q;
  assign went_down = went_down_q;
  assign lid = lid_q;
  assign lmc = lmc_q;
  assign protection = protection_q;
  assign link_state = state_q;
  assign link_mtu = mtu_q;
  assign link_widths = widths_q;
  assign link_speeds = speeds_q;
  assign link_extended_speeds = extendeds_q;
endmodule
