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

}  // namespace
}  // namespace fpgacm::test
