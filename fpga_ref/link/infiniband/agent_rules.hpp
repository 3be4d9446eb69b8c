// What the two agents of an InfiniBand port have in common.
#pragma once

#include <cstdint>
#include <limits>

#include "mad/header.hpp"
#include "mad/smp.hpp"

namespace fpgacm::ref {

/// The node has one port, and this is its number.
inline constexpr std::uint8_t kPortNumber = 1;
/// How long an agent may take to answer, as an exponent: 1.07 s. OpenSM does not heed it, and by
/// default waits 200 ms for each of its four tries.
inline constexpr std::uint8_t kAgentResponseTime = 18;

/// In a request, 0 means the port by which it came.
constexpr bool names_our_port(std::uint32_t number) { return number <= kPortNumber; }

constexpr bool is_get_or_set(mad::Method method) {
  return method == mad::Method::kGet || method == mad::Method::kSet;
}

/// The status for a request that an agent of this class version cannot read; otherwise 0.
constexpr std::uint16_t header_fault(const mad::Header& header, std::uint8_t class_version) {
  if (header.base_version != mad::kBaseVersion || header.class_version != class_version) {
    return mad::kStatusBadVersion;
  }
  return is_get_or_set(header.method) ? 0 : mad::kStatusBadMethod;
}

/// InfiniBand's counters stop at their largest value.
template <class Counter>
constexpr void count_up(Counter& counter) {
  if (counter != std::numeric_limits<Counter>::max()) ++counter;
}

}  // namespace fpgacm::ref
