#include "port/umad/choice.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "port/interfaces.hpp"
#include "port/routes.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

using Ports = std::vector<PortState>;

constexpr std::size_t kMostPortsListed = 16;

bool has_gid(const std::vector<GidEntry>& gids, const Gid& gid) {
  return std::ranges::find(gids, gid, &GidEntry::gid) != gids.end();
}

// A RoCEv1 port does not take UDP packets, but it is the one to name for its addresses.
bool owns(const UmadPort& port, const Gid& gid) {
  return has_gid(port.gids, gid) || has_gid(port.roce_v1_gids, gid);
}

bool names_a_port(const UmadOptions& options) { return !options.ca.empty() || options.port != 0; }

bool is_infiniband_port(const UmadPort& port) { return port.is_infiniband(); }
bool is_roce_v2_port(const UmadPort& port) { return !port.is_infiniband() && !port.gids.empty(); }

// Linux gives an interface a link-local address unasked. Any other shows that it is in use.
bool has_ip_address(const UmadPort& port) {
  const auto was_given = [](const GidEntry& entry) { return !entry.gid.is_link_local(); };
  return !port.is_infiniband() && std::ranges::any_of(port.gids, was_given);
}

// Active, then waiting for a subnet manager, then down.
int readiness(const PortState& state) {
  if (state.active) return 2;
  return state.active.error().code == ErrorCode::kNoSubnetManager ? 1 : 0;
}

// The first of the readiest; null if none suits.
const PortState* best_of(const Ports& ports, const auto& suits) {
  const PortState* best = nullptr;
  for (const PortState& each : ports) {
    if (suits(each.port) && (best == nullptr || readiness(each) > readiness(*best))) best = &each;
  }
  return best;
}

const PortState* if_active(const PortState* state) {
  return state != nullptr && state->active ? state : nullptr;
}

PortChoice take(const PortState& state) {
  if (!state.port.roce_v1_gids.empty()) return {no_roce_v2(state.port), true};
  if (!state.active) return {state.active.error()};
  return {state.port};
}

text::Advice use_udp_or_name_a_port() {
  return text::advice("Use {}, or insist on an adapter with {}", OptionId::kTransportUdp,
                      OptionId::kCa);
}

PortChoice leave_to_udp(std::string cause) {
  return {text::error(ErrorCode::kNoAdapter, std::move(cause), use_udp_or_name_a_port()), true};
}

std::string leaves_by_plain_interface(const Path& route) {
  const auto local = find_local_address(route.local_gid);
  return fmt::format("the route to {} leaves by {}, which has no RoCEv2 port", route.remote_gid,
                     local ? text::escape(local->interface) : to_string(route.local_gid));
}

// An interface ID that was made from a MAC has ff:fe in its middle.
bool is_made_from_mac(const Gid& gid) { return gid.bytes[11] == 0xff && gid.bytes[12] == 0xfe; }

bool knows_neighbour(const UmadPort& port, const Gid& peer) {
  const auto knows = [&](const GidEntry& entry) { return has_neighbour(entry.interface, peer); };
  return !port.is_infiniband() && std::ranges::any_of(port.gids, knows);
}

// Null unless the peer has been heard on one of the Ethernet ports.
const PortState* port_with_neighbour(const Ports& ports, const Gid& peer) {
  return best_of(ports, [&](const UmadPort& port) { return knows_neighbour(port, peer); });
}

// OpenSM's default prefix is the link-local one, so such an address can be on either kind of link.
PortChoice choose_for_link_local(const Ports& ports, const Gid& peer) {
  if (const PortState* known = port_with_neighbour(ports, peer)) return take(*known);
  if (const auto link = link_with_neighbour(peer)) {
    return leave_to_udp(fmt::format("{} is a neighbour on {}, which has no RoCEv2 port", peer,
                                    text::escape(link->interface)));
  }
  const PortState* infiniband = best_of(ports, [&](const UmadPort& port) {
    return port.is_infiniband() && port.info.gid.is_link_local();
  });
  if (infiniband != nullptr && (infiniband->active || !is_made_from_mac(peer)))
    return take(*infiniband);
  if (const PortState* roce = if_active(best_of(ports, is_roce_v2_port))) return take(*roce);
  return leave_to_udp(fmt::format("no active InfiniBand or RoCEv2 port can lead to {}", peer));
}

// On RoCE it stands for a link-local address.
PortChoice choose_for_guid(const Ports& ports, Guid guid) {
  const Gid address = Gid::link_local(guid);
  if (const PortState* known = port_with_neighbour(ports, address)) return take(*known);
  const PortState* infiniband = best_of(ports, is_infiniband_port);
  const PortState* roce = if_active(best_of(ports, is_roce_v2_port));
  if (infiniband != nullptr &&
      (infiniband->active || roce == nullptr || !is_made_from_mac(address)))
    return take(*infiniband);
  if (roce != nullptr) return take(*roce);
  return {
      Error{ErrorCode::kNoAdapter, "this host has no InfiniBand port, and no active RoCEv2 port",
            "See its ports with 'fpgacm doctor'"},
      true};
}

// An interface that is down has lost its routes, and its port its addresses.
PortChoice without_route(const Ports& ports, const Error& no_route) {
  const auto down = std::ranges::find_if(ports, [](const PortState& each) { return !each.active; });
  if (down == ports.end()) return {no_route, true};
  const Error& why = down->active.error();
  return {text::error(no_route.code, fmt::format("{}; and {}", no_route.cause, why.cause),
                      text::advice("{}. Or if the peer is behind that port: {}",
                                   text::Advice::of(no_route), text::Advice::of(why)))};
}

PortChoice choose_by_route(const Ports& ports, const Gid& peer) {
  const auto route = ip_route(std::nullopt, peer);
  if (!route) {
    // InfiniBand needs no IP route: it has routers of its own, and IPoIB peers named by their port.
    const PortState* infiniband = if_active(best_of(ports, is_infiniband_port));
    return infiniband != nullptr ? take(*infiniband) : without_route(ports, route.error());
  }
  const auto ipoib_port = peer.is_ipv4() ? ipoib_port_guid(peer) : std::nullopt;
  const PortState* routed = best_of(ports, [&](const UmadPort& port) {
    return port.is_infiniband() ? port.info.port_guid == ipoib_port : owns(port, route->local_gid);
  });
  return routed != nullptr ? take(*routed) : leave_to_udp(leaves_by_plain_interface(*route));
}

PortChoice choose_towards(const Ports& ports, const std::variant<Guid, Gid>& peer) {
  if (const Guid* guid = std::get_if<Guid>(&peer)) return choose_for_guid(ports, *guid);
  const Gid& gid = std::get<Gid>(peer);
  if (gid.is_link_local()) return choose_for_link_local(ports, gid);
  const PortState* on_subnet = best_of(ports, [&](const UmadPort& port) {
    return port.is_infiniband() && gid.prefix() != 0 && port.info.gid.prefix() == gid.prefix();
  });
  return on_subnet != nullptr ? take(*on_subnet) : choose_by_route(ports, gid);
}

// With no peer to go by, a port counts if it shows a sign of being in use.
PortChoice choose_any(const Ports& ports) {
  const PortState* set_up = best_of(
      ports, [](const UmadPort& port) { return port.is_infiniband() || has_ip_address(port); });
  if (if_active(set_up) != nullptr) return take(*set_up);
  if (const PortState* roce = if_active(best_of(ports, is_roce_v2_port))) return take(*roce);
  if (set_up != nullptr && readiness(*set_up) > 0) return take(*set_up);
  // Once its link is up it will take the packets, and a socket would hear none.
  if (const PortState* awaited = best_of(ports, has_ip_address)) {
    const Error& down = awaited->active.error();
    return {text::error(down.code, down.cause,
                        text::advice("{}. For a peer on another interface, use {}",
                                     text::Advice::of(down), OptionId::kTransportUdp))};
  }
  const PortState& idle =
      set_up != nullptr ? *set_up : *std::ranges::max_element(ports, {}, readiness);
  const PortChoice unusable = take(idle);
  return {unusable.port ? no_roce_v2(idle.port) : unusable.port.error(), true};
}

// The user's word goes first. The peer only decides among the ports that it leaves.
PortChoice choose_named(const Ports& named, const UmadOptions& options) {
  if (named.size() == 1) return take(named.front());
  if (options.towards) {
    PortChoice choice = choose_towards(named, *options.towards);
    if (!choice.suits_udp) return choice;
  }
  return choose_any(named);
}

Error no_such_port(const UmadOptions& options, const Ports& ports) {
  if (ports.empty()) {
    return {ErrorCode::kNoAdapter, "this host has no InfiniBand or RoCE adapter",
            "Check with ibstat that the adapter's driver and ib_umad are loaded"};
  }
  std::string cause =
      options.port == 0 ? "there is no port" : fmt::format("there is no port {}", options.port);
  if (!options.ca.empty()) cause += " on an adapter named " + text::quote(options.ca);
  if (options.bind) cause += fmt::format(" with the address {}", *options.bind);
  std::string known;
  for (const PortState& each : std::span{ports}.first(std::min(ports.size(), kMostPortsListed))) {
    known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", each.port.info.name,
                         each.port.info.gid);
  }
  if (ports.size() > kMostPortsListed) known += ", or another that 'fpgacm doctor' lists";
  return {ErrorCode::kNoAdapter, cause, "Choose one of: " + known};
}

PortChoice choose_among_all(const UmadOptions& options) {
  Ports ports = list_umad_ports(options.ca);
  std::erase_if(ports, [&](const PortState& each) {
    return (options.port != 0 && options.port != each.port.info.number) ||
           (options.bind && !owns(each.port, *options.bind));
  });
  if (ports.empty()) return {no_such_port(options, list_umad_ports()), true};
  if (names_a_port(options) || options.bind) return choose_named(ports, options);
  if (!options.towards) return choose_any(ports);
  PortChoice choice = choose_towards(ports, *options.towards);
  if (!choice.suits_udp || !options.is_exchange) return choice;
  PortChoice any = choose_any(ports);
  return any.port ? any : choice;
}

Error leaves_by_other_port(const Gid& remote, const PortInfo& other, const PortInfo& ours) {
  return text::error(
      ErrorCode::kNoPath,
      fmt::format("the route to {} leaves by {}, not {}", remote, other.name, ours.name),
      text::advice("Give {} and {}, or insist on an address of this port with {}",
                   text::Advice{OptionId::kCa, text::escape(other.ca)},
                   text::Advice{OptionId::kPort, std::to_string(other.number)}, OptionId::kBind));
}

// A port that was chosen with no word of the peer would wait in vain for one on InfiniBand.
Result<> check_link(const UmadPort& port, const UmadOptions& options, const Gid& remote) {
  const bool was_a_guess = !names_a_port(options) && !options.bind && !options.towards;
  if (!was_a_guess || !remote.is_link_local() || is_made_from_mac(remote) ||
      has_gid(port.gids, remote) || knows_neighbour(port, remote)) {
    return {};
  }
  const auto other = find_umad_port({.towards = remote});
  if (!other || !other->is_infiniband()) return {};
  return leaves_by_other_port(remote, other->info, port.info);
}

Result<Path> route_by_port(const UmadPort& port, const UmadOptions& options, const Gid& remote) {
  Result<Path> preferred = ip_route(options.bind, remote);
  if (options.bind || (preferred && has_gid(port.gids, preferred->local_gid))) return preferred;
  if (preferred) {
    if (const auto other = find_umad_port({.bind = preferred->local_gid}))
      return leaves_by_other_port(remote, other->info, port.info);
    if (!names_a_port(options)) {
      return text::error(ErrorCode::kNoPath, leaves_by_plain_interface(*preferred),
                         use_udp_or_name_a_port());
    }
  }
  // The kernel would leave by another interface, or cannot tell which link is meant.
  for (const GidEntry& entry : port.gids) {
    const Gid& gid = entry.gid;
    if (gid.is_ipv4() == remote.is_ipv4() && gid.is_link_local() == remote.is_link_local()) {
      return ip_route(gid, remote);
    }
  }
  return text::error(
      ErrorCode::kNoPath,
      fmt::format("{} has no address from which to reach {}", port.info.name, remote),
      text::advice("Give its interface an address of that family, or choose another port with {}",
                   OptionId::kCa));
}

}  // namespace

PortChoice choose_port(const UmadOptions& options) {
  PortChoice choice = choose_among_all(options);
  if (names_a_port(options)) choice.suits_udp = false;
  if (!choice.port) return choice;
  PortInfo& info = choice.port->info;
  info.gid = options.bind.value_or(info.gid);
  if (choice.port->is_infiniband()) add_what_verbs_knows(info);
  return choice;
}

Result<Path> route_from(const UmadPort& port, const UmadOptions& options, const Gid& remote) {
  if (const auto possible = check_link(port, options, remote); !possible) return possible.error();
  Result<Path> path = route_by_port(port, options, remote);
  // The route to one of our own addresses has the loopback's MTU, which the adapter cannot send.
  if (const auto own =
          path && has_gid(port.gids, remote) ? find_local_address(remote) : std::nullopt)
    path->mtu = std::min(path->mtu, own->mtu);
  return path;
}

bool is_own_address(const UmadPort& port, const std::variant<Guid, Gid>& peer) {
  if (const Gid* gid = std::get_if<Gid>(&peer)) return has_gid(port.gids, *gid);
  const Guid guid = std::get<Guid>(peer);
  return guid != Guid{} && guid == port.info.port_guid;
}

}  // namespace fpgacm::port
