// A board on the guests' Ethernet with no IP stack behind it. Nobody is told anybody's MAC.
#include <fmt/format.h>

#include "linux/fixture.hpp"
#include "rig/rtl_frames.hpp"
#include "support/rtl_board.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

constexpr const char* kTap = "board0";
constexpr const char* kBoardGuid = "0x0002c90300a1b2c3";
constexpr const char* kBoardMac = "02:02:c9:a1:b2:c3";
constexpr const char* kBoardLinkLocal = "fe80::2:c9ff:fea1:b2c3%eth0";
constexpr const char* kBoardIpv4 = "192.0.2.50";
constexpr const char* kBoardIpv6 = "2001:db8::50";

/// Plugs a tap into the guests' bridge.
class Ethernet : public Linux {
 protected:
  void SetUp() override {
    Linux::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    plugged_ = true;
    ASSERT_TRUE(succeeded(run({{"ip", "tuntap", "add", kTap, "mode", "tap"}})));
    ASSERT_TRUE(succeeded(run({{"ip", "link", "set", kTap, "master", "br0", "up"}})));
    ASSERT_TRUE(succeeded(guest().run({"ip", "neigh", "flush", "dev", "eth0"})));
  }
  void TearDown() override {
    if (plugged_) run({{"ip", "link", "delete", kTap}});
  }

  static std::unique_ptr<Process> board(Arguments options) {
    options.insert(options.begin(), {"device", "--app", "rping", "--transport", "link", "--link",
                                     fmt::format("tap:{}", kTap), "--guid", kBoardGuid});
    return listening({fpgacm(options)});
  }

  static Outcome shell(const std::string& script) { return guest().run({"sh", "-ec", script}); }

  // The size is odd, which a checksum must allow for.
  static bool answers_ping(const std::string& address, const std::string& seconds = "20") {
    return guest().run({"busybox", "ping", "-c1", "-s1001", "-W", seconds, address}).status == 0;
  }

  static void expect_rping(const std::string& address) {
    const Outcome outcome =
        guest().run({"rping", "-c", "-V", "-v", "-a", address, "-p7471", "-C5", "-S3001"});
    EXPECT_TRUE(succeeded(outcome)) << address;
    EXPECT_THAT(outcome.out, HasSubstr("rdma-ping-4: ")) << address << outcome.err;
  }

  static std::string neighbour(const std::string& address) {
    return guest().run({"ip", "neigh", "show", address}).out;
  }

 private:
  bool plugged_ = false;
};

TEST_F(Ethernet, LinuxFindsTheDeviceAndPassesRping) {
  for (const char* address : {kBoardIpv4, kBoardIpv6}) {
    SCOPED_TRACE(address);
    const auto fpga = board({"--bind", address});
    EXPECT_EQ(neighbour(address), "");
    expect_rping(address);
    EXPECT_THAT(neighbour(address), HasSubstr(kBoardMac));
    EXPECT_TRUE(answers_ping(address));
    EXPECT_TRUE(answers_ping(kBoardLinkLocal));
    expect_rping(kBoardLinkLocal);
    EXPECT_TRUE(succeeded(fpga->stop()));
  }
}

TEST_F(Ethernet, LinuxCannotTakeTheDevicesIpv6Address) {
  const auto fpga = board({"--bind", kBoardIpv6});
  const Outcome outcome = shell(fmt::format(R"(
      echo 1 >/proc/sys/net/ipv6/conf/eth0/accept_dad
      echo 20 >/proc/sys/net/ipv6/conf/eth0/dad_transmits
      ip address add {0}/128 dev eth0
      for i in $(seq 20); do ip address show dadfailed | grep {0} && break; sleep 1; done
      ip address delete {0}/128 dev eth0
      echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad)",
                                            kBoardIpv6));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("dadfailed"));
}

TEST_F(Ethernet, LinuxReachesTheDeviceOnlyThroughItsVlan) {
  ASSERT_TRUE(succeeded(shell(R"(
      ip link add link eth0 name vlan100 type vlan id 100
      ip address add 198.51.100.1/24 dev vlan100
      ip link set vlan100 up)")));
  auto fpga = board({"--bind", "198.51.100.50", "--vlan", "100"});
  EXPECT_TRUE(answers_ping("198.51.100.50"));
  expect_rping("198.51.100.50");
  EXPECT_FALSE(answers_ping(kBoardLinkLocal, "2"));
  EXPECT_TRUE(answers_ping("fe80::2:c9ff:fea1:b2c3%vlan100"));
  EXPECT_TRUE(succeeded(shell("ip link delete vlan100")));
}

TEST_F(Ethernet, LinuxFindsTheRtlSetsItsRegistersAndVerifiesItsFrames) {
  SKIP_WITHOUT_VERILATOR();
  const auto fpga =
      listening(rtl_board(kTap, {"--send-frames", "--address", kBoardIpv4, "--guid", kBoardGuid}));
  EXPECT_EQ(neighbour(kBoardIpv4), "");
  const Arguments peer{kBoardIpv4, "--transport", "kernel"};
  expect_registers_and_frames(guest(), peer);
  EXPECT_THAT(neighbour(kBoardIpv4), HasSubstr(kBoardMac));
  EXPECT_TRUE(answers_ping(kBoardIpv4));
  const Loss loss{1};
  expect_registers_and_frames(guest(), peer);
  EXPECT_GT(Loss::dropped(), 5);
  EXPECT_THAT(fpga->stop().out,
              testing::ContainsRegex("dropped_bad_crc 0\n.*packets_resent [1-9]"));
}

TEST_F(Ethernet, TheFirmwareAnswersArpAndWritesItsGreeting) {
  for (const char* tool : {"riscv64-unknown-elf-g++", "arm-none-eabi-g++", "qemu-system-riscv32"}) {
    SKIP_UNLESS(!find_program(tool).empty(), std::string{tool} + " is not installed");
  }
  Process build{{{source_root() / "scripts/firmware", FIRMWARE_FOLDER}}};
  ASSERT_TRUE(succeeded(build.finish(9 * kPatience)));
  const std::string image = FIRMWARE_FOLDER "/rv32imc/examples/firmware/firmware_ethernet.elf";
  const Process qemu{{{"qemu-system-riscv32", "-machine", "virt", "-bios", "none", "-nodefaults",
                       "-display", "none", "-kernel", image, "-netdev",
                       fmt::format("tap,id=link,ifname={},script=no,downscript=no", kTap),
                       "-device", "virtio-net-device,netdev=link,bus=virtio-mmio-bus.0"}}};
  // Linux gives up on ARP after three seconds, and QEMU can take longer to start.
  bool up = false;
  for (int attempt = 0; attempt < 15 && !up; ++attempt) up = answers_ping(kBoardIpv4, "4");
  ASSERT_TRUE(up);
  EXPECT_THAT(neighbour(kBoardIpv4), HasSubstr(kBoardMac));
  for (Guest* host : {&guest(), &other_guest()}) {
    const Outcome outcome = host->run({FPGACM_GREETED, kBoardIpv4});
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.out, "hello from RV32\n");
  }
}

}  // namespace
}  // namespace fpgacm::test
