// rdma-core's own programs call us by GID, over AF_IB, with no IPoIB.
#include "native/fixture.hpp"

namespace fpgacm::test {
namespace {

void expect_served(const Guest& client, Arguments program, const std::string& gid) {
  program.insert(program.end(), {"-f", "gid", "-b", client.gid(), "-s", gid, "-c", "3"});
  const Outcome outcome = client.run(program);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, testing::HasSubstr("data transfers complete"));
}

TEST_F(Native, UcmatoseAndUdaddyPassAgainstTheBoard) {
  const auto fpga = board({"--app", "echo"});
  expect_served(guest(), {"ucmatose", "-P", "ib"}, kBoardGid);
  expect_served(guest(), {"udaddy"}, kBoardGid);
}

TEST_F(Native, UcmatoseAndUdaddyPassAgainstListenOnBothBackEnds) {
  for (const std::string backend : {"kernel", "umad"}) {
    SCOPED_TRACE(backend);
    guest().set_kernel_cm(backend == "kernel");
    const auto server =
        listening(guest().command(fpgacm({"listen", "--app", "echo", "--transport", backend,
                                          "--service-id", "ib:7471", "--service-id", "udp:7174"})));
    expect_served(other_guest(), {"ucmatose", "-P", "ib"}, guest().gid());
    expect_served(other_guest(), {"udaddy"}, guest().gid());
    EXPECT_TRUE(succeeded(server->stop()));
  }
}

}  // namespace
}  // namespace fpgacm::test
