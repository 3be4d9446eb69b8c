// One InfiniBand or RoCE packet of a trace, whatever file it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
  /// False if a header or a checksum makes every receiver drop it in silence.
  bool is_sound = true;

  /// A whole CM or SA MAD, whatever its Q_Key. It is `packet.payload`.
  [[nodiscard]] bool is_mad() const;
  /// Of a message that `is_mad`; as its receiver sees it.
  [[nodiscard]] mad::Datagram datagram() const;
};

std::string_view name_of(Icrc icrc);
std::string_view name_of(mad::Link link);

/// "lid:4" on InfiniBand, the GID or IP address on RoCE, "unknown" for a MAD with no headers.
std::string source_of(const Message& message);
std::string destination_of(const Message& message);

}  // namespace fpgacm::trace
