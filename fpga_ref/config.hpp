// What a responder is told once, at boot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>
#include <fpgacm/qp_attributes.hpp>

namespace fpgacm::ref {

using Ticks = std::uint32_t;
/// From `ticks_until_due`: no timer runs.
inline constexpr Ticks kNeverDue = ~Ticks{0};
/// Longer timeouts are cut to this.
inline constexpr Ticks kLongestWait = Ticks{1} << 30U;

/// Every message and tick looks at each slot.
inline constexpr std::size_t kMaxSlots = 4096;
inline constexpr std::size_t kMaxServices = 255;

constexpr std::uint8_t mask_of(QpType type) {
  return static_cast<std::uint8_t>(1U << static_cast<unsigned>(type));
}
inline constexpr std::uint8_t kAllQpTypes =
    mask_of(QpType::kRc) | mask_of(QpType::kUc) | mask_of(QpType::kXrc);

/// Timeouts are exponents, as on the wire: 4.096 us x 2^n.
struct Config {
  Guid ca_guid;                         ///< The node GUID.
  std::span<const ServiceId> services;  ///< Borrowed for the responder's life.
  std::uint64_t seed = 0;               ///< Of IDs and PSNs. It must differ at each boot.
  std::uint32_t tick_ns = 1'000'000;
  Qpn first_qpn{0x100};  ///< Slot n has QP `first_qpn + n`.

  // What the RDMA core can do.
  Mtu mtu = Mtu::k4096;
  std::uint8_t qp_types = kAllQpTypes;
  std::uint8_t responder_resources = 1;  ///< Reads that it serves at once.
  std::uint8_t initiator_depth = 1;      ///< Reads that it issues at once.
  std::uint8_t ack_delay = 15;
  std::uint8_t rnr_retry_count = 7;  ///< For the peer to use; 7 is endless.

  // Caps on what a peer asks for, so that it cannot hold a slot for hours.
  std::uint8_t max_response_timeout = 20;  ///< 4.3 s
  std::uint8_t max_service_timeout = 22;   ///< 17 s, after an MRA.
  std::uint8_t max_retries = 7;

  // How long a peer has to show that it lives, while a newcomer waits.
  std::uint8_t probe_timeout = 16;  ///< 268 ms
  std::uint8_t probe_retries = 3;
};

/// What is wrong, in words, or null if a responder can run with this.
const char* find_fault(const Config& config, std::size_t slots);

/// 4.096 us x 2^exponent in ticks, rounded up.
Ticks ticks_of(unsigned exponent, std::uint32_t tick_ns);

}  // namespace fpgacm::ref
