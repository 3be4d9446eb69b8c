// Finding a place on port 4791: in a group that this user already has, or else in a new one.
#pragma once

#include <memory>
#include <optional>

#include "port/udp/socket_group.hpp"

namespace fpgacm::port {

/// With `local`, the group has that address or all of them. Without, it has all if it can; else the
/// one that leads `towards` the peer, or with no peer the one that a group already has.
Result<std::unique_ptr<GroupSocket>> share_port(const std::optional<LocalAddress>& local,
                                                const std::optional<Gid>& towards);

}  // namespace fpgacm::port
