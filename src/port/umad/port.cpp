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
constexpr int kLastPort = 255;      // Verbs has one byte for the number.

std::string port_attribute(const PortInfo& port, std::string_view name, unsigned index) {
  return fmt::format("{}/{}/ports/{}/{}/{}", SYS_INFINIBAND, port.ca, port.number, name, index);
}

void read_gids(UmadPort& port) {
  for (unsigned i = 0; i < kMaxGids; ++i) {
    const auto line = read_attribute(port_attribute(port.info, "gids", i));
    if (!line) break;
    const auto gid = parse_gid(*line);
    if (!gid || gid->guid() == Guid{}) continue;
    const bool is_roce_v1 =
        !port.is_infiniband() &&
        read_attribute(port_attribute(port.info, "gid_attrs/types", i)) != "RoCE v2";
    const auto interface = read_attribute(port_attribute(port.info, "gid_attrs/ndevs", i));
    (is_roce_v1 ? port.roce_v1_gids : port.gids)
        .push_back({static_cast<std::uint8_t>(i), *gid,
                    interface ? if_nametoindex(interface->c_str()) : 0});
  }
  if (!port.gids.empty()) port.roce_v1_gids.clear();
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

Error not_active(const std::string& name, const umad_port_t& raw) {
  if (raw.state == kStateInit || raw.state == kStateArmed) {
    return {ErrorCode::kNoSubnetManager,
            fmt::format("{} has a link but is in state {}: no subnet manager has set it up", name,
                        raw.state == kStateInit ? "Init" : "Armed"),
            "Start one, such as opensm, on any node of the fabric, then check with ibstat"};
  }
  if (raw.phys_state == kPhysicalDisabled) {
    return {ErrorCode::kPortDown, fmt::format("{} is down: it is disabled", name),
            "Enable it with ibportstate, or on Ethernet bring its interface up"};
  }
  return {
      ErrorCode::kPortDown, fmt::format("{} is down: it has no link", name),
      "Check the cable and that the other end is powered and configured; ibstat shows the state"};
}

PortState state_of(const std::string& ca, Guid node_guid, const umad_port_t& raw) {
  const Guid port_guid{be64toh(raw.port_guid)};
  const bool ethernet = std::string_view{raw.link_layer} == "Ethernet";
  UmadPort port{.info = {.name = fmt::format("{} port {}", text::escape(ca), raw.portnum),
                         .ca = ca,
                         .number = raw.portnum,
                         .link = ethernet ? mad::Link::kRoceV2 : mad::Link::kInfiniBand,
                         .node_guid = node_guid,
                         .port_guid = port_guid,
                         .gid = Gid::from(be64toh(raw.gid_prefix), port_guid),
                         .lid = Lid{static_cast<std::uint16_t>(raw.base_lid)},
                         .sm_lid = Lid{static_cast<std::uint16_t>(raw.sm_lid)},
                         .sm_sl = static_cast<std::uint8_t>(raw.sm_sl),
                         .reassembles_tables = true},
                .lmc = static_cast<std::uint8_t>(raw.lmc & 7U)};
  port.info.pkeys.clear();
  for (unsigned i = 0; i < raw.pkeys_size; ++i) port.info.pkeys.emplace_back(raw.pkeys[i]);
  read_gids(port);
  port.info.gid = default_gid(port);
  Result<> active = raw.state < kStateActive ? not_active(port.info.name, raw) : Result<>{};
  return {std::move(port), std::move(active)};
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

// libibumad gives up on a whole adapter that has ten ports, or one that it cannot read.
void add_ports_singly(const std::string& name, std::vector<PortState>& ports) {
  const std::string folder = fmt::format("{}/{}", SYS_INFINIBAND, name);
  const auto node_guid = parse_guid(read_attribute(folder + "/node_guid").value_or(""));
  for (int number = 1; number <= kLastPort; ++number) {
    if (!read_attribute(fmt::format("{}/ports/{}/state", folder, number))) break;
    umad_port_t port{};
    if (umad_get_port(name.c_str(), number, &port) < 0) continue;
    ports.push_back(state_of(name, node_guid ? *node_guid : Guid{}, port));
    umad_release_port(&port);
  }
}

void add_ports(const std::string& name, std::vector<PortState>& ports) {
  umad_ca_t ca{};
  if (umad_get_ca(name.c_str(), &ca) < 0) return add_ports_singly(name, ports);
  for (const umad_port_t* port : ca.ports) {
    if (port != nullptr) ports.push_back(state_of(name, Guid{be64toh(ca.node_guid)}, *port));
  }
  umad_release_ca(&ca);
}

}  // namespace

std::vector<PortState> list_umad_ports(const std::string& ca) {
  std::vector<PortState> ports;
  for (const std::string& name : adapter_names()) {
    if (ca.empty() || ca == name) add_ports(name, ports);
  }
  return ports;
}

Error no_roce_v2(const UmadPort& port) {
  if (port.roce_v1_gids.empty()) {
    return {ErrorCode::kNoAdapter, fmt::format("{} has no RoCEv2 GID", port.info.name),
            "Give its network interface an IP address"};
  }
  return text::error(ErrorCode::kNoAdapter,
                     fmt::format("{} has only RoCEv1, which fpgacm does not speak", port.info.name),
                     text::advice("Use {}, which speaks RoCEv2 through its network interface",
                                  OptionId::kTransportUdp));
}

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

// By open and read, which ibsim redirects; it leaves streams alone.
std::optional<std::string> read_attribute(const std::string& path) {
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  std::array<char, 128> buffer{};
  const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
  return std::string{text::trim({buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0})};
}

}  // namespace fpgacm::port
