// `fpgacm doctor` on the real libibumad and libibmad.
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>

#include "subnet.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

std::map<std::string, json> checks_of(const Outcome& outcome) {
  std::map<std::string, json> checks;
  for (const std::string& line : lines_of(outcome.out)) {
    const json object = json::parse(line);
    if (object.at("event") != "check") continue;
    EXPECT_TRUE(object.at("ok") == true || !object.at("next_step").get<std::string>().empty())
        << line;
    checks[object.at("check")] = object;
  }
  return checks;
}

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

  const Outcome unknown = doctor("0x0002c903000000ee");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(checks_of(unknown).at("path").at("summary"), HasSubstr("does not know"));
}

}  // namespace
}  // namespace fpgacm::test
