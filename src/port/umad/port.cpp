#include "port/umad/port.hpp"

#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <infiniband/verbs.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "os/descriptor.hpp"
#include "port/interfaces.hpp"
#include "port/routes.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::port {
namespace {

// PortInfo's PortState and PortPhysicalState.
constexpr unsigned kStateInit = 2;
constexpr unsigned kStateArmed = 3;
constexpr unsigned kStateActive = 4;
constexpr unsigned kPhysicalDisabled = 3;

constexpr unsigned kMaxGids = 256;  // A umad address has one byte for the index.

struct Candidate {
  UmadPort port;
  unsigned state = 0;
  unsigned physical_state = 0;
};

// Empty if the file is missing. By open and read, which ibsim redirects; it leaves streams alone.
std::optional<std::string> read_attribute(const std::string& path) {
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  std::array<char, 128> buffer{};
  const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
  return std::string{text::trim({buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0})};
}

std::string port_attribute(const PortInfo& port, std::string_view name, unsigned index) {
  return fmt::format("{}/{}/ports/{}/{}/{}", SYS_INFINIBAND, port.ca, port.number, name, index);
}

std::vector<GidEntry> read_gids(const PortInfo& port) {
  std::vector<GidEntry> gids;
  for (unsigned i = 0; i < kMaxGids; ++i) {
    const auto line = read_attribute(port_attribute(port, "gids", i));
    if (!line) break;
    const auto gid = parse_gid(*line);
    if (!gid || gid->guid() == Guid{}) continue;
    if (port.link == mad::Link::kRoceV2 &&
        read_attribute(port_attribute(port, "gid_attrs/types", i)) != "RoCE v2") {
      continue;
    }
    const auto interface = read_attribute(port_attribute(port, "gid_attrs/ndevs", i));
    gids.push_back(
        {static_cast<std::uint8_t>(i), *gid, interface ? if_nametoindex(interface->c_str()) : 0});
  }
  return gids;
}

// On Ethernet a link-local address is the last resort, and IPv4 the likeliest to be meant.
Gid default_gid(const UmadPort& port) {
  if (port.info.link == mad::Link::kInfiniBand || port.gids.empty()) return port.info.gid;
  const auto rank = [](const GidEntry& entry) {
    return (entry.gid.is_ipv4() ? 0 : 1) + (entry.gid.is_link_local() ? 1 : 0);
  };
  return std::min_element(port.gids.begin(), port.gids.end(),
                          [&](const auto& a, const auto& b) { return rank(a) < rank(b); })
      ->gid;
}

Candidate candidate_of(const umad_ca_t& ca, const umad_port_t& raw) {
  const Guid port_guid{be64toh(raw.port_guid)};
  const bool ethernet = std::string_view{raw.link_layer} == "Ethernet";
  UmadPort port{.info = {.name = fmt::format("{} port {}", text::escape(ca.ca_name), raw.portnum),
                         .ca = ca.ca_name,
                         .number = raw.portnum,
                         .link = ethernet ? mad::Link::kRoceV2 : mad::Link::kInfiniBand,
                         .node_guid = Guid{be64toh(ca.node_guid)},
                         .port_guid = port_guid,
                         .gid = Gid::from(be64toh(raw.gid_prefix), port_guid),
                         .lid = Lid{static_cast<std::uint16_t>(raw.base_lid)},
                         .sm_lid = Lid{static_cast<std::uint16_t>(raw.sm_lid)},
                         .sm_sl = static_cast<std::uint8_t>(raw.sm_sl),
                         .reassembles_tables = true},
                .lmc = static_cast<std::uint8_t>(raw.lmc & 7U)};
  port.info.pkeys.clear();
  for (unsigned i = 0; i < raw.pkeys_size; ++i) port.info.pkeys.emplace_back(raw.pkeys[i]);
  port.gids = read_gids(port.info);
  port.info.gid = default_gid(port);
  return {std::move(port), raw.state, raw.phys_state};
}

std::vector<std::string> adapter_names() {
  std::vector<std::string> names;
  if (umad_init() < 0) return names;
  umad_device_node* const list = umad_get_ca_device_list();
  for (const auto* node = list; node != nullptr; node = node->next)
    names.emplace_back(node->ca_name);
  umad_free_ca_device_list(list);
  std::sort(names.begin(), names.end());
  return names;
}

void add_ports(const std::string& name, std::vector<Candidate>& ports) {
  umad_ca_t ca{};
  if (umad_get_ca(name.c_str(), &ca) < 0) return;
  for (const umad_port_t* port : ca.ports) {
    if (port != nullptr) ports.push_back(candidate_of(ca, *port));
  }
  umad_release_ca(&ca);
}

bool fits(const UmadPort& port, const UmadOptions& options) {
  const auto is_bound = [&](const GidEntry& entry) { return entry.gid == options.bind; };
  return (options.ca.empty() || options.ca == port.info.ca) &&
         (options.port == 0 || options.port == port.info.number) &&
         (!options.bind || std::any_of(port.gids.begin(), port.gids.end(), is_bound));
}

// A link-local address is at home on either kind of link, so it speaks for neither.
bool leads_to(const UmadPort& port, const std::variant<Guid, Gid>& peer) {
  const bool infiniband = port.info.link == mad::Link::kInfiniBand;
  const Gid* gid = std::get_if<Gid>(&peer);
  if (gid == nullptr) return infiniband;
  if (gid->is_link_local()) return false;
  if (infiniband) {
    return gid->is_ipv4() ? ipoib_source(*gid).has_value()
                          : gid->prefix() == port.info.gid.prefix();
  }
  const auto route = ip_route(std::nullopt, *gid);
  return route && fits(port, {.bind = route->local_gid});
}

// Sysfs has neither the active MTU nor the flags. Without verbs, the SA's MTU is all that we know.
void add_what_verbs_knows(PortInfo& port) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> list{ibv_get_device_list(&count),
                                                                  ibv_free_device_list};
  for (ibv_device* device : std::span{list.get(), list ? static_cast<std::size_t>(count) : 0}) {
    if (port.ca != ibv_get_device_name(device)) continue;
    const std::unique_ptr<ibv_context, int (*)(ibv_context*)> context{ibv_open_device(device),
                                                                      ibv_close_device};
    ibv_port_attr state{};
    if (!context ||
        ibv_query_port(context.get(), static_cast<std::uint8_t>(port.number), &state) != 0)
      return;
    if (const auto mtu = static_cast<Mtu>(state.active_mtu); is_valid(mtu)) port.mtu = mtu;
    port.needs_grh = (state.flags & IBV_QPF_GRH_REQUIRED) != 0;
  }
}

Error no_such_port(const UmadOptions& options, const std::vector<Candidate>& ports) {
  std::string cause =
      options.port == 0 ? "there is no port" : fmt::format("there is no port {}", options.port);
  if (!options.ca.empty()) cause += " on an adapter named " + text::quote(options.ca);
  if (options.bind) cause += fmt::format(" with the address {}", *options.bind);
  std::string known;
  for (const Candidate& each : ports) {
    known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", each.port.info.name,
                         each.port.info.gid);
  }
  return {ErrorCode::kNoAdapter, cause, "Choose one of: " + known};
}

Error not_active(const Candidate& candidate) {
  const std::string& name = candidate.port.info.name;
  if (candidate.state == kStateInit || candidate.state == kStateArmed) {
    return {ErrorCode::kNoSubnetManager,
            fmt::format("{} has a link but is in state {}: no subnet manager has set it up", name,
                        candidate.state == kStateInit ? "Init" : "Armed"),
            "Start one, such as opensm, on any node of the fabric, then check with ibstat"};
  }
  if (candidate.physical_state == kPhysicalDisabled) {
    return {ErrorCode::kPortDown, fmt::format("{} is down: it is disabled", name),
            "Enable it with ibportstate, or on Ethernet bring its interface up"};
  }
  return {
      ErrorCode::kPortDown, fmt::format("{} is down: it has no link", name),
      "Check the cable and that the other end is powered and configured; ibstat shows the state"};
}

}  // namespace

std::vector<PortState> list_umad_ports() {
  std::vector<Candidate> ports;
  for (const std::string& name : adapter_names()) add_ports(name, ports);
  std::vector<PortState> states;
  states.reserve(ports.size());
  for (const Candidate& each : ports) {
    states.push_back({each.port, each.state < kStateActive ? not_active(each) : Result<>{}});
  }
  return states;
}

Result<UmadPort> find_umad_port(const UmadOptions& options) {
  std::vector<Candidate> ports;
  for (const std::string& name : adapter_names()) add_ports(name, ports);
  if (ports.empty()) {
    return Error{ErrorCode::kNoAdapter, "this host has no InfiniBand or RoCE adapter",
                 "Check with ibstat that the adapter's driver and ib_umad are loaded"};
  }
  const auto merit = [&](const Candidate& each) {
    return std::pair{each.state, options.towards && leads_to(each.port, *options.towards)};
  };
  const Candidate* best = nullptr;
  for (const Candidate& each : ports) {
    if (fits(each.port, options) && (best == nullptr || merit(each) > merit(*best))) best = &each;
  }
  if (best == nullptr) return no_such_port(options, ports);
  if (best->state < kStateActive) return not_active(*best);
  UmadPort port = best->port;
  port.info.gid = options.bind.value_or(port.info.gid);
  if (port.info.link == mad::Link::kInfiniBand) add_what_verbs_knows(port.info);
  return port;
}

Result<Path> route_from(const UmadPort& port, const std::optional<Gid>& bind, const Gid& remote) {
  Result<Path> preferred = ip_route(bind, remote);
  if (bind || (preferred && fits(port, {.bind = preferred->local_gid}))) return preferred;
  if (const auto other =
          preferred ? find_umad_port({.bind = preferred->local_gid}) : preferred.error()) {
    return text::error(
        ErrorCode::kNoPath,
        fmt::format("the route to {} leaves by {}, not {}", remote, other->info.name,
                    port.info.name),
        text::advice("Give {} and {}, or insist on an address of this port with {}",
                     text::Advice{OptionId::kCa, text::escape(other->info.ca)},
                     text::Advice{OptionId::kPort, std::to_string(other->info.number)},
                     OptionId::kBind));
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

}  // namespace fpgacm::port
