// A port that changes what its device hears and says.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "mad/cm_codec.hpp"
#include "mad/packet.hpp"
#include "port/wrapper.hpp"
#include "tools/check/prober.hpp"

namespace fpgacm::check {

/// A packet between the fabric and the device, and what the device has been through.
struct Wire {
  /// If the packet is such a message, calls `change` on it. That may `drop` it.
  template <class Message, class Change>
  void on(Change change) {
    if (!is_mad || mad::cm_attribute(header) != Message::kAttribute) return;
    auto message = mad::decode_cm<Message>(mad);
    const Message before = message;
    change(message);
    mad::Octets<Message::kSize> was, is;
    if (mad::encode(before, std::span{was}) && mad::encode(message, std::span{is}) && was != is) {
      std::copy(is.begin(), is.end(), mad.begin() + mad::Header::kSize);
    }
  }
  /// Of a data packet, to change.
  MutableBytes payload() {
    copy = std::vector<std::uint8_t>(packet.payload.begin(), packet.payload.end());
    packet.payload = copy;
    return copy;
  }
  void drop_if(bool condition) { dropped = dropped || condition; }
  template <class Message>
  void become(const Message& message) {
    static_cast<void>(mad::encode_cm(message, header.tid, mad));
  }
  /// The packet now ends the last connection.
  void become_rej() { become(mad::Rej{req.local_comm_id, rep.local_comm_id}); }
  bool seen_before(std::uint64_t key) { return seen[key]++ > 0; }
  /// How many have passed, either way, since the last new REQ. This one counts.
  template <class Message>
  int count() {
    return passed[Message::kAttribute];
  }

  bool inbound = false;
  bool is_mad = false;
  bool dropped = false;
  mad::Packet packet;
  mad::Header header;
  mad::Mad mad{};
  std::vector<std::uint8_t> copy;

  // The last of each, as the device itself had it.
  mad::Req req;
  std::uint64_t req_tid = 0;
  mad::Rep rep;
  Psn data_psn;
  std::map<std::uint64_t, int> seen;
  std::map<mad::CmAttribute, int> passed;
};

struct FaultyDevice {
  const char* mistake;
  const char* fails;  ///< The scenario that is meant to catch it.
  void (*distort)(Wire&);
  Grade grade = Grade::kFail;
};

class Distorted final : public port::Wrapper {
 public:
  Distorted(std::unique_ptr<Transport> inner, void (*distort)(Wire&))
      : Wrapper(std::move(inner)), distort_(distort) {}

  Result<> send(const mad::Packet& packet) override {
    return pass(packet, false) ? Wrapper::send(wire_.packet) : Result<>{};
  }
  std::optional<mad::Packet> receive() override {
    while (const auto packet = Wrapper::receive()) {
      if (pass(*packet, true)) return wire_.packet;
    }
    return std::nullopt;
  }

 private:
  bool pass(const mad::Packet& packet, bool inbound) {
    const auto datagram = mad::datagram_of(packet);
    wire_.inbound = inbound;
    wire_.dropped = false;
    wire_.packet = packet;
    wire_.is_mad = datagram.has_value();
    if (datagram) {
      wire_.mad = datagram->mad;
      wire_.header = mad::header_of(wire_.mad);
      wire_.packet.payload = wire_.mad;
    }
    wire_.on<mad::Req>([&](const mad::Req& req) {
      if (req.local_comm_id != wire_.req.local_comm_id) wire_.passed.clear();
      std::tie(wire_.req, wire_.req_tid) = std::tie(req, wire_.header.tid);
    });
    if (datagram) ++wire_.passed[mad::cm_attribute(wire_.header)];
    wire_.on<mad::Rep>([&](const mad::Rep& rep) { wire_.rep = rep; });
    distort_(wire_);
    return !wire_.dropped;
  }

  void (*distort_)(Wire&);
  Wire wire_;
};

}  // namespace fpgacm::check
