// Reads a request as its bytes go by, and judges it at its end.
module fpgacm_sma_request (
    input  wire logic        clk,
    input  wire logic        rst,
    input  wire logic        checks,  // `word` ends with the byte `at`, and has held for a cycle.
    input  wire logic [8:0]  at,
    input  wire logic [15:0] word,
    input  wire logic [7:0]  stored,  // See fpgacm_sma_tables.
    input  wire logic        judges,
    input  wire logic        is_whole,
    input  wire logic [15:0] lid,
    input  wire logic [2:0]  lmc,
    input  wire logic [3:0]  link_state,
    input  wire logic [1:0]  protection,
    input  wire logic        may_set,  // If it is PortInfo.

    // These hold until the next request begins.
    output      logic        is_smp,
    output      logic        is_directed,
    output      logic        is_set,
    output      logic        is_to_any,         // Its DLID is the permissive one.
    output      logic        returns_directed,  // Its last hop was directed.
    output      logic        is_full_member,
    output      logic [3:0]  sl,
    output      logic [5:0]  hops,
    output      logic [4:0]  attribute,
    output      logic [7:0]  status,
    output      logic        has_data,          // Otherwise the answer has the request's.
    output      logic        applies,           // It is a Set that goes into a table.
    output      logic        hides_key,

    // Each for the cycle after `judges`.
    output      logic        answers,
    output      logic        sets_port,
    output      logic        clears_counters,
    output      logic        was_malformed,
    output      logic        was_data,
    output      logic        was_barred,
    output      logic        had_right_key,
    output      logic        had_wrong_key,
    output      logic        had_wrong_pkey,
    output      logic        had_wrong_qkey
);
  localparam logic [8:0] LRH_AT = fpgacm_sma_pkg::LRH_AT;
  localparam logic [8:0] BTH_AT = fpgacm_sma_pkg::BTH_AT;
  localparam logic [8:0] DETH_AT = fpgacm_sma_pkg::DETH_AT;
  localparam logic [8:0] M_KEY_AT = 9'd24;
  localparam logic [8:0] ROUTE_DLID_AT = 9'd34;
  localparam logic [8:0] PORT_SELECT_AT = fpgacm_sma_pkg::DATA_AT + 9'd1;
  localparam logic [7:0] PERFORMANCE_CLASS = 8'h04;
  localparam logic [7:0] BAD_VERSION = 8'h04;
  localparam logic [7:0] BAD_METHOD = 8'h08;
  localparam logic [7:0] BAD_ATTRIBUTE = 8'h0c;
  localparam logic [7:0] BAD_VALUE = 8'h1c;
  localparam logic [1:0] HIDES_KEY = 2'd1;  // Levels of protection.
  localparam logic [1:0] HIDES_ALL = 2'd2;

  wire [7:0] data = word[7:0];

  // What several fields are tested for.

  logic [15:0] lid_mask_q;
  logic has_lid_q, is_own_q, is_permissive_q, is_0_or_1_q;

  always_ff @(posedge clk) begin
    lid_mask_q <= 16'hffff << lmc;
    has_lid_q <= (lid != 0);
    is_own_q <= has_lid_q && (((word ^ lid) & lid_mask_q) == 0);
    is_permissive_q <= (word == fpgacm_wire_pkg::PERMISSIVE_LID);
    is_0_or_1_q <= (word[15:1] == 0);
  end

  wire is_0 = is_0_or_1_q && !data[0];

  // The fields. One of two bytes is read at its second.

  logic [15:0] pkey_q;
  logic [5:0] hops_q;
  logic [4:0] attribute_q;
  logic [3:0] sl_q;
  logic is_smp_q, is_sound_q, is_padded_q, is_to_us_q, is_to_any_q, is_barred_q, has_qkey_q;
  logic has_versions_q, is_directed_q, is_lid_routed_q, is_performance_q;
  logic is_get_q, is_set_q, expects_answer_q;
  logic is_outbound_q, is_at_end_q, is_past_end_q, ends_at_us_q, ends_at_any_q;
  logic modifier_top_q, has_high_modifier_q, names_block_0_q, names_our_port_q, selects_our_port_q;

  always_ff @(posedge clk) begin
    if (checks) begin
      case (at)
        LRH_AT: begin
          is_smp_q <= (data[7:4] == fpgacm_sma_pkg::SUBNET_LANE);
          is_sound_q <= (data[7:4] == fpgacm_sma_pkg::SUBNET_LANE) || (data[7:4] == 0);
        end
        LRH_AT + 9'd1: begin
          sl_q <= data[7:4];
          if (data[1:0] != fpgacm_wire_pkg::LINK_NEXT_BTH) is_sound_q <= 1'b0;
        end
        LRH_AT + 9'd3: begin  // DLID
          is_to_us_q <= is_own_q;
          is_to_any_q <= is_permissive_q;
          is_barred_q <= ((sl_q[0] ? stored[3:0] : stored[7:4]) != 0);
        end
        BTH_AT: if (data != fpgacm_wire_pkg::MANAGEMENT_OPCODE) is_sound_q <= 1'b0;
        BTH_AT + 9'd1: is_padded_q <= (data[5:4] != 0);
        BTH_AT + 9'd3: pkey_q <= word;
        BTH_AT + 9'd5: if (data != 0) is_sound_q <= 1'b0;  // The queue pair: 0 on lane 15, or 1.
        BTH_AT + 9'd7: if (!is_0_or_1_q || (data[0] == is_smp_q)) is_sound_q <= 1'b0;
        DETH_AT + 9'd1: has_qkey_q <= (word == 16'(fpgacm_wire_pkg::MANAGEMENT_QKEY >> 16));
        DETH_AT + 9'd3: if (!is_0) has_qkey_q <= 1'b0;
        9'(fpgacm_wire_pkg::MAD_HEADER_BASE_VERSION_BYTE): begin
          has_versions_q <= (data == fpgacm_sma_pkg::VERSION);
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_MGMT_CLASS_BYTE): begin
          is_directed_q <= (data == fpgacm_wire_pkg::MGMT_CLASS_SUBNET_DIRECTED);
          is_lid_routed_q <= (data == fpgacm_wire_pkg::MGMT_CLASS_SUBNET);
          is_performance_q <= (data == PERFORMANCE_CLASS);
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_CLASS_VERSION_BYTE): begin
          if (data != fpgacm_sma_pkg::VERSION) has_versions_q <= 1'b0;
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_METHOD_BYTE): begin
          is_get_q <= (data == fpgacm_wire_pkg::METHOD_GET);
          is_set_q <= (data == fpgacm_wire_pkg::METHOD_SET);
          expects_answer_q <= !data[7] && (data != fpgacm_wire_pkg::METHOD_SEND) &&
              (data != fpgacm_wire_pkg::METHOD_TRAP) &&
              (data != fpgacm_wire_pkg::METHOD_TRAP_REPRESS);
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_STATUS_BYTE): is_outbound_q <= !data[7];
        9'(fpgacm_wire_pkg::MAD_HEADER_CLASS_SPECIFIC_BYTE + 1): begin  // Hop pointer and count.
          hops_q <= data[5:0];
          is_at_end_q <= (data[7:6] == 0) && (word[15:8] == data);
          is_past_end_q <= (data[7:6] == 0) && (word[15:8] == (8'(data[5:0]) + 8'd1));
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_ATTRIBUTE_ID_BYTE + 1): begin
          attribute_q <= (word[15:5] == 0) ? data[4:0] : 5'd0;
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_ATTRIBUTE_MODIFIER_BYTE + 1): begin
          modifier_top_q <= word[15];
          has_high_modifier_q <= (word[14:0] != 0);
        end
        9'(fpgacm_wire_pkg::MAD_HEADER_ATTRIBUTE_MODIFIER_BYTE + 3): begin
          names_block_0_q <= is_0;
          names_our_port_q <= is_0_or_1_q;
        end
        ROUTE_DLID_AT + 9'd1: begin
          ends_at_us_q <= is_own_q;
          ends_at_any_q <= is_permissive_q;
        end
        PORT_SELECT_AT: selects_our_port_q <= (data[7:1] == 0);
        default: ;
      endcase
    end
  end

  // The M_Key and the P_Key, against the tables.

  logic has_key_q, key_differs_q, entry_matches_q, entry_is_full_q, is_member_q, is_full_member_q;

  always_ff @(posedge clk) begin
    if (checks && (at[8:3] == 6'(M_KEY_AT >> 3))) begin
      if (stored != 0) has_key_q <= 1'b1;
      if (stored != data) key_differs_q <= 1'b1;
    end
    if (checks && (at[8:7] == 2'b01)) begin
      entry_matches_q <= !at[0] && (stored[6:0] == pkey_q[14:8]);
      entry_is_full_q <= stored[7];
      if (at[0] && entry_matches_q && (stored == pkey_q[7:0])) begin
        is_member_q <= 1'b1;
        if (entry_is_full_q) is_full_member_q <= 1'b1;
      end
    end
    if (checks && (at == LRH_AT)) begin
      has_key_q <= 1'b0;
      key_differs_q <= 1'b0;
      is_member_q <= 1'b0;
      is_full_member_q <= 1'b0;
    end
  end

  // What follows from the fields. It has settled by the ICRC's end.

  logic ends_here_q, can_talk_q, is_stranger_q, is_readable_q;
  logic [7:0] fault_q;
  logic is_known, is_there;

  wire is_subnet = is_directed_q || is_lid_routed_q;
  wire is_get_or_set = is_get_q || is_set_q;
  wire has_no_modifier = !modifier_top_q && !has_high_modifier_q && names_block_0_q;
  // Only a switch passes an SMP on, so a directed route must end here; its last part may go by LID.
  wire route_ends = ends_at_any_q ? (is_at_end_q && (hops_q != 0))
                                  : (ends_at_us_q && is_past_end_q);

  always_comb begin
    is_known = is_smp_q;
    is_there = 1'b1;
    case (attribute_q)
      fpgacm_sma_pkg::NODE_DESCRIPTION, fpgacm_sma_pkg::NODE_INFO: begin
        is_known = is_smp_q && !is_set_q;
        is_there = has_no_modifier;
      end
      fpgacm_sma_pkg::GUID_INFO: is_there = has_no_modifier;
      // The top bit says only that the manager knows of the extended speeds.
      fpgacm_sma_pkg::PORT_INFO: is_there = !has_high_modifier_q && names_our_port_q;
      // The rest of these two modifiers names a switch's ports.
      fpgacm_sma_pkg::PKEY_TABLE: is_there = names_block_0_q;
      fpgacm_sma_pkg::SL_TO_VL_TABLE: is_there = 1'b1;
      fpgacm_sma_pkg::CLASS_PORT_INFO: is_known = !is_smp_q && !is_set_q;
      fpgacm_sma_pkg::PORT_COUNTERS, fpgacm_sma_pkg::PORT_COUNTERS_EXTENDED: begin
        is_known = !is_smp_q;
        is_there = selects_our_port_q;
      end
      default: is_known = 1'b0;
    endcase
  end

  always_ff @(posedge clk) begin
    ends_here_q <= (is_to_us_q || is_to_any_q) &&
        (is_lid_routed_q || (is_directed_q && is_outbound_q && route_ends));
    // Two limited members cannot talk to each other.
    can_talk_q <= is_member_q && (pkey_q[14:0] != 0) && (is_full_member_q || pkey_q[15]);
    is_stranger_q <= has_key_q && key_differs_q;
    is_readable_q <= has_versions_q && is_get_or_set;
    // A class with no agent gets the status that Linux gives, so that its sender need not wait.
    if (!is_smp_q && !is_performance_q) fault_q <= BAD_ATTRIBUTE;
    else if (!has_versions_q) fault_q <= BAD_VERSION;
    else if (!is_get_or_set) fault_q <= BAD_METHOD;
    else if (!is_known) fault_q <= BAD_ATTRIBUTE;
    else fault_q <= is_there ? 8'd0 : BAD_VALUE;
  end

  logic is_smp_for_us_q, is_general_for_us_q, is_locked_out_q, wants_general_answer_q;
  logic is_sound_set_q;

  always_ff @(posedge clk) begin
    is_smp_for_us_q <= is_smp_q && is_sound_q && !is_padded_q && ends_here_q && expects_answer_q;
    is_general_for_us_q <= !is_smp_q && is_sound_q && is_to_us_q &&
        (link_state != fpgacm_sma_pkg::INIT);
    is_locked_out_q <= is_readable_q && is_stranger_q && (is_set_q || (protection >= HIDES_ALL));
    wants_general_answer_q <= can_talk_q && has_qkey_q && !is_padded_q && !is_subnet &&
        (is_performance_q ? expects_answer_q : is_get_or_set);
    is_sound_set_q <= is_set_q && (fault_q == 0);
  end

  // The verdict.

  logic [7:0] status_q;
  logic applies_q, hides_key_q, answers_q, sets_port_q, clears_counters_q;
  logic was_malformed_q, was_data_q, was_barred_q;
  logic had_right_key_q, had_wrong_key_q, had_wrong_pkey_q, had_wrong_qkey_q;

  wire takes_smp = judges && is_whole && is_smp_for_us_q;
  wire takes_general = judges && is_whole && is_general_for_us_q;
  wire serves_smp = takes_smp && !is_locked_out_q;
  wire serves_general = takes_general && wants_general_answer_q;
  wire is_port_set = is_sound_set_q && (attribute_q == fpgacm_sma_pkg::PORT_INFO);
  wire is_refused = is_port_set && !may_set;

  always_ff @(posedge clk) begin
    if (judges) begin
      status_q <= is_refused ? BAD_VALUE : fault_q;
      applies_q <= is_smp_q && is_sound_set_q && !is_refused;
      hides_key_q <= is_stranger_q && (protection >= HIDES_KEY);
    end
    answers_q <= serves_smp || (serves_general && !is_barred_q);
    sets_port_q <= serves_smp && is_port_set && may_set;
    clears_counters_q <= serves_general && is_sound_set_q;
    was_malformed_q <= judges && (!is_whole || !is_sound_q || (is_smp_q && is_padded_q));
    was_data_q <= takes_general;
    was_barred_q <= serves_general && is_barred_q;
    had_right_key_q <= takes_smp && is_readable_q && !is_stranger_q;
    had_wrong_key_q <= takes_smp && is_locked_out_q;
    had_wrong_pkey_q <= takes_general && !can_talk_q;
    had_wrong_qkey_q <= takes_general && can_talk_q && !has_qkey_q;
    if (rst) begin
      sets_port_q <= 1'b0;
      was_malformed_q <= 1'b0;
      was_data_q <= 1'b0;
      was_barred_q <= 1'b0;
      clears_counters_q <= 1'b0;
      had_right_key_q <= 1'b0;
      had_wrong_key_q <= 1'b0;
      had_wrong_pkey_q <= 1'b0;
      had_wrong_qkey_q <= 1'b0;
    end
  end

  assign is_smp = is_smp_q;
  assign is_directed = is_directed_q;
  assign is_set = is_set_q;
  assign is_to_any = is_to_any_q;
  assign returns_directed = is_directed_q && is_at_end_q;
  assign is_full_member = is_full_member_q;
  assign sl = sl_q;
  assign hops = hops_q;
  assign attribute = attribute_q;
  assign status = status_q;
  assign has_data = (fault_q == 0);
  assign applies = applies_q;
  assign hides_key = hides_key_q;
  assign answers = answers_q;
  assign sets_port = sets_port_q;
  assign clears_counters = clears_counters_q;
  assign was_malformed = was_malformed_q;
  assign was_data = was_data_q;
  assign was_barred = was_barred_q;
  assign had_right_key = had_right_key_q;
  assign had_wrong_key = had_wrong_key_q;
  assign had_wrong_pkey = had_wrong_pkey_q;
  assign had_wrong_qkey = had_wrong_qkey_q;
endmodule
