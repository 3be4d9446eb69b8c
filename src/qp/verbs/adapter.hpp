// Queue pairs on a real adapter, through libibverbs.
#pragma once

#include <memory>

#include "qp/endpoint.hpp"
#include "transport/transport.hpp"

namespace fpgacm::data {

Result<std::unique_ptr<Adapter>> open_verbs_adapter(const transport::PortInfo& port);

}  // namespace fpgacm::data
