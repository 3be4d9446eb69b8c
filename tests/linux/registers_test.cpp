// The device's registers and identity, through Soft-RoCE.
#include "rig/registers.hpp"

#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

TEST_F(Linux, AStockProgramReachesRegisters) {
  const auto fpga = locked_board(device);
  RegisterUser{guest(), kRigIpv4, "kernel"}.expect_to_share_with(
      {FPGACM_STOCK_REGISTERS, kRegisterKey, kRigIpv4});
}

TEST_P(Adapter, ReachesRegisters) {
  const auto fpga = locked_board(device);
  RegisterUser{guest(), kRigIpv4, GetParam()}.expect_commands_to_work(rig().shared());
}

// The other guest is Linux's CM, and all the rest are silent.
TEST_P(Adapter, DiscoversABoard) {
  const auto fpga = device({});
  const Outcome outcome = guest().run({FPGACM_PROGRAM, "discover", "192.0.2.0/25", "--transport",
                                       GetParam(), "--json", "--timeout", "2500"});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(lines_of(outcome.out).size(), 1U) << outcome.out;
  EXPECT_EQ(event_in(outcome, "board")["peer"], kRigIpv4);
  EXPECT_THAT(outcome.err, testing::HasSubstr(other_guest().ipv4() + " has a CM"));
}

// Linux limits the rate of the ICMP errors that say an address is silent, so a sweep misses some.
// Here it gets none, and the silent fail before the board's turn, as when sweeps follow each other.
TEST_P(Adapter, DiscoversABoardWithoutIcmpErrors) {
  const auto fpga = device({});
  const Outcome outcome = guest().run({"sh", "-ec", R"(
      cd /proc/sys/net/ipv4
      trap "echo $(cat icmp_msgs_per_sec) >icmp_msgs_per_sec
            echo $(cat icmp_msgs_burst) >icmp_msgs_burst
            echo $(cat neigh/eth0/retrans_time_ms) >neigh/eth0/retrans_time_ms" EXIT
      echo 0 >icmp_msgs_per_sec; echo 0 >icmp_msgs_burst; echo 10 >neigh/eth0/retrans_time_ms
      ip neighbour flush dev eth0
      timeout 30 "$0" discover 192.0.2.0/25 --transport "$1" --json --timeout 2500)",
                                       FPGACM_PROGRAM, GetParam()});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "board")["peer"], kRigIpv4);
}

}  // namespace
}  // namespace fpgacm::test
