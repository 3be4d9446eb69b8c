// From a host's options to an Active port on the link transport.
#pragma once

#include <memory>

#include <fpgacm/host.hpp>

#include "transport/transport.hpp"

namespace fpgacm::host {

/// True if any option is a link's, even with another back end, which `open_link` refuses.
bool wants_link(const HostOptions& options);

Result<std::unique_ptr<transport::Transport>> open_link(const HostOptions& options);

}  // namespace fpgacm::host
