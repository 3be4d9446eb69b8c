// What the project's own code may do with a Host, beyond the public API.
#pragma once

#include <memory>

#include <fpgacm/embedded.hpp>
#include <fpgacm/host.hpp>
#include <fpgacm/stream.hpp>

#include "port/transport.hpp"

namespace fpgacm::fabric {
class Fabric;
}

namespace fpgacm::host {

struct Access {
  /// A Host with our engine on any transport. `options.backend` only names it.
  static Result<Host> open(std::unique_ptr<port::Transport> transport, const HostOptions& options,
                           std::optional<std::uint64_t> seed = {});
  static const std::shared_ptr<Core>& core(Host& host) { return host.core_; }
  static QueuePair queue_pair(std::shared_ptr<Core> core,
                              std::shared_ptr<data::Endpoint> endpoint) {
    return {std::move(core), std::move(endpoint)};
  }
  static const std::shared_ptr<Core>& core(const QueuePair& qp) { return qp.core_; }
  static const std::shared_ptr<data::Endpoint>& endpoint(const QueuePair& qp) {
    return qp.endpoint_;
  }
  static Host host(std::shared_ptr<Core> core) { return Host{std::move(core)}; }
  static fabric::Fabric& fabric(EmbeddedFabric& embedded);
  /// The IDs and PSNs of the nodes that are added after this follow from it, so a run repeats.
  static void seed(EmbeddedFabric& embedded, std::uint64_t seed);
};

}  // namespace fpgacm::host
