// A bad network on top of any transport. The same seed and traffic give the same faults.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "port/transport.hpp"

namespace fpgacm::port {

/// Each chance is from 0 to 1, and applies to each packet in each direction.
struct FaultOptions {
  std::uint64_t seed = 0;
  double drop = 0;
  double repeat = 0;
  double delay = 0;
  Duration max_delay = std::chrono::milliseconds{100};
};

/// In each direction. More are dropped and counted as `queue_full`.
inline constexpr std::size_t kMaxHeldPackets = 1024;

/// Delayed packets move on during `send` and `receive`, and `wait` returns when one is due. A loop
/// that sleeps on `descriptor` instead delays them further.
std::unique_ptr<Transport> with_faults(std::unique_ptr<Transport> inner,
                                       const FaultOptions& options);

}  // namespace fpgacm::port
