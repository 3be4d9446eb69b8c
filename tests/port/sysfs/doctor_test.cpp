// `fpgacm doctor` where udp is the transport, or the adapter is only a mock.
#include <filesystem>

#include "port/sysfs/machine.hpp"
#include "support/checks.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class Doctor : public Machine {
 protected:
  static Outcome doctor(Arguments words) {
    words.insert(words.begin(), {"doctor", "--json"});
    return fpgacm(words);
  }

  static void drop(const std::string& match) {
    const std::string rule =
        "table ip hole { chain in { type filter hook input priority 0; " + match + " drop; }; }";
    ASSERT_EQ(run({{"nft", rule}}).status, 0);
  }
};

TEST_F(Doctor, IsSilentAboutWhatUdpDoesNotNeed) {
  add_ethernet({"onboard0", 1, LinkState::kDown, "lom"}, 2);
  const Outcome asked = doctor({"--transport", "udp"});
  EXPECT_EQ(asked.status, 0);
  EXPECT_THAT(checks_of(asked), ElementsAre(Key("ethernet_mtu"), Key("socket_buffer"), Key("udp")));
  EXPECT_EQ(checks_of(asked)["udp"]["ok"], true);

  add_ethernet({"other0", 1, LinkState::kActive, "storage"}, 3, "198.51.100.1");
  const auto device = listening({{FPGACM_PROGRAM, "device", "--bind", "127.0.0.2"}});
  const Outcome chosen = doctor({"127.0.0.2"});
  EXPECT_EQ(chosen.status, 0);
  auto checks = checks_of(chosen);
  EXPECT_THAT(checks, ElementsAre(Key("auto"), Key("ethernet_mtu"), Key("path"), Key("peer"),
                                  Key("socket_buffer"), Key("udp")));
  EXPECT_EQ(checks["udp"]["ok"], true);
  EXPECT_EQ(checks["peer"]["facts"]["answered"], "SIDR_REQ");
}

TEST_F(Doctor, WarnsThatUdpIsDeafBehindARoceAdapter) {
  add_ethernet({"other0", 1, LinkState::kActive, "storage"}, 2, "198.51.100.1");
  EXPECT_THAT(checks_of(doctor(
                  {"198.51.100.7", "--transport", "udp", "--timeout", "50"}))["udp"]["summary"],
              HasSubstr("other0 port 1 has RoCE on"));
}

TEST_F(Doctor, SendsAPortWithOnlyRoceV1ToUdp) {
  add_ethernet({"old0", 1, LinkState::kActive, "direct", {}, false}, 2, "203.0.113.1");
  const Outcome outcome = doctor({});
  EXPECT_EQ(outcome.status, 0);
  auto checks = checks_of(outcome);
  EXPECT_THAT(checks["port"]["summary"], HasSubstr("only RoCEv1"));
  EXPECT_THAT(checks["port"]["next_step"], HasSubstr("--transport udp"));
  EXPECT_EQ(checks["auto"]["facts"]["transport"], "udp");
  EXPECT_EQ(checks["udp"]["ok"], true);
}

TEST_F(Doctor, ARouteIsNotAPeer) {
  for (const char* peer : {"192.0.2.7", "127.0.0.2", "192.0.2.1"}) {
    const Outcome outcome = doctor({peer, "--timeout", "100"});
    EXPECT_EQ(outcome.status, 1) << peer;
    auto checks = checks_of(outcome);
    EXPECT_EQ(checks["path"]["ok"], false) << peer;
    EXPECT_EQ(checks["peer"]["ok"], false) << peer;
    EXPECT_THAT(checks["peer"]["summary"], HasSubstr("did not answer"));
  }
}

TEST_F(Doctor, HearsABoardThatDoesNotKnowSidr) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  drop("udp dport 4791 @th,352,16 0x17");  // The MAD's attribute, behind UDP, BTH and DETH.
  const auto device = listening({{FPGACM_PROGRAM, "device", "--bind", "127.0.0.2"}});
  const Outcome outcome = doctor({"127.0.0.2", "--timeout", "2000"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(checks_of(outcome)["peer"]["facts"]["answered"], "REQ");
  EXPECT_THAT(device->stop().out, testing::Not(HasSubstr("established")));
}

TEST_F(Doctor, TheSelfTestRunsOnUdpOnlyIfThatIsAskedFor) {
  const Outcome unasked = doctor({"--loopback"});
  EXPECT_EQ(unasked.status, 1);
  EXPECT_THAT(event_in(unasked, "error")["error"]["cause"], HasSubstr("no adapter to test"));
  expect_passed(doctor({"--loopback", "--transport", "udp"}), "udp", {"rc", "uc", "xrc", "ud"});
  EXPECT_EQ(doctor({"--loopback", "192.0.2.7"}).status, 2);
}

TEST_F(Doctor, TheSelfTestFailsEachTypeThatLosesItsData) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  drop("meta length > 1500");
  const Outcome outcome = doctor({"--loopback", "--transport", "udp", "--timeout", "300"});
  EXPECT_EQ(outcome.status, 1);
  auto checks = checks_of(outcome);
  for (const char* type : {"rc", "uc", "xrc", "ud"})
    EXPECT_EQ(checks[type]["facts"]["result"], "failed") << type;
  EXPECT_THAT(event_in(outcome, "error")["error"]["cause"], HasSubstr("failed on rc: "));
}

TEST_F(Doctor, TheSelfTestNamesTheAdapterEvenIfItCannotStart) {
  add_ethernet({"card0", 1, LinkState::kActive, "direct"}, 2, "203.0.113.1");
  write("infiniband/card0/fw_ver", "22.39.1002");
  write("infiniband/card0/board_id", "MT_0000000359\x1b[2J");
  write("infiniband/card0/device/vendor", "0x15b3");
  write("infiniband/card0/device/device", "0x101d");
  write("drivers/card_core/module/version", "24.10");
  std::filesystem::create_symlink("/sys/class/drivers/card_core",
                                  "/sys/class/infiniband/card0/device/driver");
  const Outcome outcome = fpgacm({"doctor", "--loopback"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out,
              HasSubstr("driver card_core; driver version 24.10; firmware 22.39.1002; board id "
                        "MT_0000000359\\x1b[2J; pci id 0x15b3:0x101d"));
}

}  // namespace
}  // namespace fpgacm::test
