// From a host's options to an Active port on the link transport.
#pragma once

#include <memory>

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::host {

Result<std::unique_ptr<port::Transport>> open_link(const HostOptions& options);

}  // namespace fpgacm::host
