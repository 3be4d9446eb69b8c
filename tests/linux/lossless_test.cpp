// The traffic class, the ACK timeout and the MTU as tshark sees them, and Soft-RoCE's counters.
#include "linux/fixture.hpp"
#include "rig/pattern.hpp"

namespace fpgacm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void expect_class_in_req_and_data(const Launch& receiver, const std::string& wire) {
  Capture capture{wire, 200};
  expect_verified(receiver, 1U << 20U);
  capture.finish();
  EXPECT_THAT(values_in(wire, "infiniband.cm.req",
                        {"ip.dsfield.dscp", "infiniband.cm.req.prim_tfcclass",
                         "infiniband.cm.req.prim_localacktout"}),
              ElementsAre("26 0x68 0x13"));
  EXPECT_THAT(values_in(wire, "infiniband.bth.destqp > 1", {"ip.src", "ip.dsfield.dscp"}),
              ElementsAre("192.0.2.1 26", "192.0.2.100 26"));
}

Arguments marked_stream_from(const std::string& peer) {
  return {"connect", peer,  "--verify-pattern", "--bytes", "1M",
          "--tos",   "104", "--ack-timeout",    "2000"};
}

TEST_P(Adapter, TheClassAndTheAckTimeoutReachTheReqAndTheData) {
  const auto fpga = device({"--send-pattern"});
  expect_class_in_req_and_data(in_guest(marked_stream_from(kRigIpv4)),
                               rig().shared().file("class-" + GetParam() + ".pcap"));
}

TEST_F(Linux, SendsWithTheClassThatUdpAsksFor) {
  const auto server =
      listening(guest().command(fpgacm({"listen", "--send-pattern", "--transport", "kernel"})));
  expect_class_in_req_and_data(over_udp(marked_stream_from(guest().ipv4())),
                               rig().shared().file("class-udp.pcap"));
}

TEST_P(Adapter, TheClassReachesRegisterReadsAndTheirAnswers) {
  const auto fpga = device({"--registers", "64K"});
  const std::string wire = rig().shared().file("class-registers-" + GetParam() + ".pcap");
  Capture capture{wire, 40};
  EXPECT_TRUE(succeeded(run(in_guest({"read", kRigIpv4, "0", "--bytes", "64K", "--tos", "104"}))));
  capture.finish();
  EXPECT_THAT(values_in(wire, "infiniband.bth.destqp > 1", {"ip.src", "ip.dsfield.dscp"}),
              ElementsAre("192.0.2.1 26", "192.0.2.100 26"));
}

TEST_P(Adapter, TheAckTimeoutFollowsFromTheLivenessLimit) {
  const auto fpga = device({"--send-pattern"});
  const Outcome outcome = run(
      in_guest({"connect", kRigIpv4, "--verify-pattern", "--bytes", "8", "--liveness", "3000"}));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(event_in(outcome, "established").at("local").at("timeout"), 16);  // 268 ms
}

TEST_P(Adapter, AFailedStreamNamesThePortsCountersThatMoved) {
  auto fpga = device({"--send-pattern"});
  const Loss loss{5};
  Process host{in_guest({"connect", kRigIpv4, "--verify-pattern", "--liveness", "3000"})};
  while (next_event(host, "progress").at("bytes") < 500'000) {
  }
  fpga->stop(SIGKILL);
  const Outcome outcome = host.finish();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("rxe0 port 1 counted packets with a PSN out of sequence "
                                     "(out_of_seq_request: "));
}

TEST_F(Linux, KernelRejectsAnMtuThatItsRouteCannotCarry) {
  const auto route = [](const char* verb) {
    return guest().run({"ip", "route", verb, kRigIpv4, "dev", "eth0", "mtu", "700"});
  };
  ASSERT_TRUE(succeeded(route("add")));
  const auto server = listening(guest().command(fpgacm({"listen", "--transport", "kernel"})));
  const Outcome too_wide = run(over_udp({"connect", guest().ipv4()}));
  EXPECT_THAT(too_wide.out, HasSubstr("an MTU of 1024, and this port carries 512"));
  EXPECT_TRUE(succeeded(run(over_udp({"connect", guest().ipv4(), "--mtu", "512"}))));
  EXPECT_TRUE(succeeded(route("del")));
}

}  // namespace
}  // namespace fpgacm::test
