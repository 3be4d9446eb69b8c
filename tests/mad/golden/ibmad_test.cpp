// libibmad as a second decoder: it reads what we encode from arbitrary values.
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <array>
#include <map>
#include <string>

#include "fpga_ref/link/infiniband/port_info_rules.hpp"
#include "mad/describe.hpp"
#include "mad/golden/values.hpp"
#include "mad/header.hpp"
#include "mad/performance.hpp"
#include "mad/smp.hpp"
#include "sa/records.hpp"
#include "support/random_messages.hpp"

namespace fpgacm::test {
namespace {

std::string ibmad_value(mad::Mad& bytes, MAD_FIELDS field, const Value& like) {
  if (like.is_number) {
    return std::to_string(like.width == 64 ? mad_get_field64(bytes.data(), 0, field)
                                           : mad_get_field(bytes.data(), 0, field));
  }
  mad::Mad area{};
  mad_get_array(bytes.data(), 0, field, area.data());
  return text::hex(area).substr(0, like.width / 4);
}

template <class Message>
void expect_ibmad_reads(const std::map<std::string, MAD_FIELDS>& fields) {
  mad::Random random{4};
  for (int round = 0; round < 50; ++round) {
    const auto message = random_message<Message>(random);
    mad::Mad bytes{};
    ASSERT_TRUE(mad::encode_at(message, bytes));
    Values values;
    add_values(message, values);
    for (const auto& [name, field] : fields) {
      const Value& ours = values.at(Message::kName + ("." + name));
      EXPECT_EQ(ours.text, ibmad_value(bytes, field, ours)) << name;
    }
    if (testing::Test::HasFailure()) return;
  }
}

TEST(Libibmad, ReadsOurMadHeader) {
  expect_ibmad_reads<mad::Header>({{"base_version", IB_MAD_BASEVER_F},
                                   {"mgmt_class", IB_MAD_MGMTCLASS_F},
                                   {"class_version", IB_MAD_CLASSVER_F},
                                   {"status", IB_MAD_STATUS_F},
                                   {"tid", IB_MAD_TRID_F},
                                   {"attribute_id", IB_MAD_ATTRID_F},
                                   {"attribute_modifier", IB_MAD_ATTRMOD_F}});
  mad::Mad bytes{};
  ASSERT_TRUE(mad::encode_at(mad::Header{.method = mad::Method::kGetTableResp}, bytes));
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_MAD_METHOD_F), IB_MAD_METHOD_GET_TABLE);
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_MAD_RESPONSE_F), 1U);
}

TEST(Libibmad, ReadsOurClassPortInfo) {
  expect_ibmad_reads<mad::ClassPortInfo>({
      {"base_version", IB_CPI_BASEVER_F},
      {"class_version", IB_CPI_CLASSVER_F},
      {"capability_mask", IB_CPI_CAPMASK_F},
      {"capability_mask2", IB_CPI_CAPMASK2_F},
      {"response_time", IB_CPI_RESP_TIME_VALUE_F},
      {"redirect_gid", IB_CPI_REDIRECT_GID_F},
      {"redirect_traffic_class", IB_CPI_REDIRECT_TC_F},
      {"redirect_sl", IB_CPI_REDIRECT_SL_F},
      {"redirect_flow_label", IB_CPI_REDIRECT_FL_F},
      {"redirect_lid", IB_CPI_REDIRECT_LID_F},
      {"redirect_pkey", IB_CPI_REDIRECT_PKEY_F},
      {"redirect_qp", IB_CPI_REDIRECT_QP_F},
      {"redirect_qkey", IB_CPI_REDIRECT_QKEY_F},
      {"trap_gid", IB_CPI_TRAP_GID_F},
      {"trap_traffic_class", IB_CPI_TRAP_TC_F},
      {"trap_sl", IB_CPI_TRAP_SL_F},
      {"trap_flow_label", IB_CPI_TRAP_FL_F},
      {"trap_lid", IB_CPI_TRAP_LID_F},
      {"trap_pkey", IB_CPI_TRAP_PKEY_F},
      {"trap_hop_limit", IB_CPI_TRAP_HL_F},
      {"trap_qp", IB_CPI_TRAP_QP_F},
      {"trap_qkey", IB_CPI_TRAP_QKEY_F},
  });
}

TEST(Libibmad, ReadsOurPathRecord) {
  expect_ibmad_reads<sa::PathRecord>({
      {"dgid", IB_SA_PR_DGID_F},
      {"sgid", IB_SA_PR_SGID_F},
      {"dlid", IB_SA_PR_DLID_F},
      {"slid", IB_SA_PR_SLID_F},
      {"num_paths", IB_SA_PR_NPATH_F},
      {"sl", IB_SA_PR_SL_F},
  });
}

TEST(Libibmad, ReadsOurNodeRecord) {
  expect_ibmad_reads<sa::NodeRecord>({
      {"lid", IB_SA_NR_LID_F},
      {"base_version", IB_SA_NR_BASEVER_F},
      {"class_version", IB_SA_NR_CLASSVER_F},
      {"node_type", IB_SA_NR_TYPE_F},
      {"num_ports", IB_SA_NR_NPORTS_F},
      {"system_image_guid", IB_SA_NR_SYSTEM_GUID_F},
      {"node_guid", IB_SA_NR_GUID_F},
      {"port_guid", IB_SA_NR_PORT_GUID_F},
      {"partition_capacity", IB_SA_NR_PARTITION_CAP_F},
      {"device_id", IB_SA_NR_DEVID_F},
      {"revision", IB_SA_NR_REVISION_F},
      {"port_number", IB_SA_NR_LOCAL_PORT_F},
      {"vendor_id", IB_SA_NR_VENDORID_F},
      {"description", IB_SA_NR_NODEDESC_F},
  });
}

TEST(Libibmad, ReadsOurNodeInfo) {
  expect_ibmad_reads<mad::NodeInfo>({
      {"base_version", IB_NODE_BASE_VERS_F},
      {"class_version", IB_NODE_CLASS_VERS_F},
      {"node_type", IB_NODE_TYPE_F},
      {"num_ports", IB_NODE_NPORTS_F},
      {"system_image_guid", IB_NODE_SYSTEM_GUID_F},
      {"node_guid", IB_NODE_GUID_F},
      {"port_guid", IB_NODE_PORT_GUID_F},
      {"partition_capacity", IB_NODE_PARTITION_CAP_F},
      {"device_id", IB_NODE_DEVID_F},
      {"revision", IB_NODE_REVISION_F},
      {"port_number", IB_NODE_LOCAL_PORT_F},
      {"vendor_id", IB_NODE_VENDORID_F},
  });
}

TEST(Libibmad, ReadsOurPortInfo) {
  expect_ibmad_reads<mad::PortInfo>({
      {"m_key", IB_PORT_MKEY_F},
      {"gid_prefix", IB_PORT_GID_PREFIX_F},
      {"lid", IB_PORT_LID_F},
      {"sm_lid", IB_PORT_SMLID_F},
      {"capability_mask", IB_PORT_CAPMASK_F},
      {"diagnostic_code", IB_PORT_DIAG_F},
      {"m_key_lease", IB_PORT_MKEY_LEASE_F},
      {"port_number", IB_PORT_LOCAL_PORT_F},
      {"width_enabled", IB_PORT_LINK_WIDTH_ENABLED_F},
      {"width_supported", IB_PORT_LINK_WIDTH_SUPPORTED_F},
      {"width_active", IB_PORT_LINK_WIDTH_ACTIVE_F},
      {"speed_supported", IB_PORT_LINK_SPEED_SUPPORTED_F},
      {"state", IB_PORT_STATE_F},
      {"physical_state", IB_PORT_PHYS_STATE_F},
      {"link_down_default", IB_PORT_LINK_DOWN_DEF_F},
      {"m_key_protection", IB_PORT_MKEY_PROT_BITS_F},
      {"lmc", IB_PORT_LMC_F},
      {"speed_active", IB_PORT_LINK_SPEED_ACTIVE_F},
      {"speed_enabled", IB_PORT_LINK_SPEED_ENABLED_F},
      {"neighbour_mtu", IB_PORT_NEIGHBOR_MTU_F},
      {"sm_sl", IB_PORT_SMSL_F},
      {"lanes_supported", IB_PORT_VL_CAP_F},
      {"init_type", IB_PORT_INIT_TYPE_F},
      {"lane_high_limit", IB_PORT_VL_HIGH_LIMIT_F},
      {"arbitration_high_capacity", IB_PORT_VL_ARBITRATION_HIGH_CAP_F},
      {"arbitration_low_capacity", IB_PORT_VL_ARBITRATION_LOW_CAP_F},
      {"init_type_reply", IB_PORT_INIT_TYPE_REPLY_F},
      {"mtu_supported", IB_PORT_MTU_CAP_F},
      {"lane_stall_count", IB_PORT_VL_STALL_COUNT_F},
      {"head_of_queue_life", IB_PORT_HOQ_LIFE_F},
      {"lanes_operational", IB_PORT_OPER_VLS_F},
      {"m_key_violations", IB_PORT_MKEY_VIOL_F},
      {"pkey_violations", IB_PORT_PKEY_VIOL_F},
      {"qkey_violations", IB_PORT_QKEY_VIOL_F},
      {"guid_capacity", IB_PORT_GUID_CAP_F},
      {"client_reregister", IB_PORT_CLIENT_REREG_F},
      {"multicast_trap_suppression", IB_PORT_MCAST_PKEY_SUPR_ENAB_F},
      {"subnet_timeout", IB_PORT_SUBN_TIMEOUT_F},
      {"response_time", IB_PORT_RESP_TIME_VAL_F},
      {"physical_error_threshold", IB_PORT_LOCAL_PHYS_ERR_F},
      {"overrun_threshold", IB_PORT_OVERRUN_ERR_F},
      {"max_credit_hint", IB_PORT_MAX_CREDIT_HINT_F},
      {"round_trip_latency", IB_PORT_LINK_ROUND_TRIP_F},
      {"capability_mask2", IB_PORT_CAPMASK2_F},
      {"extended_speed_active", IB_PORT_LINK_SPEED_EXT_ACTIVE_F},
      {"extended_speed_supported", IB_PORT_LINK_SPEED_EXT_SUPPORTED_F},
      {"extended_speed_enabled", IB_PORT_LINK_SPEED_EXT_ENABLED_F},
  });
}

TEST(Libibmad, NamesTheSpeedOfOurPort) {
  for (const auto& [speed, words] : std::map<std::uint8_t, std::string>{{4, "No Extended Speed"},
                                                                        {16, "14.0625 Gbps"},
                                                                        {32, "25.78125 Gbps"},
                                                                        {64, "53.125 Gbps"},
                                                                        {128, "106.25 Gbps"}}) {
    mad::Mad bytes{};
    ASSERT_TRUE(mad::encode_at(ref::first_port_info({.speed = speed}), bytes));
    const auto name_of = [&](MAD_FIELDS field) {
      std::uint32_t value = mad_get_field(bytes.data(), 0, field);
      std::array<char, 100> name{};
      return std::string{mad_dump_val(field, name.data(), name.size(), &value)};
    };
    EXPECT_EQ(name_of(IB_PORT_LINK_SPEED_EXT_ACTIVE_F), words);
    EXPECT_EQ(name_of(IB_PORT_LINK_SPEED_ACTIVE_F), "10.0 Gbps");
  }
}

TEST(Libibmad, ReadsOurPortCounters) {
  expect_ibmad_reads<mad::PortCounters>({
      {"port_select", IB_PC_PORT_SELECT_F},
      {"counter_select", IB_PC_COUNTER_SELECT_F},
      {"symbol_errors", IB_PC_ERR_SYM_F},
      {"link_recoveries", IB_PC_LINK_RECOVERS_F},
      {"link_downed", IB_PC_LINK_DOWNED_F},
      {"receive_errors", IB_PC_ERR_RCV_F},
      {"remote_physical_errors", IB_PC_ERR_PHYSRCV_F},
      {"switch_relay_errors", IB_PC_ERR_SWITCH_REL_F},
      {"transmit_discards", IB_PC_XMT_DISCARDS_F},
      {"transmit_constraint_errors", IB_PC_ERR_XMTCONSTR_F},
      {"receive_constraint_errors", IB_PC_ERR_RCVCONSTR_F},
      {"counter_select2", IB_PC_COUNTER_SELECT2_F},
      {"link_integrity_errors", IB_PC_ERR_LOCALINTEG_F},
      {"buffer_overruns", IB_PC_ERR_EXCESS_OVR_F},
      {"lane15_dropped", IB_PC_VL15_DROPPED_F},
      {"transmit_words", IB_PC_XMT_BYTES_F},
      {"receive_words", IB_PC_RCV_BYTES_F},
      {"transmit_packets", IB_PC_XMT_PKTS_F},
      {"receive_packets", IB_PC_RCV_PKTS_F},
      {"transmit_wait", IB_PC_XMT_WAIT_F},
  });
}

TEST(Libibmad, ReadsOurExtendedCounters) {
  expect_ibmad_reads<mad::ExtendedCounters>({
      {"port_select", IB_PC_EXT_PORT_SELECT_F},
      {"counter_select", IB_PC_EXT_COUNTER_SELECT_F},
      {"transmit_words", IB_PC_EXT_XMT_BYTES_F},
      {"receive_words", IB_PC_EXT_RCV_BYTES_F},
      {"transmit_packets", IB_PC_EXT_XMT_PKTS_F},
      {"receive_packets", IB_PC_EXT_RCV_PKTS_F},
  });
}

TEST(Libibmad, ReadsOurSmpHeader) {
  const mad::Header header{.status = mad::kStatusReturning, .class_specific = 0x0305};
  mad::Mad bytes{};
  ASSERT_TRUE(mad::encode_at(header, bytes));
  ASSERT_TRUE(mad::encode_at(mad::SmpHeader{7, Lid{8}, Lid{9}}, bytes, mad::Header::kSize));
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_DRSMP_DIRECTION_F), 1U);
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_DRSMP_HOPPTR_F), mad::hop_pointer(header));
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_DRSMP_HOPCNT_F), mad::hop_count(header));
  EXPECT_EQ(mad_get_field64(bytes.data(), 0, IB_MAD_MKEY_F), 7U);
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_DRSMP_DRSLID_F), 8U);
  EXPECT_EQ(mad_get_field(bytes.data(), 0, IB_DRSMP_DRDLID_F), 9U);
}

static_assert(mad::covers_each_bit_once<mad::SmpHeader>());
static_assert(mad::covers_each_bit_once<mad::NodeInfo>());
static_assert(mad::covers_each_bit_once<mad::PortInfo>());
static_assert(mad::covers_each_bit_once<mad::PortCounters>());
static_assert(mad::covers_each_bit_once<mad::ExtendedCounters>());

}  // namespace
}  // namespace fpgacm::test
