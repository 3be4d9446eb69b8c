// A path MTU counts payload. Ethernet's MTU counts the headers from IP on, too.
#pragma once

#include <cstddef>
#include <cstdint>

#include "judge/finding.hpp"

namespace fpgacm::judge {

inline constexpr std::size_t kLeastPathMtu = 256;
inline constexpr std::size_t kLargestPathMtu = 4096;
/// The largest that Ethernet's usual 1,500 bytes can carry.
inline constexpr std::size_t kUsualPathMtu = 1024;

/// With room for the longest headers, as Linux reckons them.
constexpr std::size_t ethernet_mtu_for(std::size_t path_mtu) { return path_mtu + 96; }

/// The least path MTU that holds a payload of this size.
constexpr std::size_t path_mtu_holding(std::size_t size) {
  std::size_t mtu = kLeastPathMtu;
  while (mtu < size && mtu < kLargestPathMtu) mtu *= 2;
  return mtu;
}

/// Whether a link could pass payloads of one size and lose those of another.
constexpr bool could_be_black_hole(std::size_t passed, std::size_t lost) {
  constexpr std::size_t kMostIn1500 = 1440;  // In a WRITE over IPv4.
  return lost > kUsualPathMtu && (path_mtu_holding(passed) < path_mtu_holding(lost) ||
                                  (passed <= kMostIn1500 && lost > kMostIn1500));
}

/// Payloads of up to `passed` bytes arrive, and those of `lost` bytes never do.
Finding mtu_black_hole(std::uint64_t frame, std::size_t passed, std::size_t lost,
                       std::size_t path_mtu);

}  // namespace fpgacm::judge
