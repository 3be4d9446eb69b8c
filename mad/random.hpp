// Seeded choices of IDs and PSNs. Not for secrets: the CM has no authentication.
#pragma once

#include <cstdint>

#include <fpgacm/ids.hpp>

namespace fpgacm::mad {

/// Spreads the bits of `x`. A bijection, so distinct inputs give distinct outputs.
constexpr std::uint32_t mix(std::uint32_t x) {
  x = (x ^ x >> 16U) * 0x85eb'ca6bU;
  x = (x ^ x >> 13U) * 0xc2b2'ae35U;
  return x ^ x >> 16U;
}

/// Yields every 32-bit value once before it repeats one, so an ID is not soon reused.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed)
      : counter_(mix(static_cast<std::uint32_t>(seed))),
        key_(mix(static_cast<std::uint32_t>(seed >> 32U) + ~counter_)) {}

  constexpr std::uint32_t next() { return mix(mix(++counter_) ^ key_); }
  constexpr Psn psn() { return Psn{next() & Psn::kMax}; }

  /// Never zero, which on the wire means "no ID yet".
  constexpr CommId comm_id() {
    const std::uint32_t id = next();
    return CommId{id != 0 ? id : next()};
  }

 private:
  std::uint32_t counter_;
  std::uint32_t key_;
};

}  // namespace fpgacm::mad
