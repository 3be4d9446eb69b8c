// A responder on a test bench: each step returns what came out, as a line such as "opened, REP".
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "fpga_ref/responder/responder.hpp"
#include "mad/cm_codec.hpp"
#include "support/printers.hpp"

namespace fpgacm::ref {

inline constexpr Guid kDeviceGuid{0xf00d};
inline constexpr Path kArrival{.local_lid = Lid{2}, .remote_lid = Lid{3}};
inline constexpr std::uint64_t kTid = 0x1122'3344'5566'7788;
// In ticks of 1 ms.
inline constexpr Ticks kResponseWait = 68;
inline constexpr Ticks kProbeWait = 269;

/// Asks for three REPs, `kResponseWait` apart.
inline mad::Req req_from(std::uint32_t host) {
  return {.local_comm_id = CommId{0x1000 + host},
          .service_id = kDefaultService,
          .local_ca_guid = Guid{0xca00 + host},
          .local_qpn = Qpn{0x48},
          .starting_psn = Psn{0xabcdef},
          .local_cm_response_timeout = 14,
          .pkey = kDefaultPKey,
          .path_mtu = Mtu::k1024,
          .max_cm_retries = 2,
          .primary = {.local_lid = Lid{3}, .remote_lid = Lid{2}, .local_ack_timeout = 8}};
}

/// A message from the peer that got `rep`.
template <class Message>
Message answer(const mad::Rep& rep) {
  Message message{.local_comm_id = rep.remote_comm_id, .remote_comm_id = rep.local_comm_id};
  if constexpr (requires { message.remote_qpn; }) message.remote_qpn = rep.local_qpn;
  if constexpr (requires { message.message_acknowledged; }) {
    message.message_acknowledged = mad::Acknowledged::kRep;
  }
  return message;
}

template <class Message>
mad::Datagram datagram_with(const Message& message, const Path& path = kArrival) {
  mad::Datagram datagram{.path = path};
  EXPECT_TRUE(mad::encode_cm(message, kTid, datagram.mad));
  return datagram;
}

class Bench {
 public:
  explicit Bench(std::size_t slots = 1, Config config = {}, ServiceId service = kDefaultService)
      : service_(service), slots_(slots), responder(complete(config), slots_) {}

  template <class Message>
  std::string in(const Message& message) {
    return in(datagram_with(message));
  }
  std::string in(const mad::Datagram& datagram) {
    responder.handle(datagram);
    return out();
  }
  std::string wait(Ticks ticks) {
    responder.tick(ticks);
    return out();
  }
  /// Drains the responder until it has nothing more to do at this time.
  std::string out() {
    for (int round = 0; round < 3 && responder.ticks_until_due() == 0; ++round) {
      responder.tick(0);
      while (const auto next = responder.poll_event()) note(*next);
      while (const auto next = responder.poll_transmit()) note(*next);
    }
    EXPECT_NE(responder.ticks_until_due(), 0U);
    return std::exchange(line_, {});
  }

  mad::Rep open(const mad::Req& req) {
    EXPECT_EQ(in(req), "opened, REP");
    return last<mad::Rep>();
  }
  mad::Rep connect(const mad::Req& req) {
    const mad::Rep rep = open(req);
    EXPECT_EQ(in(answer<mad::Rtu>(rep)), "established");
    return rep;
  }

  template <class Message>
  [[nodiscard]] Message last() const {
    EXPECT_EQ(mad::cm_attribute(sent.mad), Message::kAttribute);
    return mad::decode_cm<Message>(sent.mad);
  }
  [[nodiscard]] const Counters& counters() const { return responder.counters(); }

 private:
  Config complete(Config config) {
    config.ca_guid = kDeviceGuid;
    config.services = {&service_, 1};
    EXPECT_STREQ(find_fault(config, slots_.size()), nullptr);
    return config;
  }
  void note(const std::string& words) { line_ += (line_.empty() ? "" : ", ") + words; }
  void note(const Event& next) {
    event = next;
    note(name_of(next.kind) +
         (next.cause == Cause::kNone ? "" : std::string{": "} + name_of(next.cause)));
    if (on_event) on_event(next);
  }
  void note(const mad::Datagram& datagram) {
    sent = datagram;
    switch (mad::cm_attribute(sent.mad)) {
      case mad::CmAttribute::kRep: note("REP"); break;
      case mad::CmAttribute::kDreq: note("DREQ"); break;
      case mad::CmAttribute::kDrep: note("DREP"); break;
      case mad::CmAttribute::kApr: note("APR"); break;
      default: note("REJ " + std::to_string(static_cast<int>(last<mad::Rej>().reason)));
    }
  }

  ServiceId service_;
  std::vector<Slot> slots_;
  std::string line_;

 public:
  Responder responder;
  Event event;         ///< The latest.
  mad::Datagram sent;  ///< The latest.
  std::function<void(const Event&)> on_event;
};

}  // namespace fpgacm::ref
