// P_Keys: the low 15 bits name a partition, and the top bit says that the port is a full member.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <fpgacm/ids.hpp>

namespace fpgacm::mad {

inline constexpr std::uint16_t kFullMember = 0x8000;

constexpr bool is_full_member(PKey pkey) { return (pkey.value & kFullMember) != 0; }

constexpr bool same_partition(PKey a, PKey b) {
  const unsigned partition = a.value & ~unsigned{kFullMember};
  return partition != 0 && partition == (b.value & ~unsigned{kFullMember});
}

/// Two limited members cannot talk to each other.
constexpr bool can_talk(PKey a, PKey b) {
  return same_partition(a, b) && (is_full_member(a) || is_full_member(b));
}

/// The index of a port's entry for the partition of `wanted`, preferring full membership.
constexpr std::optional<std::size_t> find_pkey(std::span<const PKey> table, PKey wanted) {
  std::optional<std::size_t> limited;
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (!same_partition(table[i], wanted)) continue;
    if (is_full_member(table[i])) return i;
    if (!limited) limited = i;
  }
  return limited;
}

/// That entry itself.
constexpr std::optional<PKey> own_pkey(std::span<const PKey> table, PKey wanted) {
  const std::optional<std::size_t> index = find_pkey(table, wanted);
  if (!index) return std::nullopt;
  return table[*index];
}

}  // namespace fpgacm::mad
