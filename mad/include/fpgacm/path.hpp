// How to reach one port from another.
#pragma once

#include <cstdint>

#include <fpgacm/ids.hpp>

namespace fpgacm {

/// The values are those of the wire and of `enum ibv_mtu`.
enum class Mtu : std::uint8_t { k256 = 1, k512 = 2, k1024 = 3, k2048 = 4, k4096 = 5 };

constexpr bool is_valid(Mtu mtu) { return mtu >= Mtu::k256 && mtu <= Mtu::k4096; }

/// Zero for a code that names no MTU.
constexpr std::uint32_t mtu_bytes(Mtu mtu) {
  return is_valid(mtu) ? 128U << static_cast<unsigned>(mtu) : 0;
}

/// A path as its local end sees it. RoCE paths have no LIDs.
struct Path {
  Gid local_gid{};
  Gid remote_gid{};
  std::uint32_t flow_label = 0;
  Lid local_lid{};
  Lid remote_lid{};
  PKey pkey = kDefaultPKey;
  std::uint8_t sl = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t hop_limit = 0;  ///< Above 0, packets carry a GRH (or an IP header).
  Mtu mtu = Mtu::k1024;
  std::uint8_t rate = 0;              ///< As `enum ibv_rate`; 0 is the port's own rate.
  std::uint8_t packet_lifetime = 16;  ///< 4.096 us x 2^n.

  [[nodiscard]] constexpr bool is_global() const { return hop_limit > 0; }

  /// The same path as the other end sees it.
  [[nodiscard]] constexpr Path reversed() const {
    Path path = *this;
    path.local_gid = remote_gid;
    path.remote_gid = local_gid;
    path.local_lid = remote_lid;
    path.remote_lid = local_lid;
    return path;
  }

  friend constexpr bool operator==(const Path&, const Path&) = default;
};

}  // namespace fpgacm
