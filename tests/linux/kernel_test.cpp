// What is particular to the kernel back end, and the doctor's view of a real host.
#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

Arguments on_kernel(Arguments words) {
  words.insert(words.end(), {"--transport", "kernel"});
  return fpgacm(words);
}

TEST_F(Linux, KernelLowersItsMtu) {
  const auto fpga = device({"--mtu", "512"});
  const auto mtu = [](const Outcome& outcome) {
    return event_in(outcome, "established").at("local").at("path").at("mtu");
  };
  EXPECT_EQ(mtu(guest().run(on_kernel({"connect", kRigIpv4}))), 512);
  EXPECT_EQ(mtu(guest().run(on_kernel({"connect", kRigIpv6, "--mtu", "256"}))), 256);
}

TEST_F(Linux, KernelTriesAgainAfterRej10) {
  const auto fpga = device({});
  const Outcome outcome = guest().run({FPGACM_SAME_QPN, kRigIpv4});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("trying again, since .*REJ 10"));
  EXPECT_THAT(outcome.out, HasSubstr("the first is closed"));
}

TEST_F(Linux, KernelConnectsAndAcceptsEachQpType) {
  const auto listener =
      listening(other_guest().command(on_kernel({"listen", "--no-qp", "--service-id", "ib:9"})));
  for (const char* type : {"rc", "uc", "xrc"}) {
    const Arguments connect{"connect", other_guest().ipv4(), "--no-qp", "--service-id",
                            "ib:9",    "--qp-type",          type};
    const json ours = event_in(guest().run(on_kernel(connect)), "established");
    const json theirs = next_event(*listener, "established");
    EXPECT_EQ(ours.at("qp_type"), type);
    EXPECT_EQ(theirs.at("qp_type"), type);
    EXPECT_EQ(ours.at("local").at("dest_qp_num"), theirs.at("local").at("qp_num"));
    EXPECT_EQ(ours.at("local").at("sq_psn"), theirs.at("local").at("rq_psn"));
  }
}

TEST_F(Linux, KernelKeepsTheCallersDeadline) {
  const Outcome outcome = guest().run({FPGACM_PROGRAM, "connect", kRigIpv4, "--timeout", "1500"});
  EXPECT_THAT(outcome.err, HasSubstr("did not answer the REQ"));
  EXPECT_THAT(outcome.err, testing::Not(testing::ContainsRegex("ARP|--record")));
}

TEST_F(Linux, KernelNeedsNoUmadOnRoce) {
  const auto fpga = device({});
  ASSERT_TRUE(succeeded(guest().run({"rmmod", "ib_umad"})));
  EXPECT_TRUE(succeeded(guest().run(fpgacm({"connect", kRigIpv4}))));
  EXPECT_TRUE(succeeded(guest().run({"modprobe", "ib_umad"})));
}

TEST_F(Linux, DoctorSeesTheKernelsCm) {
  const auto fpga = device({});
  const Outcome outcome = guest().run(fpgacm({"doctor", kRigIpv4}));
  EXPECT_TRUE(succeeded(outcome));
  for (const char* fact : {R"("owner":"ib_cm")", R"("transport":"kernel")", "whose MTU is 1024"}) {
    EXPECT_THAT(outcome.out, HasSubstr(fact));
  }
}

}  // namespace
}  // namespace fpgacm::test
