#include <gmock/gmock.h>

#include <array>
#include <filesystem>
#include <optional>

#include "mad/frame.hpp"
#include "mad/ip_cm.hpp"
#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "mad/timing.hpp"
#include "support/printers.hpp"
#include "support/skip.hpp"
#include "support/traces.hpp"

namespace fpgacm::mad {
namespace {

using namespace std::chrono_literals;

TEST(Timing, ExponentsRoundUpAndSaturate) {
  EXPECT_EQ(timeout_of(0), 4096ns);
  EXPECT_EQ(timeout_of(20), 4'294'967'296ns);
  EXPECT_EQ(timeout_of(255), timeout_of(31));
  for (unsigned exponent = 0; exponent < kMaxExponent; ++exponent) {
    EXPECT_EQ(exponent_of(timeout_of(exponent)), exponent);
    EXPECT_EQ(exponent_of(timeout_of(exponent) + 1ns), exponent + 1);
  }
  EXPECT_EQ(exponent_of(Duration::max()), kMaxExponent);
  EXPECT_EQ(after(1s, 2s), 3s);
  EXPECT_EQ(after(1s, Duration::max()), kNever);
}

TEST(Timing, AckTimeoutGrowsOnlyWhenItsTwoPartsAreAlike) {
  EXPECT_EQ(ack_timeout(15, 18), 19);
  EXPECT_EQ(ack_timeout(15, 16), 17);
  EXPECT_EQ(ack_timeout(15, 15), 17);
  EXPECT_EQ(ack_timeout(15, 13), 16);
  EXPECT_EQ(ack_timeout(15, 0), 15);
  EXPECT_EQ(ack_timeout(31, 63), 31);
}

TEST(Partition, NeedsOneFullMemberAndARealPartition) {
  EXPECT_TRUE(can_talk(PKey{0xffff}, PKey{0x7fff}));
  EXPECT_FALSE(can_talk(PKey{0x7fff}, PKey{0x7fff}));
  EXPECT_FALSE(can_talk(PKey{0x8001}, PKey{0x8002}));
  EXPECT_FALSE(can_talk(PKey{0x8000}, PKey{0x8000}));
}

TEST(Partition, PrefersTheFullMembersEntry) {
  const std::array table{PKey{0}, PKey{0x7fff}, PKey{0x0005}, PKey{0xffff}};
  EXPECT_EQ(find_pkey(table, PKey{0x7fff}), 3U);
  EXPECT_EQ(find_pkey(table, PKey{0x8005}), 2U);
  EXPECT_FALSE(find_pkey(table, PKey{0x8006}));
  EXPECT_FALSE(find_pkey(table, PKey{0}));
}

struct Handshake {
  Req req;
  Rep rep;
  QpAttributes active;
  QpAttributes passive;
};

Handshake handshake_in(const std::filesystem::path& file, std::size_t index = 0) {
  const Req req = test::read_messages<Req>(file).at(index);
  const Rep rep = test::read_messages<Rep>(file).at(index);
  const Path path = passive_path(req, test::read_datagrams(file).at(0).datagram.path);
  return {req, rep, qp_attributes(Role::kActive, req, rep, path.reversed()),
          qp_attributes(Role::kPassive, req, rep, path)};
}

// The PSN of the first request that the capture shows going to the peer of `sender`.
std::optional<Psn> first_psn_from(const QpAttributes& sender, const std::filesystem::path& file) {
  for (const test::CapturedFrame& captured : test::read_frames(file)) {
    const auto frame = decode_frame(captured.link, captured.bytes);
    if (!frame) continue;
    const Packet& packet = frame->packet;
    const bool to_peer = captured.link == Link::kInfiniBand
                             ? packet.path.local_lid == sender.path.remote_lid
                             : packet.path.local_gid == sender.path.remote_gid;
    if (to_peer && packet.bth.destination_qp == sender.dest_qp_num &&
        !is_response(operation_of(packet.bth.opcode))) {
      return packet.bth.psn;
    }
  }
  return std::nullopt;
}

TEST(QpRules, PredictTheFirstPacketOfEachLinuxSide) {
  const auto file = test::linux_traces() / "rping.pcap";
  const auto [req, rep, active, passive] = handshake_in(file);
  ASSERT_NE(req.starting_psn, rep.starting_psn);
  EXPECT_EQ(first_psn_from(active, file), active.sq_psn);
  EXPECT_EQ(first_psn_from(active, file), passive.rq_psn);
  EXPECT_EQ(first_psn_from(passive, file), passive.sq_psn);
  EXPECT_EQ(first_psn_from(passive, file), active.rq_psn);
}

TEST(QpRules, PredictTheFirstPacketOfInfiniBandAdapters) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  const auto file = test::public_traces() / "wireshark-infiniband.pcap";
  for (std::size_t index = 0; index < 3; ++index) {
    const auto [req, rep, active, passive] = handshake_in(file, index);
    ASSERT_NE(req.starting_psn, rep.starting_psn);
    ASSERT_NE(req.local_qpn, rep.local_qpn);
    EXPECT_EQ(first_psn_from(active, file), active.sq_psn) << index;
    EXPECT_EQ(active.dest_qp_num, passive.qp_num);
    EXPECT_EQ(passive.dest_qp_num, active.qp_num);
  }
}

TEST(QpRules, KeepToTheReadDepthThatLinuxGranted) {
  const auto [req, rep, active, passive] =
      handshake_in(test::linux_traces() / "rc-private-data.pcap");
  EXPECT_EQ(req.initiator_depth, 4);
  EXPECT_EQ(active.max_rd_atomic, 2);
  EXPECT_EQ(passive.max_dest_rd_atomic, 2);
}

TEST(QpRules, CrossTheReadDepths) {
  const Rep rep{.responder_resources = 3, .initiator_depth = 1};
  const QpAttributes active = qp_attributes(Role::kActive, {}, rep, {});
  const QpAttributes passive = qp_attributes(Role::kPassive, {}, rep, {});
  EXPECT_EQ(active.max_rd_atomic, 3);
  EXPECT_EQ(passive.max_dest_rd_atomic, 3);
  EXPECT_EQ(passive.max_rd_atomic, 1);
  EXPECT_EQ(active.max_dest_rd_atomic, 1);
}

TEST(QpRules, TakeTheRnrRetryCountFromThePeerAndNeverWaitForEver) {
  const Req req{.retry_count = 5, .rnr_retry_count = 1};
  const Rep rep{.target_ack_delay = 20, .rnr_retry_count = 2};
  const QpAttributes active = qp_attributes(Role::kActive, req, rep, {});
  const QpAttributes passive = qp_attributes(Role::kPassive, req, rep, {});
  EXPECT_EQ(active.rnr_retry, 2);
  EXPECT_EQ(passive.rnr_retry, 1);
  EXPECT_EQ(passive.retry_cnt, 5);
  EXPECT_EQ(active.timeout, 20);
  EXPECT_EQ(passive.timeout, 1);
}

TEST(QpRules, FindAnXrcTargetInTheEecnField) {
  const auto [req, rep, active, passive] = handshake_in(test::linux_traces() / "xrc.pcap");
  EXPECT_EQ(active.type, QpType::kXrc);
  EXPECT_EQ(active.dest_qp_num, Qpn{0x1204});
  EXPECT_EQ(passive.qp_num, Qpn{0x1204});
  EXPECT_EQ(active.max_dest_rd_atomic, 0);
  EXPECT_EQ(passive.max_rd_atomic, 0);

  Rep ours;
  set_qp(ours, QpType::kXrc, Qpn{0x1204});
  EXPECT_EQ(ours.local_qpn, rep.local_qpn);
  EXPECT_EQ(ours.local_eecn, rep.local_eecn);
  EXPECT_EQ(ours.srq, rep.srq);
}

TEST(QpRules, LeaveOutWhatUcLacks) {
  const auto [req, rep, active, passive] = handshake_in(test::linux_traces() / "uc.pcap");
  for (const QpAttributes& qp : {active, passive}) {
    EXPECT_EQ(qp.type, QpType::kUc);
    EXPECT_FALSE(qp.remote_read);
    EXPECT_THAT((std::array{qp.max_rd_atomic, qp.retry_cnt, qp.rnr_retry, qp.timeout}),
                testing::Each(0));
  }
}

TEST(QpRules, KnowThreeQpTypes) {
  for (const QpType type : {QpType::kRc, QpType::kUc, QpType::kXrc}) {
    Req req;
    set_qp_type(req, type);
    EXPECT_EQ(qp_type_of(req), type);
  }
  EXPECT_FALSE(qp_type_of({.transport_service_type = TransportService::kRd}));
  EXPECT_FALSE(qp_type_of({.transport_service_type = TransportService::kExtended}));
}

TEST(QpRules, WriteARocePathAsLinuxDoes) {
  const auto [req, rep, active, passive] = handshake_in(test::linux_traces() / "rping.pcap");
  // Linux derives the flow label from the two ports.
  const auto header = decode_at<IpCmHeader>(req.private_data);
  const Path path{
      .local_gid = Gid::from_ipv4(0xc000'0201),
      .remote_gid = Gid::from_ipv4(0xc000'0202),
      .flow_label = (31U * header.source_port + service_port(req.service_id)) & 0xfffffU,
      .hop_limit = 64,
      .packet_lifetime = 18};
  Octets<ReqPath::kSize> ours{};
  Octets<ReqPath::kSize> theirs{};
  ASSERT_TRUE(encode(to_wire<ReqPath>(path, rep.target_ack_delay), ours));
  ASSERT_TRUE(encode(req.primary, theirs));
  EXPECT_EQ(ours, theirs);
  EXPECT_EQ(passive.path.remote_gid, path.local_gid);
  EXPECT_EQ(passive.path.remote_lid, Lid{});
  EXPECT_EQ(passive.path.hop_limit, 255);
}

}  // namespace
}  // namespace fpgacm::mad
