// Linux's own REQs go in, and what comes out is compared with what Linux answered.
#include <gtest/gtest.h>

#include <algorithm>

#include "mad/ip_cm.hpp"
#include "mad/qp_rules.hpp"
#include "support/traces.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm::ref {
namespace {

class LinuxReq : public testing::TestWithParam<std::pair<const char*, QpType>> {};

TEST_P(LinuxReq, GetsTheRepThatLinuxGave) {
  const auto [name, type] = GetParam();
  const auto file = test::linux_traces() / name;
  const mad::Datagram first = test::read_datagrams(file).at(0).datagram;
  const auto req = test::read_messages<mad::Req>(file).at(0);
  const auto theirs = test::read_messages<mad::Rep>(file).at(0);

  // The listener in these captures serves at most two reads at once.
  Bench bench{1, {.responder_resources = 2, .initiator_depth = 16}, req.service_id};
  ASSERT_EQ(bench.in(first), "opened, REP");
  const auto ours = bench.last<mad::Rep>();
  EXPECT_EQ(mad::header_of(bench.sent.mad).tid, mad::header_of(first.mad).tid);
  EXPECT_EQ(bench.sent.path.remote_gid, req.primary.local_gid);
  EXPECT_EQ(bench.sent.path.remote_lid, Lid{});
  EXPECT_EQ(ours.remote_comm_id, theirs.remote_comm_id);
  EXPECT_EQ(ours.local_qpn == Qpn{}, theirs.local_qpn == Qpn{});
  EXPECT_EQ(ours.local_eecn == Qpn{}, theirs.local_eecn == Qpn{});
  EXPECT_EQ(ours.responder_resources, theirs.responder_resources);
  EXPECT_EQ(ours.initiator_depth, theirs.initiator_depth);
  EXPECT_EQ(ours.failover, theirs.failover);
  EXPECT_EQ(ours.srq, theirs.srq);

  EXPECT_EQ(bench.event.qp.type, type);
  EXPECT_EQ(bench.event.qp,
            mad::qp_attributes(Role::kPassive, req, ours, mad::passive_path(req, first.path)));
  EXPECT_TRUE(std::ranges::equal(bench.event.private_data,
                                 Bytes{req.private_data}.subspan(mad::IpCmHeader::kSize)));
}

INSTANTIATE_TEST_SUITE_P(Captures, LinuxReq,
                         testing::Values(std::pair{"rping.pcap", QpType::kRc},
                                         std::pair{"rc-private-data.pcap", QpType::kRc},
                                         std::pair{"ucmatose-ib-port-space.pcap", QpType::kRc},
                                         std::pair{"uc.pcap", QpType::kUc},
                                         std::pair{"xrc.pcap", QpType::kXrc}));

TEST(LinuxRej, ForAnUnknownServiceIsOursByteForByte) {
  const auto captured = test::read_datagrams(test::linux_traces() / "reject-no-listener.pcap");
  Bench bench;
  EXPECT_EQ(bench.in(captured.at(0).datagram), "REJ 8");
  EXPECT_EQ(bench.sent.mad, captured.at(1).datagram.mad);
}

TEST(LinuxDrep, IsOursByteForByte) {
  const auto captured = test::read_datagrams(test::linux_traces() / "rping.pcap");
  const auto first_of = [&](mad::CmAttribute attribute) {
    const auto found = std::ranges::find(
        captured, attribute, [](const auto& each) { return mad::cm_attribute(each.datagram.mad); });
    return captured.at(found - captured.begin()).datagram;
  };
  Bench bench;
  EXPECT_EQ(bench.in(first_of(mad::CmAttribute::kDreq)), "DREP");
  EXPECT_EQ(bench.sent.mad, first_of(mad::CmAttribute::kDrep).mad);
}

TEST(LinuxRej, ForAStaleConnectionIsOursByteForByte) {
  const auto file = test::linux_traces() / "stale-connection.pcap";
  const auto reqs = test::read_messages<mad::Req>(file);
  Bench bench{2, {}, reqs.at(0).service_id};
  bench.connect(reqs.at(0));
  bench.responder.handle(datagram_with(reqs.at(1)));
  EXPECT_EQ(bench.responder.poll_transmit().value_or(mad::Datagram{}).mad,
            datagram_with(test::read_messages<mad::Rej>(file).at(0)).mad);
  EXPECT_EQ(bench.out(), "closed: peer restarted, DREQ");
}

}  // namespace
}  // namespace fpgacm::ref
