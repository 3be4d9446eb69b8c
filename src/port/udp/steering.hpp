// Which socket of a group gets a packet: a classic BPF program, made from what each has claimed.
#pragma once

#include <linux/filter.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mad/id_range.hpp"

namespace fpgacm::port {

/// The Hosts that may share a port. Each has a rank, the lowest that was free when it came.
inline constexpr std::size_t kMostSharers = 32;

/// Rank 0 has most IDs and QPNs, and each other rank one top byte, just below the data ports'.
constexpr mad::IdRange ids_of_rank(std::uint8_t rank) {
  const auto top = static_cast<std::uint8_t>(0xf0 - kMostSharers + rank);
  return {rank == 0 ? std::uint8_t{0} : top, top};
}

struct Claim {
  static constexpr std::uint16_t kNoBlock = 0;

  /// A data port's: the top 16 bits of its QPNs. The rest is for a Host's first socket.
  std::uint16_t block = kNoBlock;
  std::uint8_t rank = 0;
  std::uint8_t listens = 0;
};

struct SocketUse {
  Claim claim;  ///< The last that it had, if it is not held.
  bool is_held = false;

  [[nodiscard]] bool is_first() const { return is_held && claim.block == Claim::kNoBlock; }
};

/// It sees the UDP payload and returns an index of `sockets`: 0 if the payload is too short.
std::vector<sock_filter> steering_program(std::span<const SocketUse> sockets);

}  // namespace fpgacm::port
