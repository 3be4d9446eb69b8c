// An adapter's asynchronous events. A responder's failure shows nowhere else.
#pragma once

#include <optional>
#include <span>

#include "data/qp/verbs/device.hpp"

namespace fpgacm::data {

/// Notes in the device those that have come. Never blocks.
void take_async_events(VerbsDevice& device);

/// Why the adapter has stopped the queue pair, if it has said so. `parts` are the addresses of its
/// queues and then its own, since a queue that fails takes the queue pair with it.
std::optional<Error> fault_of(const VerbsDevice& device, Qpn qpn,
                              std::span<const void* const> parts);

}  // namespace fpgacm::data
