#include "port/routes.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>

#include "mad/packet_headers.hpp"
#include "os/descriptor.hpp"
#include "port/interfaces.hpp"
#include "port/transport.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

constexpr int kRoceOverhead = 96;

bool is_ipv4_loopback(const Gid& gid) { return gid.is_ipv4() && gid.bytes[12] == IN_LOOPBACKNET; }

bool is_one_host(const Gid& gid) {
  if (gid.is_ipv4()) return gid.bytes[12] != 0 && gid.bytes[12] < 224;
  return !gid.is_zero() && gid.bytes[0] != 0xff;
}

Mtu interface_mtu(const os::Descriptor& any_socket, const std::string& name) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (::ioctl(any_socket.get(), SIOCGIFMTU, &request) != 0) return Mtu::k1024;
  return roce_mtu(request.ifr_mtu);
}

// A link-local address does not say which link it is on.
Result<unsigned> scope_between(const std::optional<Gid>& source, const Gid& remote) {
  if (!remote.is_link_local() && !(source && source->is_link_local())) return 0U;
  std::vector<LocalAddress> candidates = local_addresses();
  std::erase_if(candidates, [&](const LocalAddress& local) {
    return source ? local.gid != *source : !local.gid.is_link_local();
  });
  if (candidates.empty()) {
    return Error{ErrorCode::kNoPath,
                 fmt::format("no interface has an IPv6 address from which to reach {}", remote),
                 "Give the peer's IPv4 or global IPv6 address"};
  }
  std::string choices;
  bool one_link = true;
  for (const LocalAddress& local : candidates) {
    one_link = one_link && local.index == candidates.front().index;
    choices += fmt::format(" {} ({})", local.gid, text::escape(local.interface));
  }
  if (source || one_link) return candidates.front().index;
  if (const auto known = link_with_neighbour(remote)) return known->index;
  return text::invalid_argument(fmt::format("{} could be on any of several links", remote),
                                text::advice("Choose one with {}:{}", OptionId::kBind, choices));
}

Error no_route(const Gid& remote, int error_number) {
  Error error = text::system_error(fmt::format("no route to {}", remote), error_number,
                                   text::advice("Check the address, {} and `ip route get {}`",
                                                OptionId::kBind, to_string(remote)));
  error.code = ErrorCode::kNoPath;
  return error;
}

}  // namespace

SocketAddress socket_address(int family, const Gid& gid, std::uint16_t port, unsigned scope) {
  SocketAddress address{};
  if (family == AF_INET) {
    address.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&address.v4.sin_addr, &gid.bytes[12], sizeof(in_addr));
  } else {
    address.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_scope_id = scope};
    std::memcpy(&address.v6.sin6_addr, gid.bytes.data(), sizeof(in6_addr));
  }
  return address;
}

Gid gid_of(in_addr address) { return Gid::from_ipv4(ntohl(address.s_addr)); }

Gid gid_of(const in6_addr& address) {
  Gid gid;
  std::memcpy(gid.bytes.data(), &address, sizeof address);
  return gid;
}

Gid gid_of(const sockaddr& address) {
  SocketAddress copy{};
  const bool ipv4 = address.sa_family == AF_INET;
  std::memcpy(&copy, &address, ipv4 ? sizeof copy.v4 : sizeof copy.v6);
  return ipv4 ? gid_of(copy.v4.sin_addr) : gid_of(copy.v6.sin6_addr);
}

std::uint16_t port_of(const SocketAddress& address) {
  return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

std::vector<LocalAddress> local_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, ::freeifaddrs};
  const os::Descriptor any_socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::vector<LocalAddress> addresses;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || (entry->ifa_flags & IFF_UP) == 0) continue;
    addresses.push_back({.gid = gid_of(*entry->ifa_addr),
                         .interface = entry->ifa_name,
                         .index = ::if_nametoindex(entry->ifa_name),
                         .mtu = interface_mtu(any_socket, entry->ifa_name),
                         .loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0});
  }
  return addresses;
}

std::optional<LocalAddress> find_local_address(const Gid& gid) {
  for (LocalAddress& local : local_addresses()) {
    if (local.gid != gid && !(is_ipv4_loopback(local.gid) && is_ipv4_loopback(gid))) continue;
    local.gid = gid;
    return local;
  }
  return std::nullopt;
}

Mtu roce_mtu(int ip_mtu) {
  for (const Mtu mtu : {Mtu::k4096, Mtu::k2048, Mtu::k1024, Mtu::k512}) {
    if (static_cast<int>(mtu_bytes(mtu)) + kRoceOverhead <= ip_mtu) return mtu;
  }
  return Mtu::k256;
}

Result<Path> ip_route(const std::optional<Gid>& source, const Gid& remote) {
  if (!is_one_host(remote)) {
    return text::invalid_argument(fmt::format("{} is not the address of one host", remote));
  }
  if (source && source->is_ipv4() != remote.is_ipv4()) {
    return text::invalid_argument(
        fmt::format("{} cannot be reached from {}: one is IPv4 and one IPv6", remote, *source),
        text::advice("Give {} an address of the peer's family", OptionId::kBind));
  }
  const auto scope = scope_between(source, remote);
  if (!scope) return scope.error();

  const int family = family_of(remote);
  const os::Descriptor probe{::socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  SocketAddress from = socket_address(family, source.value_or(Gid{}), 0, *scope);
  const SocketAddress to = socket_address(family, remote, mad::kRoceV2Port, *scope);
  socklen_t from_size = sizeof from;
  int mtu = 0;
  socklen_t mtu_size = sizeof mtu;
  if (!probe || ::bind(probe.get(), &from.any, sizeof from) != 0 ||
      ::connect(probe.get(), &to.any, sizeof to) != 0 ||
      ::getsockname(probe.get(), &from.any, &from_size) != 0 ||
      ::getsockopt(probe.get(), remote.is_ipv4() ? IPPROTO_IP : IPPROTO_IPV6,
                   remote.is_ipv4() ? IP_MTU : IPV6_MTU, &mtu, &mtu_size) != 0) {
    return no_route(remote, errno);
  }
  return Path{.local_gid = gid_of(from.any),
              .remote_gid = remote,
              .hop_limit = kRoceHopLimit,
              .mtu = roce_mtu(mtu)};
}

}  // namespace fpgacm::port
