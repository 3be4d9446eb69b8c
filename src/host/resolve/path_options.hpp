// Which peers and path options a port can take.
#pragma once

#include <fpgacm/host.hpp>

#include "port/transport.hpp"

namespace fpgacm::host {

Result<> check_path_options(const Peer& peer, const PathOptions& options,
                            const port::PortInfo& port);

std::optional<Gid> ipv4_address(const Peer& peer);

}  // namespace fpgacm::host
