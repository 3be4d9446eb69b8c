// The kernel cuts our GSO messages into datagrams and numbers them, and the ICRC covers that
// number.
#include <algorithm>

#include <fpgacm/text.hpp>

#include "linux/fixture.hpp"
#include "mad/frame.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

// UC sends nothing twice, so one packet that Soft-RoCE refused would leave a gap.
TEST_F(Linux, SoftRoceAcceptsEveryPacketOfAGsoMessage) {
  constexpr int kBytes = 200'000;
  const std::string wire = rig().shared().file("segments.pcap");
  const auto fpga = device({"--send-pattern", "--bytes", std::to_string(kBytes)});
  Capture capture{wire, 100};
  const Outcome host = guest().run(fpgacm(
      {"connect", kRigIpv4, "--transport", "kernel", "--qp-type", "uc", "--verify-pattern"}));
  ASSERT_TRUE(succeeded(host));
  EXPECT_EQ(event_in(host, "received").at("bytes"), kBytes);
  EXPECT_EQ(event_in(host, "received").at("gaps"), 0);

  capture.finish();
  std::uint16_t highest = 0;
  for (const CapturedFrame& frame : read_frames(wire)) {
    const auto ip = mad::decode_at<mad::Ipv4Header>(frame.bytes);
    if (to_string(Gid::from_ipv4(ip.source)) == kRigIpv4)
      highest = std::max(highest, ip.identification);
  }
  EXPECT_GT(highest, 30) << "there was no long GSO message";
}

}  // namespace
}  // namespace fpgacm::test
