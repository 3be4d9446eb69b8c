// One engine on a clock that jumps, with the test playing its peer.
#pragma once

#include <gmock/gmock.h>

#include "cm/engine.hpp"
#include "mad/qp_rules.hpp"
#include "support/printers.hpp"

namespace fpgacm::cm {

using namespace std::chrono_literals;
using Kind = Event::Kind;

inline constexpr Guid kOurGuid{0x0002c90300000010};
inline constexpr Guid kPeerGuid{0x0002c90300a1b2c3};
inline constexpr CommId kPeerId{0xbeef};
inline constexpr Qpn kOurQpn{0x11};
inline constexpr Qpn kPeerQpn{0x22};
inline constexpr Psn kOurPsn{0x111111};
inline constexpr Psn kPeerPsn{0x222222};
inline constexpr std::uint64_t kPeerTid = 0x1234'5678'9abc'def0;
inline constexpr Path kPath{.local_gid = Gid::link_local(kOurGuid),
                            .remote_gid = Gid::link_local(kPeerGuid),
                            .local_lid = Lid{1},
                            .remote_lid = Lid{2},
                            .mtu = Mtu::k4096,
                            .packet_lifetime = 18};

class Script : public testing::Test {
 protected:
  Script() { EXPECT_TRUE(engine.listen(kDefaultService)); }
  void TearDown() override { expect_quiet(); }

  template <class Message>
  void in(const Message& message, std::uint64_t tid = kPeerTid) {
    mad::Datagram datagram{kPath};
    ASSERT_TRUE(mad::encode_cm(message, tid, datagram.mad));
    engine.handle_datagram(now, datagram);
  }

  template <class Message>
  Message out() {
    last_sent = engine.poll_transmit().value_or(mad::Datagram{});
    EXPECT_EQ(mad::cm_attribute(last_sent.mad), Message::kAttribute)
        << "expected " << Message::kName;
    return mad::decode_cm<Message>(last_sent.mad);
  }

  Event event(Kind kind, Cause cause = Cause::kNone) {
    const auto polled = engine.poll_event();
    EXPECT_TRUE(polled) << "expected event " << static_cast<int>(kind);
    const Event found = polled.value_or(Event{});
    EXPECT_EQ(found.kind, kind);
    EXPECT_EQ(found.cause, cause);
    return found;
  }

  void expect_quiet() {
    EXPECT_FALSE(engine.poll_transmit());
    EXPECT_FALSE(engine.poll_event());
  }

  /// Jumps to the next deadline, and returns how far that was.
  Duration sleep() {
    const Time before = std::exchange(now, engine.next_deadline());
    engine.handle_timeout(now);
    return now - before;
  }

  static mad::Req peer_req(CommId id = kPeerId, Qpn qpn = kPeerQpn) {
    return {.local_comm_id = id,
            .service_id = kDefaultService,
            .local_ca_guid = kPeerGuid,
            .local_qpn = qpn,
            .starting_psn = kPeerPsn,
            .local_cm_response_timeout = 18,
            .pkey = kDefaultPKey,
            .path_mtu = Mtu::k1024,
            .max_cm_retries = 2,
            .primary = mad::to_wire<mad::ReqPath>(kPath.reversed(), 15)};
  }

  [[nodiscard]] mad::Rep peer_rep(CommId id = kPeerId) const {
    return {.local_comm_id = id,
            .remote_comm_id = our_id,
            .local_qpn = kPeerQpn,
            .starting_psn = kPeerPsn,
            .local_ca_guid = kPeerGuid};
  }

  [[nodiscard]] mad::Rej peer_rej(RejectReason reason) const {
    return {.remote_comm_id = our_id, .reason = reason};
  }

  mad::Req next_req() {
    const auto req = out<mad::Req>();
    our_id = req.local_comm_id;
    return req;
  }

  mad::Req connect() {
    handle = *engine.connect(now, params);
    return next_req();
  }

  void establish_active() {
    connect();
    in(peer_rep());
    event(Kind::kReply);
    EXPECT_TRUE(engine.confirm(handle));
    out<mad::Rtu>();
    event(Kind::kEstablished);
  }

  mad::Rep accept(const mad::Req& req = peer_req()) {
    in(req);
    handle = event(Kind::kRequest).connection;
    EXPECT_TRUE(engine.accept(now, handle, params.qp));
    const auto rep = out<mad::Rep>();
    our_id = rep.local_comm_id;
    return rep;
  }

  void establish_passive() {
    accept();
    in(mad::Rtu{kPeerId, our_id});
    event(Kind::kEstablished);
  }

  FixedStorage<4> storage;
  Engine engine{{.ca_guid = kOurGuid, .seed = 1, .max_mtu = Mtu::k2048}, storage.view()};
  ConnectParams params{
      .path = kPath, .qp = {.qpn = kOurQpn, .psn = kOurPsn}, .timers = {.max_retries = 2}};
  Time now = 1s;
  Handle handle;
  CommId our_id;
  mad::Datagram last_sent;
};

}  // namespace fpgacm::cm
