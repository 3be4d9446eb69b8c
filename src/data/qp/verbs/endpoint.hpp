// An adapter's queue pair: one that we make, or the user's own.
#pragma once

#include <functional>
#include <memory>

#include "data/qp/endpoint.hpp"
#include "data/qp/verbs/device.hpp"

namespace fpgacm::data {

/// It is in INIT. `on_first_data` is called when its first receive completes.
Result<std::shared_ptr<Endpoint>> make_verbs_endpoint(std::shared_ptr<VerbsDevice> device,
                                                      QpType type, Role role, Depths depths,
                                                      std::function<void(Qpn)> on_first_data);

Result<std::shared_ptr<Endpoint>> adopt_verbs_qp(std::shared_ptr<VerbsDevice> device, ibv_qp* qp);

/// The device's channel has named the queue of a made endpoint, by its context. Arms it again.
void on_completion_event(void* cq_context);

}  // namespace fpgacm::data
