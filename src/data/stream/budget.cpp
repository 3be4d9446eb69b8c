#include "data/stream/budget.hpp"

#include <algorithm>

#include <fpgacm/ring.hpp>

namespace fpgacm::data {

// The worker posts each again at once, so they need only cover the time that it may be kept from
// running. A larger ring is meant for a higher rate.
Depths stream_depths(std::size_t ring_size, const AdapterLimits& limits) {
  constexpr std::size_t kRingPerReceive = 4096;
  constexpr std::size_t kLeast = 512;
  constexpr std::size_t kMost = 8192;
  const std::size_t wanted = std::clamp(ring_size / kRingPerReceive, kLeast, kMost);
  return {.receive = static_cast<std::uint32_t>(std::min<std::size_t>(wanted, limits.queue_depth))};
}

std::uint64_t locked_by_stream(std::size_t ring_size) {
  // A box for a report, a WQE of up to 128 bytes and a CQE of 64. A driver may round each of its
  // two queues up to twice the entries.
  constexpr std::uint64_t kPerReceive = 64 + 2 * (128 + 64);
  constexpr std::uint64_t kSendQueueAndDoorbells = 64 << 10;
  return ring_size + stream_depths(ring_size, {}).receive * kPerReceive + kSendQueueAndDoorbells;
}

std::size_t ring_size_within(std::uint64_t limit, std::size_t streams, std::size_t largest) {
  const std::uint64_t share = limit / std::max<std::size_t>(streams, 1);
  std::size_t size = largest;
  while (size > kSmallestRing && locked_by_stream(size) > share) size /= 2;
  return size;
}

}  // namespace fpgacm::data
