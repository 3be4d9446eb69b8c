#include "cm/script.hpp"
#include "mad/packet.hpp"

namespace fpgacm::cm {
namespace {

using Passive = Script;
using Teardown = Script;

TEST_F(Passive, EchoesTheTidAndStaysWithinTheReqsReadDepths) {
  mad::Req req = peer_req();
  req.responder_resources = 2;
  req.initiator_depth = 9;
  params.qp.responder_resources = params.qp.initiator_depth = 4;
  const mad::Rep rep = accept(req);
  EXPECT_EQ(mad::header_of(last_sent.mad).tid, kPeerTid);
  EXPECT_EQ(rep.responder_resources, 4);
  EXPECT_EQ(rep.initiator_depth, 2);
  EXPECT_EQ(engine.attributes(handle)->rq_psn, kOurPsn);
  EXPECT_EQ(engine.attributes(handle)->sq_psn, kPeerPsn);
}

TEST_F(Passive, RejectsWhatItCannotServe) {
  const auto answer_to = [&](auto change) {
    mad::Req req = peer_req();
    change(req);
    in(req);
    return out<mad::Rej>();
  };
  EXPECT_EQ(answer_to([](auto& req) { req.service_id = ServiceId{1}; }).reason,
            RejectReason::kInvalidServiceId);
  EXPECT_EQ(
      answer_to([](auto& req) { req.transport_service_type = mad::TransportService::kRd; }).reason,
      RejectReason::kInvalidTransportType);
  EXPECT_EQ(mad::ari_mtu(answer_to([](auto& req) { req.path_mtu = Mtu::k4096; })), Mtu::k2048);
  EXPECT_EQ(answer_to([](auto& req) { req.local_qpn = Qpn{1}; }).reason,
            RejectReason::kUnsupportedRequest);
  engine.stop_listening(kDefaultService);
  EXPECT_EQ(answer_to([](auto&) {}).reason, RejectReason::kInvalidServiceId);
  EXPECT_EQ(engine.slots_in_use(), 0U);
}

TEST_F(Passive, SaysWhenItIsFullAndFreesRequestsThatNobodyAnswers) {
  for (std::uint32_t i = 1; i <= 4; ++i) {
    in(peer_req(CommId{i}, Qpn{i + 1}));
    event(Kind::kRequest);
  }
  in(peer_req());
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kNoResources);
  EXPECT_EQ(sleep(), Config{}.patience);
  for (int i = 0; i < 4; ++i) {
    out<mad::Rej>();
    event(Kind::kFailed, Cause::kDeadline);
  }
  EXPECT_EQ(engine.slots_in_use(), 0U);
}

TEST_F(Passive, ARepeatedReqDrawsAnMraOnlyWhileUndecided) {
  in(peer_req());
  handle = event(Kind::kRequest).connection;
  in(peer_req());
  EXPECT_EQ(out<mad::Mra>().service_timeout, 24);
  ASSERT_TRUE(engine.accept(now, handle, params.qp));
  out<mad::Rep>();
  in(peer_req());
  EXPECT_EQ(engine.counters().duplicates, 2U);
}

TEST_F(Passive, ResendsTheRepOnTheReqsLocalTimeoutThenGivesUp) {
  accept();
  for (int retry = 0; retry < 2; ++retry) {
    EXPECT_EQ(sleep(), mad::timeout_of(18));
    out<mad::Rep>();
  }
  sleep();
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kTimeout);
  event(Kind::kFailed, Cause::kNoAnswer);
  sleep();
  EXPECT_EQ(engine.slots_in_use(), 0U);
}

TEST_F(Passive, APeersTimersCannotHoldASlotForHours) {
  mad::Req req = peer_req();
  req.local_cm_response_timeout = req.primary.local_ack_timeout = 31;
  accept(req);
  EXPECT_EQ(sleep(), Config{}.patience);
  out<mad::Rej>();
  event(Kind::kFailed, Cause::kDeadline);
  EXPECT_EQ(sleep(), Config{}.patience);
  EXPECT_EQ(engine.slots_in_use(), 0U);
}

TEST_F(Passive, DataStandsForTheRtu) {
  accept();
  ASSERT_TRUE(engine.data_arrived(handle));
  event(Kind::kEstablished);
  in(mad::Rtu{kPeerId, our_id});
  EXPECT_EQ(engine.next_deadline(), kNever);
}

TEST_F(Passive, FindsACancelledRequestByItsCaGuid) {
  accept();
  mad::Rej rej{.local_comm_id = kPeerId, .reason = RejectReason::kTimeout};
  mad::set_ari(rej, kPeerGuid);
  in(rej);
  event(Kind::kFailed, Cause::kRejected);
}

TEST_F(Passive, ServesAPeerWhoseIdIsZero) {
  accept(peer_req(CommId{0}));
  in(mad::Rtu{CommId{1}, our_id});
  expect_quiet();
  in(mad::Rtu{CommId{0}, our_id});
  event(Kind::kEstablished);
}

TEST_F(Passive, AStaleReqEndsTheOldConnectionAndTheNextGetsThrough) {
  establish_passive();
  in(peer_req(CommId{1}));
  EXPECT_EQ(out<mad::Dreq>().remote_comm_id, kPeerId);
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kStaleConnection);
  in(peer_req(CommId{2}));
  event(Kind::kRequest);
}

TEST_F(Passive, APeerThatRebootsIntoTheSameIdIsStaleAndNotARepeat) {
  establish_passive();
  mad::Req req = peer_req();
  ++req.starting_psn.value;
  in(req);
  out<mad::Dreq>();
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kStaleConnection);
  accept(req);
}

TEST_F(Passive, TimeWaitDoesNotHoldUpANewReqWithTheSameId) {
  establish_passive();
  in(mad::Dreq{kPeerId, our_id, kOurQpn});
  out<mad::Drep>();
  event(Kind::kDisconnected, Cause::kRemote);
  accept(peer_req(kPeerId, Qpn{0x23}));
}

TEST_F(Passive, ALateCopyOfARejectedReqSparesTheConnectionThatFollowedIt) {
  mad::Req too_large = peer_req(CommId{1});
  too_large.path_mtu = Mtu::k4096;
  establish_passive();
  in(too_large);
  EXPECT_EQ(out<mad::Rej>().reason, RejectReason::kInvalidMtu);
  EXPECT_EQ(engine.state(handle), State::kEstablished);
}

TEST_F(Passive, SendsDataWithItsOwnMembershipAndNotThePeers) {
  mad::Req req = peer_req();
  req.pkey = PKey{0x7fff};
  accept(req);
  EXPECT_EQ(engine.attributes(handle)->path.pkey, kDefaultPKey);
  EXPECT_EQ(engine.remote_attributes(handle)->path.pkey, req.pkey);
}

TEST_F(Passive, DropsAndCountsWhatIsMalformed) {
  mad::Datagram good{kPath};
  ASSERT_TRUE(mad::encode_cm(peer_req(), 0, good.mad));
  for (const int byte : {0, 1, 2, 3, 16}) {  // Versions, class, method and attribute.
    mad::Datagram bad = good;
    bad.mad[byte] ^= 0x40U;
    engine.handle_datagram(now, bad);
  }
  EXPECT_EQ(engine.counters().malformed, 5U);
}

TEST_F(Teardown, AnswersARepeatedDreqDuringAndAfterTimeWait) {
  establish_passive();
  const mad::Dreq dreq{kPeerId, our_id, kOurQpn};
  in(dreq);
  out<mad::Drep>();
  event(Kind::kDisconnected, Cause::kRemote);
  in(dreq);
  out<mad::Drep>();
  in(peer_req());  // Late, and not a new request.
  EXPECT_EQ(sleep(), mad::timeout_of(19));
  EXPECT_EQ(engine.slots_in_use(), 0U);
  in(dreq);
  const auto drep = out<mad::Drep>();
  EXPECT_EQ(drep.local_comm_id, our_id);
  EXPECT_EQ(drep.remote_comm_id, kPeerId);
  EXPECT_EQ(mad::header_of(last_sent.mad).tid, kPeerTid);
}

TEST_F(Teardown, IgnoresADreqForTheWrongQpn) {
  establish_active();
  in(mad::Dreq{kPeerId, our_id, kPeerQpn});
  EXPECT_EQ(engine.state(handle), State::kEstablished);
}

TEST_F(Teardown, CrossedDreqsEachGetADrep) {
  establish_active();
  ASSERT_TRUE(engine.close(now, handle));
  EXPECT_EQ(out<mad::Dreq>().remote_qpn, kPeerQpn);
  in(mad::Dreq{kPeerId, our_id, kOurQpn});
  out<mad::Drep>();
  event(Kind::kDisconnected, Cause::kLocal);
  in(mad::Drep{kPeerId, our_id});
  EXPECT_EQ(engine.state(handle), State::kTimeWait);
}

TEST_F(Teardown, ADreqThatOvertakesTheRtuCountsAsBoth) {
  accept();
  in(mad::Dreq{kPeerId, our_id, kOurQpn});
  out<mad::Drep>();
  event(Kind::kEstablished);
  event(Kind::kDisconnected, Cause::kRemote);
}

TEST_F(Teardown, FitsItsRetriesIntoAShortDeadline) {
  establish_active();
  ASSERT_TRUE(engine.close(now, handle, now + 3s));
  for (int send = 0; send < 3; ++send) {
    out<mad::Dreq>();
    EXPECT_EQ(sleep(), 1s);
  }
  event(Kind::kDisconnected, Cause::kDeadline);
}

TEST_F(Teardown, ClosesWhenNoDrepComes) {
  establish_active();
  ASSERT_TRUE(engine.close(now, handle));
  for (int send = 0; send < 3; ++send) {
    out<mad::Dreq>();
    sleep();
  }
  event(Kind::kDisconnected, Cause::kNoAnswer);
}

TEST_F(Script, TheRepHasTheAdaptersAckDelayAndItsPacketSaysMigrated) {
  engine.set_ack_delay(16);
  EXPECT_EQ(accept().target_ack_delay, 16);
  EXPECT_TRUE(mad::packet_of(last_sent).bth.migration_request);
}

}  // namespace
}  // namespace fpgacm::cm
