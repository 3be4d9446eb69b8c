// libibmad as a second decoder: it reads what we encode from arbitrary values.
#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <map>
#include <string>

#include "golden/values.hpp"
#include "mad/header.hpp"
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

}  // namespace
}  // namespace fpgacm::test
