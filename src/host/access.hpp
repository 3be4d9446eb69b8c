// What the project's own code may do with a Host, beyond the public API.
#pragma once

#include <memory>

#include <fpgacm/embedded.hpp>
#include <fpgacm/host.hpp>

#include "transport/transport.hpp"

namespace fpgacm::fabric {
class Fabric;
}

namespace fpgacm::host {

struct Access {
  /// A Host with our engine on any transport. `options.backend` only names it.
  static Result<Host> open(std::unique_ptr<transport::Transport> transport,
                           const HostOptions& options);
  static const std::shared_ptr<Core>& core(Host& host) { return host.core_; }
  static fabric::Fabric& fabric(EmbeddedFabric& embedded);
};

}  // namespace fpgacm::host
