#include "cm/script.hpp"
#include "mad/ip_cm.hpp"

namespace fpgacm::cm {
namespace {

using Active = Script;
using mad::timeout_of;

TEST_F(Active, ReceivesFromItsOwnPsnAndSendsFromThePeers) {
  params.qp.min_rnr_timer = 12;
  establish_active();
  const QpAttributes qp = *engine.attributes(handle);
  EXPECT_EQ(qp.rq_psn, kOurPsn);
  EXPECT_EQ(qp.sq_psn, kPeerPsn);
  EXPECT_EQ(qp.dest_qp_num, kPeerQpn);
  EXPECT_EQ(qp.min_rnr_timer, 12);
  EXPECT_EQ(engine.remote_attributes(handle)->sq_psn, kOurPsn);
  EXPECT_EQ(engine.next_deadline(), kNever);
}

TEST_F(Active, ResendsTheSameReqThenGivesUpWithRej4) {
  connect();
  const mad::Mad first = last_sent.mad;
  for (int retry = 0; retry < 2; ++retry) {
    EXPECT_EQ(sleep(), timeout_of(20) + 2 * timeout_of(18));
    out<mad::Req>();
    EXPECT_EQ(last_sent.mad, first);
  }
  sleep();
  const auto rej = out<mad::Rej>();
  EXPECT_EQ(rej.reason, RejectReason::kTimeout);
  EXPECT_EQ(mad::ari_guid(rej), kOurGuid);
  event(Kind::kFailed, Cause::kNoAnswer);
  EXPECT_EQ(engine.slots_in_use(), 0U);
}

TEST_F(Active, OnlyTheFirstMraLengthensTheWait) {
  connect();
  in(mad::Mra{kPeerId, our_id, mad::Acknowledged::kReq, 24});
  in(mad::Mra{kPeerId, our_id, mad::Acknowledged::kReq, 30});
  EXPECT_EQ(sleep(), timeout_of(24) + timeout_of(19));
  out<mad::Req>();
}

TEST_F(Active, AnMraNeverShortensTheWait) {
  connect();
  in(mad::Mra{kPeerId, our_id, mad::Acknowledged::kReq, 0});
  EXPECT_EQ(sleep(), timeout_of(20) + 2 * timeout_of(18));
  out<mad::Req>();
}

TEST_F(Active, ThePeerOfALimitedMemberIsAFullOne) {
  params.path.pkey = PKey{0x7fff};
  establish_active();
  EXPECT_EQ(engine.attributes(handle)->path.pkey, PKey{0x7fff});
  EXPECT_EQ(engine.remote_attributes(handle)->path.pkey, kDefaultPKey);
}

TEST_F(Active, TheDeadlineOutranksAnMra) {
  params.timers.deadline = now + 3s;
  connect();
  in(mad::Mra{kPeerId, our_id, mad::Acknowledged::kReq, 31});
  EXPECT_EQ(sleep(), 3s);
  out<mad::Rej>();
  event(Kind::kFailed, Cause::kDeadline);
}

TEST_F(Active, ARepeatedRepDrawsAnMraThenAnRtu) {
  connect();
  in(peer_rep());
  event(Kind::kReply);
  in(peer_rep());
  EXPECT_EQ(out<mad::Mra>().message_acknowledged, mad::Acknowledged::kRep);
  ASSERT_TRUE(engine.confirm(handle));
  out<mad::Rtu>();
  const mad::Mad first = last_sent.mad;
  event(Kind::kEstablished);
  in(peer_rep());
  out<mad::Rtu>();
  EXPECT_EQ(last_sent.mad, first);
}

TEST_F(Active, CancelsAndIgnoresTheLateRep) {
  connect();
  ASSERT_TRUE(engine.close(now, handle));
  EXPECT_EQ(out<mad::Rej>().remote_comm_id, CommId{});
  event(Kind::kFailed, Cause::kLocal);
  in(peer_rep());
  EXPECT_EQ(engine.counters().unmatched, 1U);
  EXPECT_EQ(engine.confirm(handle).error().code, Refusal::Code::kWrongState);
}

TEST_F(Active, RejectsARep) {
  connect();
  in(peer_rep());
  event(Kind::kReply);
  ASSERT_TRUE(engine.reject(handle));
  const auto rej = out<mad::Rej>();
  EXPECT_EQ(rej.message_rejected, mad::Rejected::kRep);
  EXPECT_EQ(rej.remote_comm_id, kPeerId);
  event(Kind::kFailed, Cause::kLocal);
}

TEST_F(Active, LowersTheMtuToWhatThePeerNamesOrElseByOneStep) {
  const CommId first_id = connect().local_comm_id;
  mad::Rej named = peer_rej(RejectReason::kInvalidMtu);
  mad::set_ari(named, Mtu::k1024);
  in(named);
  event(Kind::kRetrying, Cause::kRejected);
  EXPECT_EQ(next_req().path_mtu, Mtu::k1024);
  EXPECT_NE(our_id, first_id);
  in(named);  // A repeat of the first REJ must not lower it again.
  expect_quiet();
  for (const Mtu lower : {Mtu::k512, Mtu::k256}) {
    in(peer_rej(RejectReason::kInvalidMtu));
    event(Kind::kRetrying, Cause::kRejected);
    EXPECT_EQ(next_req().path_mtu, lower);
  }
  in(peer_rej(RejectReason::kInvalidMtu));
  event(Kind::kFailed, Cause::kRejected);
}

TEST_F(Active, RetriesAStaleConnectionABoundedNumberOfTimes) {
  params.timers.max_recoveries = 2;
  connect();
  for (int attempt = 0; attempt < 2; ++attempt) {
    in(peer_rej(RejectReason::kStaleConnection));
    event(Kind::kRetrying, Cause::kRejected);
    expect_quiet();
    sleep();
    next_req();
  }
  in(peer_rej(RejectReason::kStaleConnection));
  const Event failed = event(Kind::kFailed, Cause::kRejected);
  EXPECT_EQ(mad::decode_cm<mad::Rej>(failed.message).reason, RejectReason::kStaleConnection);
}

TEST_F(Active, FollowsAPortAndCmRedirect) {
  connect();
  mad::Rej rej = peer_rej(RejectReason::kPortAndCmRedirect);
  rej.ari_length = 72;
  const Gid other = Gid::link_local(Guid{7});
  ASSERT_TRUE(mad::encode(
      mad::ClassPortInfo{.redirect = {.gid = other, .lid = Lid{9}, .qp = Qpn{5}, .qkey = QKey{6}}},
      std::span{rej.ari}));
  in(rej);
  event(Kind::kRetrying, Cause::kRejected);
  EXPECT_EQ(next_req().primary.remote_gid, other);
  EXPECT_EQ(last_sent.path.remote_lid, Lid{9});
  EXPECT_EQ(last_sent.remote_qp, Qpn{5});
  EXPECT_EQ(last_sent.qkey, QKey{6});
}

TEST_F(Active, AsksForAPathAfterAPortRedirect) {
  connect();
  Path path = kPath;
  path.remote_gid = Gid::link_local(Guid{7});
  path.remote_lid = Lid{9};
  mad::Rej rej = peer_rej(RejectReason::kPortRedirect);
  mad::set_ari(rej, path.remote_gid);
  in(rej);
  EXPECT_EQ(event(Kind::kNeedsPath, Cause::kRejected).redirect, path.remote_gid);
  ASSERT_TRUE(engine.reroute(now, handle, path));
  EXPECT_EQ(next_req().primary.remote_lid, Lid{9});
  in(peer_rej(RejectReason::kPortRedirect));  // To nowhere.
  event(Kind::kFailed, Cause::kRejected);
}

TEST_F(Active, DropsItsOldConnectionToARebootedPeerAndTriesAgain) {
  establish_active();
  const Handle old = handle;
  const CommId old_id = our_id;
  params.qp.qpn = Qpn{0x12};
  connect();
  in(peer_rep(CommId{1}));  // The same QPN as before.
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kStaleConnection);
  EXPECT_EQ(out<mad::Dreq>().local_comm_id, old_id);
  event(Kind::kRetrying, Cause::kStale);
  in(mad::Drep{kPeerId, old_id});
  EXPECT_EQ(event(Kind::kDisconnected, Cause::kStale).connection, old);
  sleep();
  next_req();
  in(peer_rep(CommId{2}));
  EXPECT_EQ(event(Kind::kReply).connection, handle);
}

TEST_F(Active, RefusesWhatDoesNotFit) {
  const std::vector<std::uint8_t> too_long(93);
  ConnectParams bad = params;
  bad.private_data = too_long;
  EXPECT_EQ(engine.connect(now, bad).error().code, Refusal::Code::kTooLong);
  bad = params;
  bad.qp.qpn = Qpn{1U << 24U};
  EXPECT_STREQ(engine.connect(now, bad).error().field, "local_qpn");
  bad = params;
  bad.timers.max_retries = 16;
  EXPECT_STREQ(engine.connect(now, bad).error().field, "max_cm_retries");
  for (int i = 0; i < 4; ++i) connect();
  EXPECT_EQ(engine.connect(now, params).error().code, Refusal::Code::kFull);
}

TEST_F(Active, AnXrcInitiatorKeepsTheRetryCountThatItsReqLeavesOut) {
  params.type = QpType::kXrc;
  params.qp.retry_count = 6;
  EXPECT_EQ(connect().retry_count, 0);
  in(peer_rep());
  event(Kind::kReply);
  EXPECT_EQ(engine.attributes(handle)->retry_cnt, 6);
}

TEST_F(Active, TheAckTimeoutFollowsTheAdaptersDelay) {
  engine.set_ack_delay(22);
  EXPECT_EQ(connect().primary.local_ack_timeout, 22);
}

TEST_F(Active, GoesOnWithoutAnAlternatePathThatDrawsRej18) {
  params.alternate = kPath;
  EXPECT_TRUE(mad::has_alternate_path(connect()));
  in(peer_rej(RejectReason::kInvalidAlternateGid));
  event(Kind::kRetrying, Cause::kRejected);
  EXPECT_FALSE(mad::has_alternate_path(next_req()));
}

class AfIb : public Script, public testing::WithParamInterface<std::array<std::uint8_t, 3>> {
 protected:
  AfIb() {
    EXPECT_TRUE(mad::encode_at(mad::make_ip_cm_header(kPath.local_gid, 1, kPath.remote_gid), data));
    data.insert(data.end(), GetParam().begin(), GetParam().end());
    params.service = kDefaultIpService;
    params.private_data = data;
    params.falls_back_to_af_ib = true;
  }

  std::vector<std::uint8_t> data = std::vector<std::uint8_t>(mad::IpCmHeader::kSize);
};

TEST_P(AfIb, IsTriedOnceAfterTheIpCmHeader) {
  EXPECT_TRUE(std::ranges::equal(Bytes{connect().private_data}.first(data.size()), data));
  in(peer_rej(RejectReason::kConsumer));
  event(Kind::kRetrying, Cause::kRejected);
  const mad::Req second = next_req();
  EXPECT_EQ(second.private_data[0], 0);
  EXPECT_THAT(second.private_data[1] >> 4U, testing::Not(testing::AnyOf(4, 6)));
  const Bytes arrived = mad::consumer_data(params.service, kPath.reversed(), second.private_data);
  EXPECT_TRUE(std::ranges::equal(arrived.first(3), GetParam()));
  in(peer_rej(RejectReason::kConsumer));
  event(Kind::kFailed, Cause::kRejected);
}

TEST_P(AfIb, IsNotTriedAfterARejectionThatSaysWhy) {
  connect();
  mad::Rej rej = peer_rej(RejectReason::kConsumer);
  rej.private_data[0] = 1;
  in(rej);
  event(Kind::kFailed, Cause::kRejected);
}

INSTANTIATE_TEST_SUITE_P(Data, AfIb,
                         testing::Values(AfIb::ParamType{0, 0, 9}, AfIb::ParamType{1, 2, 3},
                                         AfIb::ParamType{0, 0x60, 3}));

}  // namespace
}  // namespace fpgacm::cm
