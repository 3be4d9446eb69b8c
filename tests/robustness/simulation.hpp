// Hosts and devices on the embedded fabric, under every fault that one seed brings.
#pragma once

#include <cstdint>

namespace fpgacm::test {

struct SimulationTotals {
  std::uint64_t requests = 0;
  std::uint64_t established = 0;
  std::uint64_t compared = 0;  ///< Still open after the healing, and checked against the peer.
  std::uint64_t streams = 0;   ///< Of those established.
  std::uint64_t whole_streams = 0;
  std::uint64_t stream_bytes = 0;
  std::uint64_t reboots = 0;
  std::uint64_t frames = 0;
};

/// Throws std::runtime_error at the first violation.
void simulate(std::uint64_t seed, SimulationTotals& totals);

}  // namespace fpgacm::test
