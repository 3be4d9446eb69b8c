// Time, and the exponents in which the protocol states it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace fpgacm {

using Duration = std::chrono::nanoseconds;
/// Since an origin of the caller's choice: boot, the start of a trace, a simulation's time zero.
using Time = std::chrono::nanoseconds;

inline constexpr Time kNever = Time::max();

/// `now + wait`, or `kNever` where that would overflow.
constexpr Time after(Time now, Duration wait) { return wait >= kNever - now ? kNever : now + wait; }

namespace mad {

inline constexpr unsigned kMaxExponent = 31;

/// 4.096 us x 2^exponent.
constexpr Duration timeout_of(unsigned exponent) {
  return Duration{std::int64_t{4096} * (std::uint32_t{1} << std::min(exponent, kMaxExponent))};
}

/// The smallest exponent whose timeout is at least `wait`.
constexpr std::uint8_t exponent_of(Duration wait) {
  std::uint8_t exponent = 0;
  while (exponent < kMaxExponent && timeout_of(exponent) < wait) ++exponent;
  return exponent;
}

/// The exponent of a responder's ACK delay plus two packet lifetimes, rounded as Linux rounds it.
constexpr std::uint8_t ack_timeout(unsigned ack_delay, unsigned packet_lifetime) {
  const unsigned round_trip = packet_lifetime + 1;
  const unsigned larger = std::max(ack_delay, round_trip);
  const bool similar = larger - std::min(ack_delay, round_trip) <= 1;
  return static_cast<std::uint8_t>(std::min(larger + (similar ? 1 : 0), kMaxExponent));
}

}  // namespace mad
}  // namespace fpgacm
