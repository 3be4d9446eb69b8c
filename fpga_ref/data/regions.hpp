// The memory that a peer may reach, and the check that guards it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <fpgacm/work.hpp>

#include "mad/packet_headers.hpp"

namespace fpgacm::ref {

struct Region {
  MutableBytes bytes;
  std::uint64_t address = 0;  ///< Of the first byte, as the peer knows it.
  std::uint32_t rkey = 0;
  Access access = Access::kLocal;
};

/// The bytes that a RETH names, if one region holds them all and grants `wanted`.
/// A length of zero names no memory, so it passes with any key.
std::optional<MutableBytes> translate(std::span<const Region> regions, const mad::Reth& reth,
                                      Access wanted);

}  // namespace fpgacm::ref
