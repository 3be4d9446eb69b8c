// One InfiniBand or RoCE packet of a trace, whatever file it came from.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "mad/timing.hpp"

namespace fpgacm::trace {

enum class Icrc : std::uint8_t { kOk, kBad, kUnknown };

/// Its views last until the next message is read.
struct Message {
  std::uint64_t frame = 0;   ///< From 1, as Wireshark counts.
  std::optional<Time> time;  ///< Since the first frame. Hex text has none.
  /// Empty for a MAD with no headers, whose path is then all zeros.
  std::optional<mad::Link> link;
  /// Its path is as the receiver sees it, so the sender is `remote_*`. Where a snap length cut a
  /// data packet, the payload has its true size and ends in zeros.
  mad::Packet packet;
  Icrc icrc = Icrc::kUnknown;
  std::optional<mad::Frame> wire;  ///< The bytes as captured, if the whole frame was.
  Bytes ethernet{};                ///< Its Ethernet header and tags, if they were captured.
  std::uint16_t vlan = 0;
  bool lacks_headers = false;  ///< It is cut behind its BTH, so its RETH and the like are zeros.

  /// A whole CM or SA MAD, whatever its Q_Key. It is `packet.payload`.
  [[nodiscard]] bool is_mad() const;
  /// A whole subnet management packet.
  [[nodiscard]] bool is_smp() const;
  /// Of a message that `is_mad`; as its receiver sees it.
  [[nodiscard]] mad::Datagram datagram() const;
};

/// A LID on InfiniBand, a GID on RoCE, and neither for a MAD with no headers.
struct Address {
  alignas(8) Gid gid;
  Lid lid;

  friend bool operator==(const Address& left, const Address& right) {
    return left.words() == right.words();
  }
  /// Some order, for maps.
  friend std::strong_ordering operator<=>(const Address& left, const Address& right) {
    return left.words() <=> right.words();
  }

  /// To compare by, since each packet is looked up several times.
  [[nodiscard]] std::tuple<std::uint16_t, std::uint64_t, std::uint64_t> words() const {
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(gid.bytes);
    return {lid.value, halves[1], halves[0]};
  }
};

inline Address address_on(const Message& message, Lid lid, const Gid& gid) {
  if (!message.link) return {};
  return message.link == mad::Link::kInfiniBand ? Address{.lid = lid} : Address{.gid = gid};
}
inline Address sender_of(const Message& message) {
  return address_on(message, message.packet.path.remote_lid, message.packet.path.remote_gid);
}
inline Address receiver_of(const Message& message) {
  return address_on(message, message.packet.path.local_lid, message.packet.path.local_gid);
}

std::string_view name_of(Icrc icrc);
std::string_view name_of(mad::Link link);

/// "lid:4" on InfiniBand, the GID or IP address on RoCE, "unknown" for a MAD with no headers.
std::string source_of(const Message& message);
std::string destination_of(const Message& message);

}  // namespace fpgacm::trace
