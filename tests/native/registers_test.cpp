// The board's registers and identity, by GUID.
#include "rig/registers.hpp"

#include "native/fixture.hpp"

namespace fpgacm::test {
namespace {

TEST_F(Native, RegistersServeAStockProgramAndBothBackEnds) {
  const auto fpga = locked_board(board);
  const RegisterUser on_kernel{other_guest(), kBoardGuid, "kernel"};
  on_kernel.expect_to_share_with(
      {FPGACM_STOCK_REGISTERS, kRegisterKey, kBoardGid, other_guest().gid()});
  on_kernel.expect_commands_to_work(rig().shared());
  other_guest().set_kernel_cm(false);
  RegisterUser{other_guest(), kBoardGuid, "umad"}.expect_commands_to_work(rig().shared());
}

}  // namespace
}  // namespace fpgacm::test
