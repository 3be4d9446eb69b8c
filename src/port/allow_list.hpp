// Which peers a listener or a device lets connect.
#pragma once

#include <algorithm>
#include <span>
#include <variant>

#include <fpgacm/ids.hpp>

namespace fpgacm::port {

using AllowedPeer = std::variant<Guid, Gid>;

/// An empty list allows all. A GUID may be the peer's node's or its port's.
inline bool is_allowed(std::span<const AllowedPeer> list, Guid ca_guid, const Gid& gid) {
  const auto names_it = [&](const AllowedPeer& peer) {
    return peer == AllowedPeer{ca_guid} || peer == AllowedPeer{gid.guid()} ||
           peer == AllowedPeer{gid};
  };
  return list.empty() || std::any_of(list.begin(), list.end(), names_it);
}

}  // namespace fpgacm::port
