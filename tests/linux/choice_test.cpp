// Which back end is chosen on a real host, and what is said of those that cannot work.
#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

TEST_P(Adapter, AutoChoosesIt) {
  const auto fpga = device({});
  const Outcome outcome = guest().run({FPGACM_PROGRAM, "connect", kRigIpv4, "--timeout", "20000"});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("through " + GetParam()));
}

json refusal(Guest& guest, const std::string& backend) {
  const Outcome outcome = guest.run(fpgacm({"connect", kRigIpv4, "--transport", backend}));
  EXPECT_EQ(outcome.status, 1);
  return event_in(outcome, "error").at("error");
}

TEST_F(Linux, UmadNamesIbCm) {
  const json error = refusal(guest(), "umad");
  EXPECT_EQ(error.at("code"), "cm_class_taken");
  EXPECT_THAT(error.at("cause"), HasSubstr("ib_cm"));
}

TEST_F(Linux, UdpNamesSoftRoce) {
  EXPECT_THAT(refusal(guest(), "udp").at("cause"), HasSubstr("Soft-RoCE"));
}

}  // namespace
}  // namespace fpgacm::test
