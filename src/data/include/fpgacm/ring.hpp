// The sizes that a stream's ring and its slots may have, in bytes.
#pragma once

#include <cstddef>

#include <fpgacm/error.hpp>

namespace fpgacm {

inline constexpr std::size_t kSmallestRing = 4096;
inline constexpr std::size_t kSmallestSlot = 256;
inline constexpr std::size_t kLargestSlot = std::size_t{64} << 20U;

/// Either size may be 0, for one that fpgacm is to choose.
Result<> check_ring(std::size_t ring_size, std::size_t slot_size);

}  // namespace fpgacm
