// `fpgacm doctor` on the real libibumad and libibmad.
#include <gmock/gmock.h>

#include "subnet.hpp"
#include "support/checks.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

TEST(Doctor, FollowsASubnetAsItComesUp) {
  SKIP_UNLESS(Subnet::missing_program().empty(), Subnet::missing_program() + " is not installed");
  Subnet subnet;
  const auto doctor = [&](const char* peer) {
    return run(subnet.on("host", {FPGACM_PROGRAM, "doctor", peer, "--json"}));
  };
  const Outcome early = doctor(Subnet::kFpgaPortGuid);
  EXPECT_EQ(early.status, 1);
  EXPECT_THAT(checks_of(early).at("port").at("next_step"), HasSubstr("opensm"));

  subnet.start_opensm();
  const Outcome outcome = doctor(Subnet::kFpgaNodeGuid);
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  auto checks = checks_of(outcome);
  EXPECT_EQ(checks["port"]["facts"]["gids"][0], Subnet::kHostGid);
  EXPECT_EQ(checks["cm_class"]["facts"]["owner"], "nobody");
  EXPECT_EQ(checks["auto"]["facts"]["transport"], "umad");
  EXPECT_EQ(checks["node_info"]["facts"]["node_guid"], Subnet::kFpgaNodeGuid);
  EXPECT_EQ(checks["node_info"]["facts"]["port_guid"], Subnet::kFpgaPortGuid);
  EXPECT_EQ(checks["port_info"]["facts"].at("lid"), checks["path"]["facts"].at("remote_lid"));
  EXPECT_EQ(checks["port_info"]["ok"], true);
  EXPECT_FALSE(checks.contains("socket_buffer"));

  const Outcome unknown = doctor("0x0002c903000000ee");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(checks_of(unknown).at("path").at("summary"), HasSubstr("does not know"));
}

}  // namespace
}  // namespace fpgacm::test
