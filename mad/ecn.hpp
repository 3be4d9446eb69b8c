// Explicit congestion notification: the low two bits of an IP header's traffic class.
#pragma once

#include <cstdint>

#include <fpgacm/path.hpp>

namespace fpgacm::mad {

/// For a sender that ignores CNPs, and so must not ask switches to mark in place of dropping. The
/// DSCP stays. InfiniBand's traffic class has no such bits.
constexpr void clear_ecn(Path& path) {
  constexpr std::uint8_t kDscp = 0xfc;
  if (path.remote_lid == Lid{}) path.traffic_class &= kDscp;
}

}  // namespace fpgacm::mad
