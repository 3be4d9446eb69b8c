// libibmad as a second decoder of the parts of an SMP that have a table and no struct.
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <map>
#include <string>

#include "mad/random.hpp"
#include "mad/smp.hpp"
#include "mad/smp_catalog.hpp"

namespace fpgacm::test {
namespace {

// `ours` starts at `offset` in the bytes that libibmad's fields count from.
void expect_same_numbers(const mad::FormatInfo& ours,
                         const std::map<std::string, MAD_FIELDS>& theirs, std::size_t offset = 0) {
  mad::Random random{5};
  for (int round = 0; round < 20; ++round) {
    mad::Mad bytes{};
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.next());
    std::size_t compared = 0;
    for (const mad::FieldInfo& field : ours.fields) {
      const auto known = theirs.find(std::string{field.prefix} + field.name);
      if (known == theirs.end()) continue;
      ++compared;
      ASSERT_EQ(mad::read_bits(&bytes[offset], field.offset, field.width),
                field.width == 64 ? mad_get_field64(bytes.data(), 0, known->second)
                                  : mad_get_field(bytes.data(), 0, known->second))
          << known->first;
    }
    ASSERT_EQ(compared, theirs.size());
  }
}

const mad::FormatInfo& smp_format(std::uint16_t id) { return mad::find_smp_format(id)->format; }

TEST(Libibmad, AgreesOnAnSmpsHeaderAndPaths) {
  expect_same_numbers(mad::smp_header_format(),
                      {{"m_key", IB_MAD_MKEY_F},
                       {"route_slid", IB_DRSMP_DRSLID_F},
                       {"route_dlid", IB_DRSMP_DRDLID_F}},
                      mad::Header::kSize);
  mad::Mad bytes{};
  mad::Octets<64> path{0, 7};
  mad_set_array(bytes.data(), 0, IB_DRSMP_PATH_F, path.data());
  path[1] = 9;
  mad_set_array(bytes.data(), 0, IB_DRSMP_RPATH_F, path.data());
  EXPECT_EQ(bytes[mad::kInitialPathOffset + 1], 7);
  EXPECT_EQ(bytes[mad::kInitialPathOffset + mad::smp_paths_format().fields[1].offset / 8 + 1], 9);
}

TEST(Libibmad, AgreesOnTheAttributesOfSwitchesAndManagers) {
  expect_same_numbers(smp_format(IB_ATTR_SWITCH_INFO),
                      {{"linear_capacity", IB_SW_LINEAR_FDB_CAP_F},
                       {"random_capacity", IB_SW_RANDOM_FDB_CAP_F},
                       {"multicast_capacity", IB_SW_MCAST_FDB_CAP_F},
                       {"linear_top", IB_SW_LINEAR_FDB_TOP_F},
                       {"default_port", IB_SW_DEF_PORT_F},
                       {"multicast_primary_port", IB_SW_DEF_MCAST_PRIM_F},
                       {"multicast_other_port", IB_SW_DEF_MCAST_NOT_PRIM_F},
                       {"life_time", IB_SW_LIFE_TIME_F},
                       {"port_state_change", IB_SW_STATE_CHANGE_F},
                       {"optimised_sl_to_vl", IB_SW_OPT_SLTOVL_MAPPING_F},
                       {"lids_per_port", IB_SW_LIDS_PER_PORT_F},
                       {"partition_capacity", IB_SW_PARTITION_ENFORCE_CAP_F}});
  expect_same_numbers(smp_format(IB_ATTR_SMINFO), {{"guid", IB_SMINFO_GUID_F},
                                                   {"sm_key", IB_SMINFO_KEY_F},
                                                   {"activity_count", IB_SMINFO_ACT_F},
                                                   {"priority", IB_SMINFO_PRIO_F},
                                                   {"sm_state", IB_SMINFO_STATE_F}});
  expect_same_numbers(smp_format(NOTICE), {{"is_generic", IB_NOTICE_IS_GENERIC_F},
                                           {"notice_type", IB_NOTICE_TYPE_F},
                                           {"producer_type", IB_NOTICE_PRODUCER_F},
                                           {"trap_number", IB_NOTICE_TRAP_NUMBER_F},
                                           {"issuer_lid", IB_NOTICE_ISSUER_LID_F},
                                           {"toggle", IB_NOTICE_TOGGLE_F},
                                           {"count", IB_NOTICE_COUNT_F}});
  expect_same_numbers(smp_format(IB_ATTR_GUID_INFO),
                      {{"guid_0", IB_GI_GUID0_F}, {"guid_7", IB_GI_GUID7_F}});
}

}  // namespace
}  // namespace fpgacm::test
