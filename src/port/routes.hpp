// This machine's IP addresses and routes, in the terms of RoCE.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/path.hpp>

namespace fpgacm::port {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

/// `family` is the socket's: one of IPv6 takes an IPv4 address in its mapped form, as a GID has it.
SocketAddress socket_address(int family, const Gid& gid, std::uint16_t port, unsigned scope = 0);
Gid gid_of(const sockaddr& address);
Gid gid_of(in_addr address);
Gid gid_of(const in6_addr& address);
std::uint16_t port_of(const SocketAddress& address);
inline int family_of(const Gid& gid) { return gid.is_ipv4() ? AF_INET : AF_INET6; }

struct LocalAddress {
  Gid gid;
  std::string interface;
  unsigned index = 0;
  Mtu mtu = Mtu::k1024;
  bool loopback = false;
};

/// Those of the interfaces that are up.
std::vector<LocalAddress> local_addresses();
/// All of 127.0.0.0/8 belongs to the loopback interface.
std::optional<LocalAddress> find_local_address(const Gid& gid);

/// The largest that leaves room for RoCE's headers, by the rule of Linux: 1024 for 1500 bytes.
Mtu roce_mtu(int ip_mtu);

/// Asks the kernel's routing for the source address and the MTU. Sends nothing.
Result<Path> ip_route(const std::optional<Gid>& source, const Gid& remote);

}  // namespace fpgacm::port
