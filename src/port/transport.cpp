#include "port/transport.hpp"

#include "text/format.hpp"

namespace fpgacm::port {

Result<> check_chosen_qpn(const PortInfo& port, Qpn qpn) {
  if (port.ids.first == 0 || port.ids.contains(qpn)) return {};
  return text::invalid_argument(
      fmt::format("QPN {} belongs to the fpgacm that opened {} first", qpn, port.name),
      text::advice("Let fpgacm choose the QPN, or give this program an address of its own with {}",
                   OptionId::kBind));
}

Result<Path> Transport::route_to(const Gid& remote) {
  const PortInfo& local = port();
  if (local.link == mad::Link::kInfiniBand) {
    return Error{ErrorCode::kUnsupported,
                 fmt::format("{} is an InfiniBand port, which has no IP routes", local.name),
                 "Give the peer's GUID or GID"};
  }
  if (local.gid.is_ipv4() != remote.is_ipv4()) {
    return text::invalid_argument(
        fmt::format("{} cannot be reached from {}: one is IPv4 and one IPv6", remote, local.gid),
        text::advice("Give {} an address of the peer's family", OptionId::kBind));
  }
  return Path{.local_gid = local.gid,
              .remote_gid = remote,
              .pkey = local.pkeys.empty() ? kDefaultPKey : local.pkeys.front(),
              .hop_limit = kRoceHopLimit,
              .mtu = local.mtu};
}

}  // namespace fpgacm::port
