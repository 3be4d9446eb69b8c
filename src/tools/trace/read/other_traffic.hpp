// Reads ARP, neighbour discovery, ICMP errors and pauses.
#pragma once

#include <optional>

#include "tools/trace/glimpse.hpp"
#include "tools/trace/read/link_layer.hpp"

namespace fpgacm::trace {

/// Of a frame that is no RDMA packet. The caller adds its number and its time.
std::optional<Glimpse> glimpse_of(const Inner& inner);

}  // namespace fpgacm::trace
