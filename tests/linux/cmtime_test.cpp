// Many connections, at once or in turn, with Linux's CM at the other end.
#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

TEST_P(Adapter, CountTimesConnectionsToCmtime) {
  const auto server =
      listening(other_guest().command({"sh", "-c", R"(cmtime & trap 'kill $!; wait' TERM
                      until rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done
                      echo listening; wait)"}));
  const Outcome outcome = run(in_guest({"connect", other_guest().ipv4(), "--count", "100"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "timing").at("steps").size(), 5U);
  EXPECT_THAT(server->stop().out, testing::Not(HasSubstr("error")));
}

TEST_P(Adapter, AQueuePairThatIsResetCarriesDataAgain) {
  const auto echo = listening(other_guest().command(fpgacm({"listen", "--app", "echo"})));
  const Outcome outcome = guest().run({FPGACM_REUSED_QP, other_guest().ipv4()});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.out, "receive 1 has 10\nreceive 2 has 20\nreceive 3 has 30\n");
}

TEST_F(Linux, CmtimeConnectsToTheDevice) {
  const auto fpga = device({});
  Process client{guest().command({"cmtime", "-s", kRigIpv4, "-c", "50"})};
  for (int i = 0; i < 50; ++i) next_event(*fpga, "established");
  for (int i = 0; i < 50; ++i) next_event(*fpga, "disconnected");
  const Outcome outcome = client.finish();
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, testing::Not(HasSubstr("error")));
}

}  // namespace
}  // namespace fpgacm::test
