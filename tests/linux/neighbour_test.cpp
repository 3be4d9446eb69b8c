// Finding the peer's MAC, which on RoCE comes before any MAD.
#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

TEST_P(Adapter, ReachesABoardThatAnswersArpLate) {
  for (const char* command : {"connect", "lookup"}) {
    const SlowNeighbour slow;
    const auto board = device({"--app", "echo", "--bind", SlowNeighbour::kAddress});
    ASSERT_TRUE(succeeded(guest().run({"ip", "neigh", "flush", "to", SlowNeighbour::kAddress})));
    EXPECT_TRUE(succeeded(run(in_guest({command, SlowNeighbour::kAddress})))) << command;
    EXPECT_EQ(SlowNeighbour::ignored(), 3) << command;
  }
}

TEST_P(Adapter, MentionsArpWhenNobodyHasTheAddress) {
  // umad cannot tell this from a peer that ignores the request.
  const char* words = GetParam() == "kernel" ? "did not answer ARP" : "Check that .*ARP";
  for (const char* command : {"connect", "lookup"}) {
    const Outcome outcome = guest().run(
        {FPGACM_PROGRAM, command, "192.0.2.77", "--transport", GetParam(), "--timeout", "1500"});
    EXPECT_EQ(outcome.status, 1) << command;
    EXPECT_THAT(outcome.err, testing::ContainsRegex(words)) << command;
  }
}

}  // namespace
}  // namespace fpgacm::test
