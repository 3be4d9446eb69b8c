// An adapter's asynchronous events. A responder's failure shows nowhere else.
#pragma once

#include <optional>

#include "data/qp/verbs/device.hpp"

namespace fpgacm::data {

/// Reads those that have come into the device's `heard`, `faults` and `gone`. Never blocks.
void take_async_events(VerbsDevice& device);

/// Why the adapter has stopped the queue pair, if it has said so. It follows neither pointer.
std::optional<Error> fault_of(const VerbsDevice& device, Qpn qpn, const ibv_qp* qp,
                              const ibv_cq* cq);

}  // namespace fpgacm::data
