// Which of this machine's network interfaces leads to a peer.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include <fpgacm/ids.hpp>

#include "port/routes.hpp"

namespace fpgacm::port {

/// Whether the interface's neighbour table has a MAC for an IPv6 address. Sends nothing.
bool has_neighbour(unsigned interface, const Gid& address);

/// Our link-local address on the interface whose neighbour table has `remote`.
std::optional<LocalAddress> link_with_neighbour(const Gid& remote);

/// A VLAN and its parent share a link-local address, so several `interfaces` may have ours. This is
/// the place of the one where `remote` is a known neighbour, or else of the oldest: the parent.
inline std::size_t choose_interface(std::span<const unsigned> interfaces, const Gid& remote,
                                    decltype(has_neighbour)* knows = has_neighbour) {
  if (interfaces.size() < 2) return 0;
  const auto known = std::ranges::find_if(interfaces, [&](unsigned i) { return knows(i, remote); });
  return (known != interfaces.end() ? known : std::ranges::min_element(interfaces)) -
         interfaces.begin();
}

/// Our own address on the route to `remote`, if that route leaves by an IPoIB interface.
std::optional<Gid> ipoib_source(const Gid& remote);
/// The GUID of that interface's port.
std::optional<Guid> ipoib_port_guid(const Gid& remote);

}  // namespace fpgacm::port
