// `fpgacm doctor` on Soft-RoCE: its types of queue pair, a peer, and the self-test.
#include "linux/fixture.hpp"
#include "support/checks.hpp"

namespace fpgacm::test {
namespace {

TEST_P(Adapter, TheSelfTestPassesOnEachTypeThatSoftRoceHas) {
  const Arguments words = fpgacm({"doctor", "--loopback"});
  // An ordinary user can lock only 8 MiB, and cannot open umad.
  const Outcome outcome =
      run(GetParam() == "kernel" ? guest().command_as_user(words) : guest().command(words));
  ASSERT_NO_FATAL_FAILURE(expect_passed(outcome, GetParam(), {"rc", "uc", "ud"}));
  auto checks = checks_of(outcome);
  EXPECT_EQ(checks["xrc"]["facts"]["result"], "missing");
  EXPECT_EQ(checks["rc"]["facts"]["mtu"], 1024);
  const json& software = checks["software"]["facts"];
  EXPECT_THAT(software.at("linux"),
              testing::StartsWith(lines_of(guest().run({"uname", "-r"}).out).at(0)));
  EXPECT_THAT(software.at("libibverbs"), testing::StartsWith("libibverbs.so.1."));
  EXPECT_THAT(software.at("provider"), testing::StartsWith("librxe"));
}

TEST_P(Adapter, DoctorTriesEachTypeAndHearsFromLinuxsCm) {
  const Outcome outcome = run(in_guest({"doctor", other_guest().ipv4()}));
  ASSERT_TRUE(succeeded(outcome));
  auto checks = checks_of(outcome);
  for (const char* type : {"rc", "uc", "ud"}) EXPECT_EQ(checks[type]["ok"], true) << type;
  EXPECT_EQ(checks["xrc"]["ok"], false);
  EXPECT_THAT(checks["xrc"]["next_step"], testing::HasSubstr("RC"));
  EXPECT_EQ(checks["peer"]["facts"]["answered"], "SIDR_REQ");
  for (const char* needless : {"udp", "socket_buffer", GetParam() == "umad" ? "kernel" : "umad"})
    EXPECT_FALSE(checks.contains(needless)) << needless;
}

TEST_P(Adapter, DoctorSaysThatAPeerWithNoCmIsSilent) {
  const Outcome outcome =
      guest().run({FPGACM_PROGRAM, "doctor", kRigIpv4, "--timeout", "400", "--json"});
  EXPECT_EQ(outcome.status, 1);
  auto checks = checks_of(outcome);
  EXPECT_EQ(checks["path"]["ok"], false);
  EXPECT_THAT(checks["peer"]["summary"], testing::HasSubstr("did not answer"));
}

TEST_F(Linux, DoctorSaysHowManyRingsFit) {
  const auto within = [](int kib, bool may_exceed) {
    Arguments words{"prlimit", "--memlock=" + std::to_string(kib << 10), FPGACM_PROGRAM, "doctor",
                    "--json"};
    if (!may_exceed) words.insert(words.begin() + 2, {"setpriv", "--bounding-set=-ipc_lock"});
    return checks_of(guest().run(words)).at("locked_memory");
  };
  // Two rings of 4 MiB fit Soft-RoCE, but not a driver that charges for its queues too.
  EXPECT_EQ(within(8192, false)["facts"]["rings"], 1);
  EXPECT_EQ(within(65536, false)["facts"]["rings"], 14);
  EXPECT_THAT(within(4096, false)["next_step"], testing::HasSubstr("ulimit -l"));
  const json lifted = within(64, true);
  EXPECT_EQ(lifted["ok"], true);
  EXPECT_FALSE(lifted["facts"].contains("rings"));
}

TEST_F(Linux, UmadDoesNotAnswerItsOwnRequest) {
  guest().set_kernel_cm(false);
  const Outcome outcome = guest().run(fpgacm({"connect", guest().ipv4()}));
  EXPECT_THAT(event_in(outcome, "error")["error"]["cause"],
              testing::HasSubstr("the peer is rxe0 port 1 itself"));
}

}  // namespace
}  // namespace fpgacm::test
