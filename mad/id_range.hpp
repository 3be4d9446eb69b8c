// Processes that share a port divide its communication IDs and QPNs by their top byte.
#pragma once

#include <cstdint>

#include "mad/random.hpp"

namespace fpgacm::mad {

struct IdRange {
  std::uint8_t first = 0;
  std::uint8_t last = 0xff;

  [[nodiscard]] constexpr bool contains(CommId id) const { return has(id.value >> 24U); }
  [[nodiscard]] constexpr bool contains(Qpn qpn) const { return has(qpn.value >> 16U); }
  [[nodiscard]] constexpr std::uint32_t first_qpn() const { return std::uint32_t{first} << 16U; }
  [[nodiscard]] constexpr std::uint32_t qpn_count() const { return (last + 1U - first) << 16U; }
  /// Counts round the range.
  [[nodiscard]] constexpr Qpn qpn_at(std::uint32_t index) const {
    return Qpn{first_qpn() + index % qpn_count()};
  }

  /// It skips the IDs of others, so that each of ours still comes once before any repeats.
  constexpr CommId draw(Random& random) const {
    CommId id = random.comm_id();
    while (!contains(id)) id = random.comm_id();
    return id;
  }

 private:
  [[nodiscard]] constexpr bool has(std::uint32_t top) const { return top >= first && top <= last; }
};

}  // namespace fpgacm::mad
