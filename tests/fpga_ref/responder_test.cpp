#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "mad/timing.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm::ref {
namespace {

using mad::Drep;
using mad::Dreq;
using mad::Mra;
using mad::Rej;
using mad::Rep;
using mad::Req;
using mad::Rtu;

Rej cancellation_of(const Req& req) {
  Rej rej{.local_comm_id = req.local_comm_id,
          .message_rejected = mad::Rejected::kOther,
          .reason = RejectReason::kTimeout};
  mad::set_ari(rej, req.local_ca_guid);
  return rej;
}

TEST(Responder, ConnectsAndDisconnects) {
  Bench bench;
  const Rep rep = bench.open(req_from(1));
  EXPECT_EQ(mad::header_of(bench.sent.mad).tid, kTid);
  EXPECT_EQ(rep.local_ca_guid, kDeviceGuid);
  EXPECT_EQ(bench.event.service, kDefaultService);
  EXPECT_EQ(bench.event.qp.qp_num, Qpn{0x100});
  EXPECT_EQ(bench.event.qp.rq_psn, rep.starting_psn);
  EXPECT_EQ(bench.event.qp.sq_psn, Psn{0xabcdef});

  auto rtu = answer<Rtu>(rep);
  rtu.private_data[0] = 7;
  EXPECT_EQ(bench.in(rtu), "established");
  EXPECT_TRUE(std::ranges::equal(bench.event.private_data, rtu.private_data));
  EXPECT_EQ(bench.responder.ticks_until_due(), kNeverDue);
  EXPECT_EQ(bench.in(rtu), "");
  EXPECT_EQ(bench.in(req_from(1)), "");

  EXPECT_EQ(bench.in(answer<Dreq>(rep)), "closed: peer disconnected, DREP");
  EXPECT_EQ(bench.in(answer<Dreq>(rep)), "DREP");
  EXPECT_EQ(bench.last<Drep>().local_comm_id, rep.local_comm_id);
  EXPECT_EQ(bench.last<Drep>().remote_comm_id, rep.remote_comm_id);
  EXPECT_TRUE(bench.responder.idle());
}

TEST(Responder, RepliesToTheSenderButSendsDataByTheRequestedPath) {
  Bench bench;
  Req req = req_from(1);
  req.primary.local_lid = Lid{9};
  req.primary.sl = 5;
  bench.open(req);
  EXPECT_EQ(bench.sent.path.remote_lid, kArrival.remote_lid);
  EXPECT_EQ(bench.sent.path.sl, kArrival.sl);
  EXPECT_EQ(bench.event.qp.path.remote_lid, Lid{9});
  EXPECT_EQ(bench.event.qp.path.sl, 5);
}

TEST(Responder, RejectsWhatItCannotServe) {
  Bench bench{1, {.mtu = Mtu::k1024, .qp_types = mask_of(QpType::kRc)}};
  const auto answer_when = [&](auto change) {
    Req req = req_from(1);
    change(req);
    return bench.in(req);
  };
  using mad::TransportService;
  EXPECT_EQ(answer_when([](Req& r) { r.service_id = ServiceId{1}; }), "REJ 8");
  EXPECT_EQ(bench.last<Rej>().remote_comm_id, req_from(1).local_comm_id);
  EXPECT_EQ(answer_when([](Req& r) { r.transport_service_type = TransportService::kUc; }), "REJ 9");
  EXPECT_EQ(answer_when([](Req& r) { r.transport_service_type = TransportService::kRd; }), "REJ 9");
  EXPECT_EQ(answer_when([](Req& r) { r.local_qpn = Qpn{1}; }), "REJ 5");
  EXPECT_EQ(answer_when([](Req& r) { r.path_mtu = Mtu{}; }), "REJ 26");
  EXPECT_EQ(answer_when([](Req& r) { r.path_mtu = Mtu::k2048; }), "REJ 26");
  EXPECT_EQ(mad::ari_mtu(bench.last<Rej>()), Mtu::k1024);
  EXPECT_EQ(answer_when([](Req& r) { r.local_comm_id = {}; }), "");
  bench.responder.stop_listening();
  EXPECT_EQ(bench.in(req_from(1)), "REJ 8");
  EXPECT_TRUE(bench.responder.idle());
}

TEST(Responder, ALateCopyOfARejectedReqSparesTheConnectionThatFollowedIt) {
  Bench bench{1, {.mtu = Mtu::k1024}};
  Req too_large = req_from(1);
  --too_large.local_comm_id.value;
  too_large.path_mtu = Mtu::k4096;
  EXPECT_EQ(bench.in(too_large), "REJ 26");
  bench.connect(req_from(1));
  EXPECT_EQ(bench.in(too_large), "REJ 26");
}

TEST(Responder, SendsDataWithItsOwnMembershipAndNotThePeers) {
  Bench bench;
  Req req = req_from(1);
  req.pkey = PKey{0x7fff};
  bench.open(req);
  EXPECT_EQ(bench.event.qp.path.pkey, kDefaultPKey);
}

TEST(Responder, OwnerSetsPrivateDataOrRefuses) {
  const std::vector<std::uint8_t> data(kMaxRepData + 1, 0x5a);
  Bench bench{2};
  bench.on_event = [&](const Event& event) {
    EXPECT_FALSE(bench.responder.set_private_data(event.slot, data));
    EXPECT_TRUE(bench.responder.set_private_data(event.slot, Bytes{data}.first(kMaxRepData)));
  };
  EXPECT_EQ(bench.open(req_from(1)).private_data.back(), 0x5a);
  EXPECT_FALSE(bench.responder.refuse(0));

  bench.on_event = [&](const Event& event) {
    EXPECT_FALSE(bench.responder.refuse(event.slot, RejectReason::kConsumer, data));
    EXPECT_EQ(bench.responder.refuse(event.slot, RejectReason::kConsumer, Bytes{data}.first(1)),
              event.kind == EventKind::kOpened);
  };
  EXPECT_EQ(bench.in(req_from(2)), "opened, closed: refused, REJ 28");
  EXPECT_EQ(bench.last<Rej>().message_rejected, mad::Rejected::kReq);
  EXPECT_EQ(bench.last<Rej>().private_data, (mad::Octets<148>{0x5a}));
}

TEST(Responder, HoldsBackUntilItIsDrained) {
  Bench bench{2};
  bench.responder.handle(datagram_with(req_from(1)));
  EXPECT_FALSE(bench.responder.poll_transmit());
  EXPECT_EQ(bench.in(req_from(2)), "opened, REP");
  EXPECT_EQ(bench.event.peer_ca_guid, req_from(1).local_ca_guid);
  EXPECT_EQ(bench.counters().dropped_busy, 1U);
}

TEST(Responder, ResendsTheSameRepThenGivesUp) {
  Bench bench;
  bench.open(req_from(1));
  const mad::Mad first = bench.sent.mad;
  EXPECT_EQ(bench.wait(kResponseWait - 1), "");
  EXPECT_EQ(bench.in(req_from(1)), "REP");
  EXPECT_EQ(bench.wait(1), "REP");
  EXPECT_EQ(bench.wait(kNeverDue), "REP");
  EXPECT_EQ(bench.sent.mad, first);
  EXPECT_EQ(bench.wait(kResponseWait), "closed: no RTU, REJ 4");
  EXPECT_EQ(mad::ari_guid(bench.last<Rej>()), kDeviceGuid);
  EXPECT_TRUE(bench.responder.idle());
}

TEST(Responder, DataStandsForTheRtu) {
  Bench bench;
  const Rep rep = bench.open(req_from(1));
  bench.responder.data_arrived(0);
  EXPECT_EQ(bench.out(), "established");
  EXPECT_TRUE(bench.event.private_data.empty());
  EXPECT_EQ(bench.in(answer<Rtu>(rep)), "");
}

TEST(Responder, HonoursOnlyTheFirstMra) {
  Bench bench;
  const Rep rep = bench.open(req_from(1));
  auto mra = answer<Mra>(rep);
  mra.service_timeout = 18;
  EXPECT_EQ(bench.in(mra), "");
  EXPECT_EQ(bench.wait(1075), "");
  EXPECT_EQ(bench.in(mra), "");
  EXPECT_EQ(bench.wait(1), "REP");
  EXPECT_EQ(bench.in(answer<Rtu>(rep)), "established");
}

TEST(Responder, APeerCannotHoldAHalfOpenSlotForLong) {
  for (const auto& [with_mra, limit] : {std::pair{false, 35'000U}, std::pair{true, 155'000U}}) {
    Bench bench;
    Req req = req_from(1);
    req.local_cm_response_timeout = req.primary.local_ack_timeout = 31;
    req.max_cm_retries = 15;
    auto mra = answer<Mra>(bench.open(req));
    mra.service_timeout = 31;
    if (with_mra) bench.in(mra);
    std::uint64_t held = 0;
    for (int step = 0; step < 20 && !bench.responder.idle(); ++step) {
      held += bench.responder.ticks_until_due();
      bench.wait(bench.responder.ticks_until_due());
    }
    EXPECT_EQ(bench.event.cause, Cause::kNoRtu);
    EXPECT_LT(held, limit);
  }
}

TEST(Responder, HonoursARejByIdsOrByCaGuid) {
  Bench bench;
  auto rej = answer<Rej>(bench.open(req_from(1)));
  rej.reason = RejectReason::kConsumer;
  EXPECT_EQ(bench.in(rej), "closed: peer rejected");
  EXPECT_EQ(bench.event.reason, RejectReason::kConsumer);

  bench.open(req_from(2));
  Req stranger = req_from(2);
  stranger.local_ca_guid = Guid{1};
  EXPECT_EQ(bench.in(cancellation_of(stranger)), "");
  EXPECT_EQ(bench.in(cancellation_of(req_from(2))), "closed: peer rejected");
}

TEST(Responder, DropsADreqForAnotherQp) {
  Bench bench;
  auto dreq = answer<Dreq>(bench.connect(req_from(1)));
  ++dreq.remote_qpn.value;
  EXPECT_EQ(bench.in(dreq), "");
  EXPECT_EQ(bench.counters().dropped_wrong_qpn, 1U);
}

TEST(Responder, DisconnectsWhateverThePeerDoes) {
  Bench bench;
  const auto disconnect = [&] { return bench.responder.disconnect(0) ? bench.out() : "false"; };
  Rep rep = bench.connect(req_from(1));
  EXPECT_EQ(disconnect(), "DREQ");
  EXPECT_EQ(bench.last<Dreq>().remote_qpn, req_from(1).local_qpn);
  EXPECT_EQ(disconnect(), "false");
  EXPECT_EQ(bench.in(answer<Drep>(rep)), "closed: disconnected");

  rep = bench.connect(req_from(2));
  EXPECT_EQ(disconnect(), "DREQ");
  EXPECT_EQ(bench.in(answer<Dreq>(rep)), "closed: disconnected, DREP");

  bench.connect(req_from(3));
  EXPECT_EQ(disconnect(), "DREQ");
  EXPECT_EQ(bench.wait(kResponseWait), "DREQ");
  EXPECT_EQ(bench.wait(kResponseWait), "DREQ");
  EXPECT_EQ(bench.wait(kResponseWait), "closed: no DREP");

  bench.open(req_from(4));
  EXPECT_EQ(disconnect(), "closed: disconnected, REJ 28");
}

TEST(Responder, DeclinesAlternatePaths) {
  Bench bench;
  Req req = req_from(1);
  req.alternate.local_lid = Lid{4};
  const Rep rep = bench.connect(req);
  EXPECT_EQ(rep.failover, mad::Failover::kUnsupported);
  EXPECT_FALSE(bench.event.qp.alt_path);
  EXPECT_EQ(bench.in(answer<mad::Lap>(rep)), "APR");
  EXPECT_EQ(bench.last<mad::Apr>().status, mad::AprStatus::kUnsupported);
}

TEST(Reboot, AReusedQpnOrIdIsStaleAndTheRetrySucceeds) {
  std::array reqs{req_from(1), req_from(1), req_from(1)};
  ++reqs[0].local_comm_id.value;
  ++reqs[1].starting_psn.value;
  ++reqs[2].local_qpn.value;
  for (const Req& req : reqs) {
    Bench bench;
    const Rep old = bench.connect(req_from(1));
    EXPECT_EQ(bench.in(req), "closed: peer restarted, REJ 10, DREQ");
    EXPECT_EQ(bench.last<Dreq>().local_comm_id, old.local_comm_id);
    EXPECT_TRUE(bench.responder.idle());
    EXPECT_NE(bench.connect(req).local_comm_id, old.local_comm_id);
  }
}

TEST(Reboot, OfTheDeviceChangesItsIdsAndEndsOldConnections) {
  const Rep before = Bench{1, {.seed = 1}}.connect(req_from(1));
  Bench bench{1, {.seed = 2}};
  const Rep now = bench.connect(req_from(1));
  EXPECT_NE(now.starting_psn, before.starting_psn);
  EXPECT_EQ(bench.in(answer<Dreq>(before)), "DREP");
}

TEST(Full, OnlyTheSilentPeerLosesItsSlot) {
  Bench bench{3};
  const Rep alive = bench.connect(req_from(1));
  bench.connect(req_from(2));
  bench.connect(req_from(3));
  EXPECT_EQ(bench.in(req_from(4)), "REP, REP, REP");
  EXPECT_EQ(bench.in(answer<Rtu>(alive)), "");
  bench.responder.data_arrived(2);
  EXPECT_EQ(bench.in(req_from(4)), "");
  EXPECT_EQ(bench.in(req_from(5)), "REJ 1");
  for (int retry = 0; retry < 3; ++retry) EXPECT_EQ(bench.wait(kProbeWait), "REP");
  EXPECT_EQ(bench.wait(kProbeWait), "closed: peer silent, DREQ, opened, REP");
  EXPECT_EQ(bench.event.slot, 1U);
  EXPECT_EQ(bench.last<Rep>().remote_comm_id, req_from(4).local_comm_id);
}

TEST(Full, SaysSoOnceEveryPeerHasAnswered) {
  Bench bench;
  const Rep alive = bench.connect(req_from(1));
  EXPECT_EQ(bench.in(req_from(2)), "REP");
  EXPECT_EQ(bench.in(answer<Rtu>(alive)), "REJ 1");
  EXPECT_EQ(bench.last<Rej>().remote_comm_id, req_from(2).local_comm_id);
  EXPECT_EQ(bench.responder.ticks_until_due(), kNeverDue);
}

TEST(Full, APeerThatDiedAheadOfItsRtuIsProbedToo) {
  Bench bench;
  Req patient = req_from(1);
  patient.local_cm_response_timeout = 20;
  bench.open(patient);
  EXPECT_EQ(bench.in(req_from(2)), "REP");
  for (int retry = 0; retry < 3; ++retry) EXPECT_EQ(bench.wait(kProbeWait), "REP");
  EXPECT_EQ(bench.wait(kProbeWait), "closed: no RTU, REJ 4, opened, REP");
}

TEST(Full, IsNotSaidWhileASlotIsFreeBeyondThatOfTheWaitingPeer) {
  Bench bench{2};
  const std::array reps{bench.connect(req_from(1)), bench.connect(req_from(2))};
  EXPECT_EQ(bench.in(req_from(3)), "REP, REP");
  for (const Rep& rep : reps) {  // In one burst, with no tick between.
    bench.responder.handle(datagram_with(answer<Dreq>(rep)));
    while (bench.responder.poll_event() || bench.responder.poll_transmit()) {
    }
  }
  EXPECT_EQ(bench.in(req_from(4)), "opened, REP, opened, REP");
}

TEST(Full, TheWaitingPeerCanWithdraw) {
  Bench bench;
  const Rep first = bench.connect(req_from(1));
  EXPECT_EQ(bench.in(req_from(2)), "REP");
  EXPECT_EQ(bench.in(cancellation_of(req_from(2))), "");
  EXPECT_EQ(bench.in(answer<Dreq>(first)), "closed: peer disconnected, DREP");
  EXPECT_TRUE(bench.responder.idle());
}

TEST(Table, HasOneRowForAStateAndInput) {
  for (const Transition& row : kTransitions) {
    EXPECT_EQ(find_transition(row.state, row.input), &row);
    EXPECT_EQ(row.next == State::kFree, row.event == EventKind::kClosed);
    EXPECT_EQ(row.next == State::kFree, row.cause != Cause::kNone);
  }
}

TEST(Config, TicksAgreeWithWideArithmetic) {
  for (const std::uint32_t tick_ns : {1U, 3U, 1000U, 4096U, 1'000'000U, 1'000'000'000U}) {
    for (unsigned exponent = 0; exponent <= mad::kMaxExponent; ++exponent) {
      const std::int64_t exact = (mad::timeout_of(exponent).count() + tick_ns - 1) / tick_ns;
      EXPECT_EQ(ticks_of(exponent, tick_ns), std::min<std::int64_t>(exact, kLongestWait));
    }
  }
}

TEST(Config, FaultsAreNamed) {
  const std::span services{&kDefaultService, 1};
  EXPECT_STREQ(find_fault({.services = services}, 0), "slots: 1 to 4096");
  EXPECT_STREQ(find_fault({}, 1), "services: 1 to 255");
  EXPECT_STREQ(find_fault({.services = services, .first_qpn = Qpn{0xfffffe}}, 2),
               "QPNs: 2 to 0xfffffe");
  EXPECT_STREQ(find_fault({.services = services, .tick_ns = 0}, 1), "tick: 1 ns to 1 s");
}

// Any of a peer's messages about the latest REP, now and then with a byte changed.
mad::Datagram random_message(mad::Random& random, const Rep& rep) {
  const std::array choices{datagram_with(req_from(random.next() % 6)),
                           datagram_with(answer<Rtu>(rep)),
                           datagram_with(answer<Mra>(rep)),
                           datagram_with(answer<Rej>(rep)),
                           datagram_with(answer<Dreq>(rep)),
                           datagram_with(answer<Drep>(rep)),
                           datagram_with(answer<mad::Lap>(rep))};
  mad::Datagram datagram = choices[random.next() % 2 == 0 ? 0 : random.next() % choices.size()];
  const auto noise = static_cast<std::uint8_t>(random.next() % 3 == 0 ? random.next() : 0);
  datagram.mad[random.next() % 80] ^= noise;
  return datagram;
}

TEST(Responder, EventsStayInOrderAndSlotsComeBackUnderRandomInput) {
  Bench bench{3};
  std::array<EventKind, 3> latest{EventKind::kClosed, EventKind::kClosed, EventKind::kClosed};
  bench.on_event = [&](const Event& event) {
    const EventKind before = std::exchange(latest.at(event.slot), event.kind);
    EXPECT_TRUE(event.kind == EventKind::kOpened ? before == EventKind::kClosed
                                                 : before < event.kind);
  };
  mad::Random random{1};
  Rep rep;
  for (int step = 0; step < 5000; ++step) {
    if (bench.in(random_message(random, rep)).ends_with(", REP")) rep = bench.last<Rep>();
    if (random.next() % 16 == 0) bench.responder.disconnect(random.next() % 4);
    bench.wait(random.next() % 40);
  }
  bench.responder.stop_listening();
  for (std::size_t slot = 0; slot < latest.size(); ++slot) bench.responder.disconnect(slot);
  for (int step = 0; step < 10; ++step) bench.wait(kLongestWait);
  EXPECT_TRUE(bench.responder.idle());
  EXPECT_EQ(bench.counters().opened, bench.counters().closed);
  EXPECT_GT(bench.counters().established, 20U);
  EXPECT_GT(bench.counters().probes, 20U);
}

}  // namespace
}  // namespace fpgacm::ref
