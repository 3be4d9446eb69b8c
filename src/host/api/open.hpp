// Choosing and opening a port.
#pragma once

#include <memory>

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::host {

struct BarePort {
  std::unique_ptr<port::Transport> transport;
  Backend backend = Backend::kUmad;
};

/// For a program that handles the CM's messages itself: umad with the CM class claimed, udp or
/// link.
Result<BarePort> open_bare_port(const HostOptions& options);

/// Blocks, and drops other packets meanwhile.
Result<Path> resolve_on(port::Transport& port, const Peer& peer, const PathOptions& options,
                        Time deadline);

}  // namespace fpgacm::host
