// What the port lets through, and what it counts.
#include "fpga_ref/link/bench.hpp"

namespace fpgacm::test {
namespace {

using mad::LinkState;
using mad::Method;
using mad::PortCounters;
using Traffic = PortBench;

TEST_F(Traffic, PassesOnlyOnceThePortIsUp) {
  ASSERT_EQ(set(port_set_to(LinkState::kNoChange, kOwnLid)), 0);
  EXPECT_FALSE(passes(send_between(kPeerLid, kOwnLid)));
  ASSERT_EQ(set(port_set_to(LinkState::kArmed, kOwnLid)), 0);
  EXPECT_TRUE(port.write(send_between(kOwnLid, kPeerLid), out).empty());
  EXPECT_EQ(port.drops().not_active, 2U);
  EXPECT_TRUE(passes(send_between(kPeerLid, kOwnLid)));
  EXPECT_TRUE(port.state().active);
  port.link_lost();
  EXPECT_FALSE(passes(send_between(kPeerLid, kOwnLid)));
}

TEST_F(Traffic, GoesByTheLidsAndGidOfTheMoment) {
  bring_up();
  mad::PortInfo moved = port_set_to(LinkState::kNoChange, Lid{16});
  moved.lmc = 2;
  moved.gid_prefix = 0xfec0'0000'0000'0001;
  ASSERT_EQ(set(moved), 0);
  for (std::uint16_t lid = 0; lid < 32; ++lid) {
    EXPECT_EQ(passes(send_between(kPeerLid, Lid{lid})), lid >= 16 && lid < 20) << lid;
  }
  EXPECT_EQ(reply_in(port.write(send_between(Lid{9}, kPeerLid), out))->packet.path.remote_lid,
            Lid{17});
  mad::Packet global = send_between(kPeerLid, Lid{16});
  global.path.hop_limit = 1;
  global.path.remote_gid = Gid::from(moved.gid_prefix, kPortGuid);
  EXPECT_TRUE(passes(global));
  global.path.remote_gid = Gid::from(moved.gid_prefix, kNodeGuid);
  EXPECT_FALSE(passes(global));
}

TEST_F(Traffic, NeedsAPartitionOfThePKeyTable) {
  bring_up();
  const std::uint8_t table[] = {0x7f, 0xff, 0x80, 0x01};
  const Reply reply = ask(Smp::set(mad::SmpAttribute::kPKeyTable, table)).value();
  EXPECT_THAT(reply.data().first(4), testing::ElementsAreArray(table));
  const auto own_for = [&](std::uint16_t pkey) {
    mad::Packet packet = send_between(kPeerLid, kOwnLid);
    packet.path.pkey = PKey{pkey};
    const auto read = port.read(infiniband_frame(packet));
    return read ? read->path.pkey.value : 0;
  };
  EXPECT_EQ(own_for(0xffff), 0x7fff);
  EXPECT_EQ(own_for(0x0001), 0x8001);
  EXPECT_EQ(own_for(0x7fff), 0);
  EXPECT_EQ(own_for(0x8002), 0);
  EXPECT_EQ(info().pkey_violations, 2);
}

TEST_F(Traffic, TakesItsLaneFromItsServiceLevel) {
  bring_up();
  const std::uint8_t table[] = {0x03, 0xf4};
  ASSERT_EQ(ask(Smp::set(mad::SmpAttribute::kSlToVlTable, table))->status(), 0);
  const int lanes[] = {0, 3, -1, -1};  // Lane 15 bars an SL, and this port's last lane is 3.
  for (std::uint8_t sl = 0; sl < 4; ++sl) {
    mad::Packet packet = send_between(kOwnLid, kPeerLid);
    packet.path.sl = sl;
    const auto sent = reply_in(port.write(packet, out));
    EXPECT_EQ(sent ? sent->packet.virtual_lane : -1, lanes[sl]);
  }
}

class GeneralServices : public PortBench {
 protected:
  void SetUp() override { bring_up(); }

  static FrameBytes request(mad::MadClass of, Method method, std::uint16_t attribute,
                            const PortCounters& data = {.port_select = 1}) {
    mad::Datagram datagram{.path = {.local_lid = kPeerLid, .remote_lid = kOwnLid}};
    const mad::Header header{
        .mgmt_class = of, .class_version = 1, .method = method, .attribute_id = attribute};
    EXPECT_TRUE(mad::encode_at(header, datagram.mad) && mad::encode_at(data, datagram.mad, 64));
    mad::Packet packet = mad::packet_of(datagram);
    packet.deth.source_qp = Qpn{0x42};
    return infiniband_frame(packet);
  }
  PortCounters counters(Method method = Method::kGet, std::uint16_t select = 0) {
    return ask(request(mad::kPerformanceClass, method, 0x12, {1, select}))
        .value()
        .as<PortCounters>();
  }
};

TEST_F(GeneralServices, CountFramesAndClearOnlyWhatIsSelected) {
  EXPECT_FALSE(port.read(FrameBytes(5)));
  const FrameBytes too_long(2049);
  mad::Packet big = send_between(kOwnLid, kPeerLid);
  big.payload = too_long;
  EXPECT_TRUE(port.write(big, out).empty());
  const FrameBytes get = Smp{mad::SmpAttribute::kNodeInfo}.frame();
  EXPECT_FALSE(port.read(get));
  EXPECT_TRUE(ask(get));  // Two were fed before a drain, so one is lost.

  PortCounters read = counters();
  EXPECT_EQ(read.receive_packets, 5U);
  EXPECT_EQ(read.receive_words, 5U * 72);
  EXPECT_EQ(read.transmit_packets, 3U);
  EXPECT_EQ(read.transmit_words, 3U * 72);
  EXPECT_EQ(read.receive_errors, 1);
  EXPECT_EQ(read.transmit_discards, 1);
  EXPECT_EQ(read.lane15_dropped, 1);

  read = counters(Method::kSet, 0x8008);
  EXPECT_EQ(read.receive_packets, 0U);
  EXPECT_EQ(read.receive_errors, 0);
  EXPECT_EQ(read.transmit_packets, 4U);
  EXPECT_EQ(read.transmit_discards, 1);
}

TEST_F(GeneralServices, CountersStopAtTheirLargestValue) {
  for (int i = 0; i < 300; ++i) port.link_lost();
  bring_up();
  EXPECT_EQ(counters().link_downed, 255);
}

TEST_F(GeneralServices, RefuseWhatTheyLackAndLeaveTheRestToTheDevice) {
  EXPECT_EQ(ask(request(mad::kPerformanceClass, Method::kGet, 0x10))->status(), 0x0c);
  EXPECT_EQ(ask(request(mad::kPerformanceClass, Method::kGet, 0x12, {2}))->status(), 0x1c);
  const Reply vendor = ask(request(mad::MadClass{0x32}, Method::kGet, 1)).value();
  EXPECT_EQ(vendor.status(), 0x0c);
  EXPECT_EQ(vendor.header().method, Method::kGetResp);
  EXPECT_EQ(vendor.packet.bth.destination_qp, Qpn{0x42});
  EXPECT_FALSE(ask(request(mad::MadClass::kSubnet, Method::kGet, 0x11)));
  EXPECT_TRUE(port.read(request(mad::MadClass::kCm, Method::kSend, 0x10)));
  EXPECT_TRUE(port.read(request(mad::MadClass::kSa, Method::kGetResp, 0x35)));
}

}  // namespace
}  // namespace fpgacm::test
