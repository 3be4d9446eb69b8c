// Queue pairs on a real adapter, through libibverbs.
#pragma once

#include <memory>

#include "data/qp/endpoint.hpp"
#include "port/transport.hpp"

namespace fpgacm::data {

Result<std::unique_ptr<Adapter>> open_verbs_adapter(const port::PortInfo& port);

}  // namespace fpgacm::data
