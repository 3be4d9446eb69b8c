// What the two halves of the data engine share: settings, counters, and the wire's arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/qp_attributes.hpp>
#include <fpgacm/work.hpp>

#include "fpga_ref/config.hpp"
#include "mad/packet.hpp"
#include "mad/partition.hpp"

namespace fpgacm::ref {

inline constexpr std::uint32_t kMaxMessage = std::uint32_t{1} << 31U;
/// The most READs that a queue pair serves at once.
inline constexpr std::uint8_t kMaxReads = 16;

struct DataConfig {
  std::uint32_t tick_ns = 1'000'000;
  /// The packets in flight at first, and the most that one READ request asks for. At least 1.
  std::uint16_t window = 32;
  /// The shortest silence after which the oldest packet is sent again: 4.096 us x 2^n, so 8 ms.
  std::uint8_t early_resend = 11;
  /// If this is above `window`, a long round trip makes the window grow, as far as this.
  std::uint16_t most_window = 0;
  bool takes_any_size = false;  ///< Of a request's packets, for a peer that tells no MTU.
};

/// They wrap.
struct DataCounters {
  std::uint32_t packets_in = 0;
  std::uint32_t packets_out = 0;

  // As requester.
  std::uint32_t retransmitted = 0;
  std::uint32_t timeouts = 0;
  std::uint32_t sequence_naks = 0;
  std::uint32_t rnr_naks = 0;

  // As responder.
  std::uint32_t duplicates = 0;
  std::uint32_t out_of_sequence = 0;
  std::uint32_t no_receive = 0;
  std::uint32_t access_errors = 0;
  std::uint32_t invalid_requests = 0;
  std::uint32_t abandoned = 0;  ///< On UC, packets that were taken, of a message that never ended.

  // Packets that changed nothing.
  std::uint32_t dropped_not_running = 0;
  std::uint32_t dropped_wrong_source = 0;  ///< Another address or partition than the peer's.
  std::uint32_t dropped_wrong_service = 0;
  std::uint32_t dropped_stale = 0;  ///< A response to nothing that is outstanding.
};

/// The state that both halves see.
struct Context {
  QpAttributes qp;
  DataConfig config;
  DataCounters counters;
  bool stopped = false;
  bool is_ready = true;  ///< If not, any SEND or WRITE is treated as one that finds no receive.

  [[nodiscard]] std::uint32_t mtu() const { return mtu_bytes(qp.path.mtu); }
  [[nodiscard]] bool reliable() const { return qp.type != QpType::kUc; }
  [[nodiscard]] mad::Service service() const;
  /// A message of no bytes still takes one.
  [[nodiscard]] std::uint32_t packets_for(std::size_t length) const;
  /// The part of `message` that `count` packets carry, starting with packet `index`.
  [[nodiscard]] MutableBytes slice(MutableBytes message, std::uint32_t index,
                                   std::uint32_t count = 1) const;
  /// Addressed to the peer.
  [[nodiscard]] mad::Packet packet(mad::Operation operation, Psn psn) const;
};

constexpr Psn plus(Psn psn, std::uint32_t count) { return Psn{(psn.value + count) & Psn::kMax}; }
constexpr Psn previous(Psn psn) { return plus(psn, Psn::kMax); }
/// How far ahead `to` is, around the wrap.
constexpr std::uint32_t distance(Psn from, Psn to) { return (to.value - from.value) & Psn::kMax; }
/// Half of all PSNs lie in the past.
constexpr bool is_before(Psn psn, Psn other) { return distance(other, psn) > Psn::kMax / 2; }

[[gnu::always_inline]] inline bool is_from_peer(const Path& connection, const Path& arrival) {
  if (!mad::same_partition(connection.pkey, arrival.pkey)) return false;
  return arrival.is_global() ? arrival.remote_gid == connection.remote_gid
                             : arrival.remote_lid == connection.remote_lid;
}

/// The wait that an RNR NAK's timer code asks for, rounded up.
Ticks rnr_ticks(unsigned code, std::uint32_t tick_ns);

/// The place of a SEND or WRITE packet in its message.
struct Segment {
  Work::Op op = Work::Op::kSend;
  bool first = false;
  bool last = false;
  bool immediate = false;

  friend constexpr bool operator==(const Segment&, const Segment&) = default;
};
/// Empty for any other operation.
std::optional<Segment> segment_of(mad::Operation operation);
mad::Operation operation_of(Segment segment);

inline bool is_read(const mad::Packet& packet) {
  return mad::operation_of(packet.bth.opcode) == mad::Operation::kReadRequest;
}

}  // namespace fpgacm::ref
