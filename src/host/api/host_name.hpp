// A peer as a person names it. `parse_peer` itself never waits for a name server.
#pragma once

#include <string_view>

#include <fpgacm/host.hpp>

namespace fpgacm::host {

/// What `parse_peer` takes, or a host name. Of a name's addresses, one of IPv4 is preferred.
Result<Peer> find_peer(std::string_view text);

}  // namespace fpgacm::host
