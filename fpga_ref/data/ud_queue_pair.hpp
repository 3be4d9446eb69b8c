// An unreliable-datagram queue pair. It has no buffers, and knows nothing of its peers.
#pragma once

#include <cstdint>
#include <optional>

#include "mad/packet.hpp"

namespace fpgacm::ref {

/// A datagram and its far end: the sender of one received, or the receiver of one to send.
struct UdMessage {
  Path path;
  Qpn qpn;
  QKey qkey;
  Bytes payload;  ///< Borrowed.
  std::optional<std::uint32_t> immediate;
};

struct UdCounters {
  std::uint32_t received = 0;
  std::uint32_t sent = 0;
  std::uint32_t dropped_malformed = 0;  ///< Not a SEND, or from a QP that cannot be answered.
  std::uint32_t dropped_wrong_qpn = 0;
  std::uint32_t dropped_wrong_qkey = 0;
  std::uint32_t dropped_too_long = 0;
};

class UdQueuePair {
 public:
  UdQueuePair(Qpn qpn, QKey qkey, Mtu mtu) : qpn_(qpn), qkey_(qkey), mtu_(mtu) {}

  /// Whether a packet is for a queue pair of this kind, rather than a connection's or QP 1.
  static bool takes(const mad::Packet& packet);

  /// Empty if the packet is dropped. Giving the result to `send` echoes it.
  std::optional<UdMessage> receive(const mad::Packet& packet);
  /// Empty if the payload is above the MTU.
  std::optional<mad::Packet> send(const UdMessage& message);

  [[nodiscard]] Qpn qpn() const { return qpn_; }
  [[nodiscard]] const UdCounters& counters() const { return counters_; }

 private:
  Qpn qpn_;
  QKey qkey_;
  Mtu mtu_;
  UdCounters counters_;
};

}  // namespace fpgacm::ref
