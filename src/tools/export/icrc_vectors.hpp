// Whole frames with their checksums, for testing a CRC block.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "mad/crc.hpp"

namespace fpgacm::exports {

struct IcrcVector {
  mad::Link link{};
  std::string_view headers;  ///< "lrh", "lrh_grh", "grh", "ipv4" or "ipv6".
  unsigned pad = 0;
  std::uint32_t icrc = 0;
  std::vector<std::uint8_t> frame;  ///< Through the ICRC, and on InfiniBand the VCRC.
};

/// For each form of link, an RC SEND with each pad length, and then a REQ.
std::vector<IcrcVector> icrc_vectors();

}  // namespace fpgacm::exports
