// The device's SIDR and UD, fed with what Linux's udaddy sent.
#include <gmock/gmock.h>

#include "fpga_ref/data/ud_queue_pair.hpp"
#include "fpga_ref/responder/sidr.hpp"
#include "mad/frame.hpp"
#include "support/printers.hpp"
#include "support/traces.hpp"

namespace fpgacm::ref {
namespace {

class Udaddy : public testing::Test {
 protected:
  static constexpr Qpn kServer{0x13};

  mad::Packet packet(std::size_t number) {
    const test::CapturedFrame& frame = frames_.at(number - 1);
    return mad::decode_frame(frame.link, frame.bytes)->packet;
  }

  std::vector<test::CapturedFrame> frames_ =
      test::read_frames(test::linux_traces() / "udaddy.pcap");
  UdQueuePair qp_{kServer, mad::kDatagramQKey, Mtu::k256};
};

TEST_F(Udaddy, GetsTheAnswerThatLinuxGave) {
  const std::array offers{mad::SidrOffer{kDefaultService, Qpn{5}},
                          mad::SidrOffer{ip_service(PortSpace::kUdp, 7174), kServer}};
  const mad::Datagram theirs = mad::datagram_of(packet(2)).value();
  EXPECT_EQ(answer_sidr(offers, mad::datagram_of(packet(1)).value()).value().mad, theirs.mad);
  EXPECT_FALSE(answer_sidr(offers, theirs));
}

TEST_F(Udaddy, GetsItsEchoWhereLinuxSentIt) {
  EXPECT_FALSE(UdQueuePair::takes(packet(1)));
  EXPECT_TRUE(UdQueuePair::takes(packet(3)));
  const mad::Packet ours = qp_.send(qp_.receive(packet(3)).value()).value();
  const mad::Packet theirs = packet(5);
  EXPECT_EQ(ours.path.remote_gid, theirs.path.local_gid);
  EXPECT_EQ(ours.bth.opcode, theirs.bth.opcode);
  EXPECT_EQ(ours.bth.destination_qp, theirs.bth.destination_qp);
  EXPECT_EQ(ours.deth.qkey, theirs.deth.qkey);
  EXPECT_EQ(ours.deth.source_qp, theirs.deth.source_qp);
  EXPECT_THAT(ours.payload, testing::ElementsAreArray(packet(3).payload));
}

TEST_F(Udaddy, DropsAreCountedByCause) {
  const std::array<std::uint8_t, 257> too_long{};
  std::vector bad(5, packet(3));
  bad[0].bth.destination_qp = Qpn{0x14};
  bad[1].deth.qkey = QKey{1};
  bad[2].payload = too_long;
  bad[3].bth.opcode = mad::opcode(mad::Service::kUd, mad::Operation::kWriteOnly);
  bad[4].deth.source_qp = mad::kManagementQp;
  for (const mad::Packet& each : bad) EXPECT_FALSE(qp_.receive(each));
  EXPECT_EQ(qp_.counters().dropped_wrong_qpn, 1U);
  EXPECT_EQ(qp_.counters().dropped_wrong_qkey, 1U);
  EXPECT_EQ(qp_.counters().dropped_too_long, 1U);
  EXPECT_EQ(qp_.counters().dropped_malformed, 2U);
  EXPECT_FALSE(qp_.send({.payload = too_long}));
  EXPECT_TRUE(qp_.send({.payload = Bytes{too_long}.first(256)}));
}

}  // namespace
}  // namespace fpgacm::ref
