// What a stream takes of an adapter: receives, and locked memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "data/qp/endpoint.hpp"

namespace fpgacm::data {

/// Of a queue pair that receives into a ring of this size.
Depths stream_depths(std::size_t ring_size, const AdapterLimits& limits);

/// At most what the stream locks: its ring, and the queues and doorbells that drivers charge too.
std::uint64_t locked_by_stream(std::size_t ring_size);

/// `largest`, halved until that many streams fit in `limit` or it is `kSmallestRing`.
std::size_t ring_size_within(std::uint64_t limit, std::size_t streams, std::size_t largest);

}  // namespace fpgacm::data
