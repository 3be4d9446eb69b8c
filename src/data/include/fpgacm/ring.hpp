// The sizes that a stream's ring and its slots may have, in bytes.
#pragma once

#include <cstddef>

namespace fpgacm {

inline constexpr std::size_t kSmallestRing = 4096;
inline constexpr std::size_t kSmallestSlot = 256;
inline constexpr std::size_t kLargestSlot = std::size_t{64} << 20U;

}  // namespace fpgacm
