// `fpgacm doctor` on InfiniBand: a peer, and the self-test.
#include "native/fixture.hpp"
#include "support/checks.hpp"

namespace fpgacm::test {
namespace {

using Doctor = Native;

TEST_F(Doctor, TheSelfTestPassesOnEachTypeThatTheAdapterHas) {
  const bool has_xrc =
      other_guest().run({"ibv_devinfo", "-v"}).out.find("\tXRC\n") != std::string::npos;
  for (const std::string transport : {"kernel", "umad"}) {
    other_guest().set_kernel_cm(transport == "kernel");
    const Outcome outcome = other_guest().run(fpgacm({"doctor", "--loopback"}));
    ASSERT_NO_FATAL_FAILURE(expect_passed(outcome, transport, {"rc", "uc", "ud"}));
    auto checks = checks_of(outcome);
    EXPECT_EQ(checks["xrc"]["facts"]["result"], has_xrc ? "passed" : "missing");
    EXPECT_EQ(checks["adapter"]["facts"]["link"], "InfiniBand");
    EXPECT_THAT(checks["software"]["facts"]["libibverbs"], testing::StartsWith("libibverbs.so.1."));
  }
}

TEST_F(Doctor, AsksThePeersCmWhereItCannotAskItsAgent) {
  const Arguments words = fpgacm({"doctor", guest().guid()});
  auto as_root = checks_of(other_guest().run(words));
  EXPECT_EQ(as_root["node_info"]["facts"]["port_guid"], guest().guid());
  EXPECT_FALSE(as_root.contains("peer"));

  const Outcome outcome = run(other_guest().command_as_user(words));
  EXPECT_TRUE(succeeded(outcome));
  auto as_user = checks_of(outcome);
  EXPECT_EQ(as_user["node_info"]["ok"], false);
  EXPECT_EQ(as_user["peer"]["ok"], true);
}

}  // namespace
}  // namespace fpgacm::test
