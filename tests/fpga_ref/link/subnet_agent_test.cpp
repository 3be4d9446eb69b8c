#include <functional>

#include "fpga_ref/link/bench.hpp"

namespace fpgacm::test {
namespace {

using Attribute = mad::SmpAttribute;
using mad::LinkState;
using mad::PortInfo;
using SubnetAgent = PortBench;

TEST_F(SubnetAgent, AnswersADirectedGetAlongItsRoute) {
  const Reply reply = ask(Smp{Attribute::kNodeInfo}).value();
  EXPECT_EQ(reply.packet.virtual_lane, 15);
  EXPECT_EQ(reply.packet.bth.destination_qp, Qpn{0});
  EXPECT_EQ(reply.packet.path.local_lid, Lid{0xffff});
  EXPECT_EQ(reply.packet.path.remote_lid, Lid{0xffff});
  EXPECT_EQ(reply.header().method, mad::Method::kGetResp);
  EXPECT_EQ(reply.header().status, 0x8000);
  EXPECT_EQ(reply.header().class_specific, 0x0202);
  EXPECT_EQ(reply.header().tid, 0x1234U);
  EXPECT_EQ(reply.mad[192 + 2], 1);
  EXPECT_EQ(reply.as<mad::NodeInfo>().node_guid, kNodeGuid);
  EXPECT_EQ(reply.as<mad::NodeInfo>().port_guid, kPortGuid);
}

TEST_F(SubnetAgent, AnswersByLidWhatCameByLid) {
  bring_up();
  Smp plain{Attribute::kNodeDescription};
  plain.header.mgmt_class = mad::MadClass::kSubnet;
  Smp mixed{Attribute::kNodeDescription};
  mixed.header.class_specific = 0x0302;
  mixed.route.route_dlid = kOwnLid;
  for (Smp smp : {plain, mixed}) {
    smp.slid = kPeerLid;
    smp.dlid = kOwnLid;
    const Reply reply = ask(smp).value();
    EXPECT_EQ(reply.packet.path.local_lid, kPeerLid);
    EXPECT_EQ(reply.packet.path.remote_lid, kOwnLid);
    EXPECT_STREQ(reinterpret_cast<const char*>(reply.data().data()), "bench");
    smp.dlid = Lid{9};
    EXPECT_FALSE(ask(smp));
  }
}

TEST_F(SubnetAgent, ChangesStateOnlyByLegalSteps) {
  const auto step = [&](LinkState state) { return set(port_set_to(state, kOwnLid)); };
  EXPECT_EQ(step(LinkState::kActive), 0x1c);
  EXPECT_EQ(step(LinkState::kArmed), 0);
  EXPECT_EQ(step(LinkState::kInit), 0x1c);
  EXPECT_FALSE(port.state().active);
  EXPECT_EQ(step(LinkState::kActive), 0);
  EXPECT_EQ(step(LinkState::kActive), 0);  // Its answer may have been lost.
  EXPECT_EQ(step(LinkState::kArmed), 0x1c);
  EXPECT_TRUE(port.state().active);
  EXPECT_EQ(port.state().lid, kOwnLid);
  EXPECT_EQ(port.state().sm_lid, Lid{1});
  EXPECT_EQ(step(LinkState::kDown), 0);
  EXPECT_EQ(info().state, LinkState::kInit);
  EXPECT_FALSE(port.state().active);
}

TEST_F(SubnetAgent, AsksForTrainingOnceItHasAnsweredASetThatTakesTheLinkDown) {
  PortInfo polling = port_set_to(LinkState::kNoChange, kOwnLid);
  polling.physical_state = mad::PhysicalState::kPolling;
  for (const PortInfo& wanted : {port_set_to(LinkState::kDown, kOwnLid), polling}) {
    bring_up();
    EXPECT_FALSE(port.poll_retrain());
    EXPECT_FALSE(port.read(Smp::set(wanted).frame()));
    EXPECT_FALSE(port.poll_retrain());
    EXPECT_FALSE(port.poll_frame(out).empty());
    EXPECT_TRUE(port.poll_retrain());
    EXPECT_FALSE(port.poll_retrain());
  }
  port.link_lost();
  EXPECT_EQ(set(port_set_to(LinkState::kDown, Lid{0xc000})), 0x1c);
  EXPECT_FALSE(port.poll_retrain());
}

TEST_F(SubnetAgent, TakesNoPartOfASetWithOneBadValue) {
  bring_up();
  const ref::PortSettings before = port.settings();
  const std::function<void(PortInfo&)> faults[] = {
      [](PortInfo& p) { p.lid = Lid{0}; },
      [](PortInfo& p) { p.lid = Lid{0xc000}; },
      [](PortInfo& p) { p.sm_lid = Lid{0xffff}; },
      [](PortInfo& p) { p.state = LinkState{5}; },
      [](PortInfo& p) { p.physical_state = mad::PhysicalState::kDisabled; },
      [](PortInfo& p) { p.link_down_default = mad::PhysicalState::kDisabled; },
      [](PortInfo& p) { p.width_enabled = 8; },
      [](PortInfo& p) { p.speed_enabled = 8; },
      [](PortInfo& p) { p.neighbour_mtu = Mtu::k4096; },
      [](PortInfo& p) { p.neighbour_mtu = Mtu{}; },
      [](PortInfo& p) { p.lanes_operational = 4; }};
  for (const auto& spoil : faults) {
    PortInfo wanted = port_set_to(LinkState::kNoChange, Lid{77});
    wanted.m_key = 5;
    spoil(wanted);
    EXPECT_EQ(set(wanted), 0x1c) << &spoil - faults;
    EXPECT_TRUE(port.settings() == before) << &spoil - faults;
  }
}

TEST_F(SubnetAgent, GivesTheStatusForWhatItLacks) {
  const auto status_if = [&](Attribute attribute, const std::function<void(mad::Header&)>& edit) {
    Smp smp{attribute};
    edit(smp.header);
    return ask(smp).value().status();
  };
  EXPECT_EQ(status_if(Attribute::kNodeInfo, [](auto& h) { h.class_version = 2; }), 0x04);
  EXPECT_EQ(status_if(Attribute::kNodeInfo, [](auto& h) { h.base_version = 2; }), 0x04);
  EXPECT_EQ(status_if(Attribute::kNodeInfo, [](auto& h) { h.method = mad::Method{0x12}; }), 0x08);
  EXPECT_EQ(status_if(Attribute::kNodeInfo, [](auto& h) { h.method = mad::Method::kSet; }), 0x0c);
  EXPECT_EQ(status_if(Attribute{0x12}, [](auto&) {}), 0x0c);  // SwitchInfo
  for (const auto attribute : {Attribute::kPortInfo, Attribute::kGuidInfo, Attribute::kPKeyTable}) {
    EXPECT_EQ(status_if(attribute, [](auto& h) { h.attribute_modifier = 2; }), 0x1c);
  }
}

TEST_F(SubnetAgent, IgnoresWhatIsNotARequestThatEndsHere) {
  const ref::PortSettings before = port.settings();
  const Smp good = Smp::set(port_set_to(LinkState::kArmed, kOwnLid));
  const std::function<void(Smp&)> faults[] = {
      [](Smp& s) { s.header.class_specific = 0x0102; },
      [](Smp& s) { s.header.class_specific = 0x0000; },
      [](Smp& s) { s.header.class_specific = 0x4040; },
      [](Smp& s) { s.header.status = 0x8000; },
      [](Smp& s) { s.header.method = mad::Method::kGetResp; },
      [](Smp& s) { s.header.method = mad::Method::kTrapRepress; },
      [](Smp& s) { s.header.mgmt_class = mad::MadClass::kSa; },
      [](Smp& s) { s.route.route_dlid = Lid{4}; },
      [](Smp& s) { s.dlid = Lid{0}; }};
  for (const auto& spoil : faults) {
    Smp smp = good;
    spoil(smp);
    EXPECT_FALSE(ask(smp)) << &spoil - faults;
  }
  const mad::Mad bytes = good.bytes();
  EXPECT_FALSE(ask(infiniband_frame(good.packet(Bytes{bytes}.first(252)))));
  mad::Packet on_data_lane = good.packet(bytes);
  on_data_lane.virtual_lane = 0;
  EXPECT_FALSE(ask(infiniband_frame(on_data_lane)));
  FrameBytes damaged = good.frame();
  damaged[100] ^= 1U;
  EXPECT_FALSE(ask(damaged));
  EXPECT_TRUE(port.settings() == before);
  EXPECT_TRUE(ask(good));
}

class MKey : public PortBench {
 protected:
  static constexpr std::uint64_t kKey = 0xfeed'0000'0000'0001;

  void protect(std::uint8_t level, std::uint16_t lease = 0) {
    PortInfo wanted = port_set_to(LinkState::kNoChange, kOwnLid);
    wanted.m_key = kKey;
    wanted.m_key_protection = level;
    wanted.m_key_lease = lease;
    ASSERT_EQ(set(wanted, kKey), 0);
  }
  std::optional<std::uint64_t> key_shown_to(std::uint64_t key) {
    const auto reply = ask(Smp{Attribute::kPortInfo, key});
    return reply ? std::optional{reply->as<PortInfo>().m_key} : std::nullopt;
  }
};

TEST_F(MKey, EachLevelHidesMoreAndNoneLetsAStrangerSet) {
  const std::optional<std::uint64_t> shown[] = {kKey, 0, std::nullopt, std::nullopt};
  for (std::uint8_t level = 0; level < 4; ++level) {
    protect(level);
    ref::PortSettings expected = port.settings();
    EXPECT_EQ(key_shown_to(1), shown[level]);
    EXPECT_FALSE(ask(Smp::set(port_set_to(LinkState::kArmed, Lid{9}), 1)));
    EXPECT_FALSE(ask(Smp::set(Attribute::kPKeyTable, {}, 0)));
    expected.info.m_key_violations = level < 2 ? 2 : 3;
    EXPECT_TRUE(port.settings() == expected) << int{level};
    EXPECT_EQ(key_shown_to(kKey), kKey);
  }
}

TEST_F(MKey, LeaseRunsFromTheFirstWrongKeyAndThenLiftsTheProtection) {
  protect(2, 3);
  port.tick(10'000);
  EXPECT_EQ(port.ticks_until_due(), ref::kNeverDue);
  EXPECT_FALSE(key_shown_to(0));
  port.tick(2999);
  EXPECT_FALSE(key_shown_to(0));
  EXPECT_EQ(port.ticks_until_due(), 1U);
  port.tick(1);
  EXPECT_EQ(key_shown_to(0), kKey);
}

TEST_F(MKey, TheRightKeyStopsTheLeaseAndALeaseOfZeroNeverEnds) {
  protect(2, 3);
  EXPECT_FALSE(key_shown_to(0));
  EXPECT_TRUE(key_shown_to(kKey));
  port.tick(10'000);
  EXPECT_FALSE(key_shown_to(0));
  protect(2, 0);
  EXPECT_FALSE(key_shown_to(0));
  port.tick(ref::kLongestWait);
  EXPECT_FALSE(key_shown_to(0));
}

}  // namespace
}  // namespace fpgacm::test
