#include "host/bench.hpp"

namespace fpgacm {
namespace {

using Connect = Bench;

TEST_F(Connect, ByGuidGivesEachSideThePsnThatTheOtherReceivesFrom) {
  options.qp.qpn = Qpn{0x42};
  options.qp.psn = Psn{0x123456};
  Connection link = must(connect());
  const ConnectionInfo& info = link.info();
  EXPECT_EQ(info.remote_ca_guid, kBoard);
  EXPECT_EQ(info.qp.rq_psn, Psn{0x123456});
  EXPECT_EQ(info.remote_qp->sq_psn, Psn{0x123456});
  EXPECT_EQ(info.remote_qp->dest_qp_num, Qpn{0x42});
  EXPECT_FALSE(pc.poll());
  must(link.disconnect());
  EXPECT_EQ(pc.poll()->kind, Event::Kind::kDisconnected);
}

TEST_F(Connect, NamesEachFailure) {
  EXPECT_EQ(connect(Guid{0x99}).error().code, ErrorCode::kUnknownPeer);
  EXPECT_EQ(connect(kBoard, ServiceId{7}).error().rejection->reason,
            RejectReason::kInvalidServiceId);
  EXPECT_THAT(connect(Gid::from_ipv4(0xc0000201)).error().cause, HasSubstr("is InfiniBand"));
  options.path.pkey = PKey{0x8123};
  EXPECT_THAT(connect().error().cause, HasSubstr("not a member of partition 0x8123"));
  options.path.pkey.reset();
  wire.set_sa_state(fabric::SaState::kSilent);
  EXPECT_EQ(connect(Guid{0x99}).error().code, ErrorCode::kNoSubnetManager);
  EXPECT_FALSE(pc.poll());
}

TEST_F(Connect, RefusesPrivateDataThatWouldBeCut) {
  options.private_data.resize(93);
  EXPECT_THAT(connect().error().cause, HasSubstr("93 bytes, but the request holds 92"));
  options.private_data.resize(57);
  EXPECT_THAT(connect(kBoard, kDefaultIpService).error().cause, HasSubstr("holds 56"));
}

TEST_F(Connect, ASilentPeerTakesExactlyTheTimeout) {
  const auto silent = must(wire.add_port({.port_guid = Guid{0x77}}));
  for (const Milliseconds timeout : {50ms, 5'000ms, 600'000ms}) {
    options.timeout = timeout;
    const Time start = wire.now();
    EXPECT_THAT(connect(Guid{0x77}).error().cause, HasSubstr("did not answer the REQ"));
    EXPECT_EQ(wire.now() - start, timeout);
  }
}

TEST_F(Connect, ALongTimeoutWaitsOutTheSaAndThePeerWithoutSlowingRecovery) {
  wire.set_hook([&](fabric::Transit& frame) {
    const bool to_sa = frame.packet.path.remote_lid == fabric::kSmLid;
    if (frame.packet.path.local_lid == fabric::kSmLid) return;
    if (wire.now() < (to_sa ? 60s : 120s)) frame.delays.clear();
  });
  options.timeout = kForever;
  const Connection link = must(connect());
  EXPECT_LT(wire.now(), 122s);
  wire.set_hook({});
}

TEST_F(Connect, NeedsNoSaWithAStaticPath) {
  options.path.dlid = must(pc.resolve(kBoard)).remote_lid;
  wire.set_sa_state(fabric::SaState::kAbsent);
  wire.run_for(2min);
  EXPECT_EQ(must(connect()).state(), Connection::State::kEstablished);
}

TEST_F(Connect, TakesAServiceLevelOnlyWithAStaticPath) {
  options.path.sl = 3;
  EXPECT_THAT(connect().error().cause, HasSubstr("needs a static path"));
  options.path.dlid = must(pc.resolve(kBoard)).remote_lid;
  EXPECT_EQ(must(connect()).info().qp.path.sl, 3);
}

TEST_F(Connect, ForgetsAPathThatFailed) {
  must(must(connect()).disconnect());
  must(wire.set_lid(kBoard, Lid{77}));
  EXPECT_EQ(connect().error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(must(connect()).info().qp.path.remote_lid, Lid{77});
}

TEST_F(Connect, SettlesOnTheDevicesMtu) {
  must(embedded.add_device(kBoard, {.mtu = Mtu::k512}));
  EXPECT_EQ(must(connect()).info().qp.path.mtu, Mtu::k512);
}

TEST_F(Connect, SucceedsAfterTheDeviceReboots) {
  const Connection old = must(connect());
  must(embedded.add_device(kBoard));
  const Connection fresh = must(connect());
  EXPECT_EQ(fresh.info().qp.dest_qp_num, old.info().qp.dest_qp_num);
  EXPECT_THAT(pc.poll()->error->next_step, HasSubstr("rebooted"));
  EXPECT_EQ(old.state(), Connection::State::kClosed);
}

TEST_F(Connect, SucceedsAfterTheHostRebootsWithTheSameQpnOrAnother) {
  must(embedded.add_device(kBoard, {.slots = 1}));
  for (const std::uint32_t qpn : {0x10, 0x10, 0x11}) {
    {
      Host host = must(embedded.add_host(kOtherPc));
      options.qp.qpn = Qpn{qpn};
      const Connection link = must(host.connect(kBoard, kDefaultService, options));
      wire.run_for(1ms);
      EXPECT_EQ(connect().error().rejection.has_value(), true) << "a live peer keeps its slot";
      wire.set_hook([](fabric::Transit& frame) { frame.delays.clear(); });  // It dies in silence.
    }
    wire.set_hook({});
  }
}

TEST_F(Connect, ManyAtOnceCostOnePathQuery) {
  must(embedded.add_device(kBoard, {.slots = 300}));
  std::vector<Connection> links;
  links.reserve(300);
  for (int i = 0; i < 300; ++i) {
    links.push_back(must(pc.start_connect(kBoard, kDefaultService, options)));
  }
  for (int i = 0; i < 300; ++i) ASSERT_EQ(pc.wait(1s).value().kind, Event::Kind::kEstablished);
  EXPECT_EQ(count(pc, "sa.requests"), 1U);
}

TEST_F(Connect, CanBeCancelledAtEachStep) {
  for (int step = 0; step < 4; ++step) {
    Host host = must(embedded.add_host(Guid{0x100U + step}));
    Connection link = must(host.start_connect(kBoard, kDefaultService, options));
    wire.run_for(step * 1us);
    link.start_disconnect();
    EXPECT_EQ(host.wait(1s).value().error.value().code, ErrorCode::kCancelled) << step;
    EXPECT_FALSE(host.wait(1min));
  }
}

class Listen : public Bench {
 protected:
  Listen() {
    must(server.listen(kDefaultService));
    must(server.listen(kDefaultIpService));
  }
  Connection knock(ServiceId service = kDefaultService) {
    return must(pc.start_connect(kOtherPc, service, options));
  }

  Host server = must(embedded.add_host(kOtherPc));
};

TEST_F(Listen, CarriesPrivateDataBothWaysAndHidesTheIpCmHeader) {
  options.private_data = {1, 2, 3};
  const Connection client = knock(kDefaultIpService);
  const Connection served = must(server.accept({kAcceptNoQp.qp, {4, 5}}));
  EXPECT_EQ(served.info().private_data.size(), 56U);
  EXPECT_EQ(served.info().private_data[2], 3);
  EXPECT_EQ(client.info().private_data[1], 5);
  EXPECT_EQ(served.info().qp.sq_psn, client.info().qp.rq_psn);
}

TEST_F(Listen, RejectsWithPrivateData) {
  const Connection client = knock();
  must(server.reject(server.wait(1s).value().connection, std::vector<std::uint8_t>{'n', 'o'}));
  EXPECT_THAT(pc.wait(1s).value().error->cause,
              HasSubstr("REJ 28, its application refused; private data 6e6f"));
  EXPECT_FALSE(server.wait(1s));
}

TEST_F(Listen, ASlowAcceptOutlastsTheRetriesThroughAnMra) {
  options.response_timeout = 10ms;
  options.timeout = 60s;
  const Connection client = knock();
  wire.run_for(30s);
  const Connection served = must(server.accept(kAcceptNoQp));
  EXPECT_EQ(client.state(), Connection::State::kEstablished);
}

TEST_F(Listen, ARequestThatWasWithdrawnIsAnErrorOrNeverSeen) {
  Connection client = knock();
  const ConnectionId request = server.wait(1s).value().connection;
  client = knock();
  wire.run_for(1ms);
  client.start_disconnect();
  wire.run_for(1ms);
  EXPECT_EQ(server.start_accept(request, kAcceptNoQp).error().code, ErrorCode::kDisconnected);
  EXPECT_EQ(server.poll().value().kind, Event::Kind::kFailed);
  EXPECT_EQ(server.accept(kAcceptNoQp, 1s).error().code, ErrorCode::kTimedOut);
}

TEST_F(Listen, DestroyingAConnectionDisconnectsItEvenAfterItsHost) {
  std::optional<Connection> client = knock();
  const Connection served = must(server.accept(kAcceptNoQp));
  pc = must(embedded.add_host(Guid{0x55}));
  client.reset();
  const Event event = server.wait(1s).value();
  EXPECT_EQ(event.kind, Event::Kind::kDisconnected);
  EXPECT_FALSE(event.error);
}

class Alternate : public Bench {
 protected:
  Alternate() { must(server.listen(kDefaultService)); }

  Host server = must(embedded.add_host(kOtherPc));
  std::unique_ptr<port::Transport> second_port =
      must(wire.add_port({.port_guid = Guid{0x21}, .mtu = Mtu::k2048}));
  Path other = must(pc.resolve(Guid{0x21}));
};

TEST_F(Alternate, IsDeclinedByTheDeviceInTheRepAndWithApr2) {
  options.alternate_path = other;
  Connection link = must(connect());
  EXPECT_FALSE(link.info().qp.alt_path);
  EXPECT_THAT(link.set_alternate_path(other).error().cause, HasSubstr("APR status 2"));
  EXPECT_EQ(link.state(), Connection::State::kEstablished);
}

TEST_F(Alternate, ReachesAListenerInTheReqAndByLap) {
  options.alternate_path = other;
  Connection link = must(pc.start_connect(kOtherPc, kDefaultService, options));
  const Connection served = must(server.accept(kAcceptNoQp));
  EXPECT_EQ(link.info().qp.path.mtu, Mtu::k2048);
  EXPECT_EQ(link.info().qp.alt_path.value().remote_lid, other.remote_lid);
  EXPECT_EQ(served.info().qp.alt_path.value().local_lid, other.remote_lid);
  EXPECT_EQ(served.info().qp.alt_timeout, link.info().qp.alt_timeout);
  other.sl = 3;
  must(link.set_alternate_path(other));
  EXPECT_EQ(served.info().qp.alt_path.value().sl, 3);
  EXPECT_THAT(link.set_alternate_path(link.info().qp.path).error().cause,
              HasSubstr("APR status 5"));
  EXPECT_EQ(link.info().qp.alt_path.value().sl, 3);
}

TEST_F(Alternate, IsAnErrorWithAQueuePairThatCannotMigrate) {
  options = {.alternate_path = other};
  EXPECT_EQ(connect().error().code, ErrorCode::kUnsupported);
}

TEST(ParsePeer, TellsGuidsFromAddresses) {
  EXPECT_EQ(*parse_peer("00:02:c9:03:00:a1:b2:c3"), Peer{kBoard});
  EXPECT_EQ(*parse_peer("fe80::2:c903:a1:b2c3"), Peer{Gid::link_local(kBoard)});
  EXPECT_EQ(*parse_peer("fe80:0000:0000:0000:0002:c903:00a1:b2c3"), Peer{Gid::link_local(kBoard)});
  for (const char* text : {"::", "0.0.0.0", "0", "board", "00:00:00:00:00:00:00:00"}) {
    EXPECT_FALSE(parse_peer(text)) << text;
  }
}

}  // namespace
}  // namespace fpgacm
