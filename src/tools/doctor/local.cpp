#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include <fpgacm/stream.hpp>

#include "data/qp/verbs/device.hpp"
#include "data/stream/budget.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "judge/mtu.hpp"
#include "os/locked_memory.hpp"
#include "port/routes.hpp"
#include "port/udp/socket_group.hpp"
#include "port/umad/choice.hpp"
#include "text/format.hpp"
#include "tools/doctor/doctor.hpp"
#include "tools/doctor/qp_types.hpp"

namespace fpgacm::doctor {
namespace {

Finding port_finding(const port::PortState& state) {
  const port::PortInfo& port = state.port.info;
  const bool infiniband = port.link == mad::Link::kInfiniBand;
  std::vector<Gid> gids;
  gids.reserve(state.port.gids.size());
  for (const port::GidEntry& entry : state.port.gids) gids.push_back(entry.gid);
  Finding finding{"port", true,
                  fmt::format("{} is active: {}", port.name, infiniband ? "InfiniBand" : "RoCE")};
  if (infiniband) finding.summary += fmt::format(", LID {}, SM at LID {}", port.lid, port.sm_lid);
  finding.summary += fmt::format(", GUID {}, GIDs {}", port.port_guid, fmt::join(gids, " "));
  if (!state.active) {
    finding = problem("port", state.active.error());
  } else if (!infiniband && gids.empty()) {
    finding = problem("port", port::no_roce_v2(state.port));
  }
  finding.facts.add("ca", port.ca)
      .add("port", port.number)
      .add("link", infiniband ? "infiniband" : "roce")
      .add("active", static_cast<bool>(state.active))
      .add("port_guid", port.port_guid)
      .add("lid", port.lid)
      .add("sm_lid", port.sm_lid)
      .add("gids", gids);
  return finding;
}

Finding verbs_finding(const port::PortInfo& port) {
  const auto device = data::open_verbs_device(port);
  if (!device) return problem("verbs", device.error());
  const auto state = data::query_port(**device);
  if (!state) return problem("verbs", state.error());
  const std::uint32_t mtu = mtu_bytes(static_cast<Mtu>(state->active_mtu));
  return {"verbs", true, fmt::format("libibverbs opens {}, whose MTU is {}", port.name, mtu), "",
          text::Json{}.add("mtu", mtu)};
}

Finding capture_finding(const port::PortInfo& port) {
  return {"capture", true,
          fmt::format(
              "tcpdump on a network interface does not see what an RDMA adapter takes or sends. "
              "Use 'tcpdump -i {}', ibdump, or a switch's mirror port",
              text::escape(port.ca))};
}

Finding mtu_finding() {
  std::string needs;
  for (std::size_t mtu = judge::kUsualPathMtu; mtu <= judge::kLargestPathMtu; mtu *= 2) {
    needs +=
        fmt::format("{}{} needs {}", needs.empty() ? "" : ", ", mtu, judge::ethernet_mtu_for(mtu));
  }
  return {"ethernet_mtu", true,
          "on RoCE, each link's Ethernet MTU must hold the path MTU and its headers: " + needs};
}

// Really starts the back end, and lets go of it at once.
Result<LocalPort> try_backend(HostOptions options, Backend backend,
                              std::size_t* sharers = nullptr) {
  options.backend = backend;
  options.log = nullptr;
  auto opened = Host::open(options);
  if (!opened) return opened.error();
  if (const auto driver = host::Access::core(*opened)->driver(); !driver) return driver.error();
  if (sharers != nullptr) *sharers = host::Access::core(*opened)->transport().port().sharers;
  return opened->port();
}

Finding backend_finding(Backend backend, const Result<LocalPort>& port) {
  if (!port) return problem(to_string(backend), port.error());
  if (backend != Backend::kAuto) return {to_string(backend), true, "works on " + port->name};
  return {"auto", true, "takes " + to_string(port->backend), "",
          text::Json{}.add("transport", port->backend)};
}

Finding owner_finding(const Result<LocalPort>& umad) {
  const auto owned_by = [](const char* owner, const char* words) {
    return Finding{"cm_class", true, words, "", text::Json{}.add("owner", owner)};
  };
  if (umad) return owned_by("nobody", "nobody receives the port's CM messages");
  std::error_code absent;
  if (std::filesystem::exists("/sys/module/ib_cm", absent)) {
    return owned_by("ib_cm", "the kernel's ib_cm receives the port's CM messages");
  }
  if (umad.error().code != ErrorCode::kCmClassTaken)
    return owned_by("unknown", "ib_cm is not loaded");
  return owned_by("other", "another program, or a built-in ib_cm, receives the port's CM messages");
}

// With `auto`, the one that it does not take matters only if neither works.
void examine_cm(const HostOptions& options, Examination& result) {
  const Result<LocalPort> umad = try_backend(options, Backend::kUmad);
  const Result<LocalPort> kernel = try_backend(options, Backend::kKernel);
  const auto report = [&](Backend backend, const Result<LocalPort>& port) {
    Finding finding = backend_finding(backend, port);
    if (!kernel) finding.next_step = finding.next_step.without(OptionId::kTransportKernel);
    result.findings.push_back(std::move(finding));
    if (backend == options.backend && !port)
      result.verdict = kernel ? port.error() : host::without_kernel_advice(port.error());
  };
  result.findings.push_back(owner_finding(umad));
  if (options.backend != Backend::kAuto)
    return report(options.backend, options.backend == Backend::kUmad ? umad : kernel);
  if (umad || !kernel) report(Backend::kUmad, umad);
  if (!umad) report(Backend::kKernel, kernel);
  report(Backend::kAuto, try_backend(options, Backend::kAuto));
}

void examine_qp_types(HostOptions options, Examination& result) {
  options.log = nullptr;
  for (const QpKind kind : kQpKinds) {
    auto host = Host::open(options);
    if (!host) return;  // The back end's own finding says why.
    const Result<> made = make_queue_pair(*host, kind);
    result.findings.push_back(
        made ? Finding{name_of(kind), true, "the adapter makes such a queue pair"}
             : problem(name_of(kind), made.error()));
  }
}

void examine_adapter(const HostOptions& options, const port::UmadPort& port, Examination& result) {
  result.findings.push_back(verbs_finding(port.info));
  if (result.findings.back().ok) examine_qp_types(options, result);
  result.findings.push_back(locked_memory_finding(os::locked_memory_limit()));
  examine_cm(options, result);
  if (!port.is_infiniband()) result.findings.push_back(mtu_finding());
  result.findings.push_back(capture_finding(port.info));
}

// Where the peer's packets will come to; empty if that could be any of our addresses.
std::optional<Gid> address_in_use(const HostOptions& options) {
  const Gid* peer = options.towards ? std::get_if<Gid>(&*options.towards) : nullptr;
  if (options.bind || peer == nullptr) return options.bind;
  const auto route = port::ip_route(std::nullopt, *peer);
  return route ? std::optional{route->local_gid} : std::nullopt;
}

void examine_udp(const HostOptions& options, const std::vector<port::PortState>& ports,
                 Examination& result) {
  std::size_t sharers = 0;
  const Result<LocalPort> socket = try_backend(options, Backend::kUdp, &sharers);
  const bool has_kernel = static_cast<bool>(try_backend(options, Backend::kKernel));
  Finding finding = socket ? udp_finding(*socket, address_in_use(options), ports)
                           : problem("udp", socket.error());
  if (finding.ok) finding.facts.add("shared_with", sharers);
  if (finding.ok && sharers > 0) {
    finding.summary += fmt::format("; it shares the port with {} of this user",
                                   judge::counted(sharers, "other program"));
  }
  if (!has_kernel) finding.next_step = finding.next_step.without(OptionId::kTransportKernel);
  result.findings.push_back(std::move(finding));
  if (!socket) {
    result.verdict = has_kernel ? socket.error() : host::without_kernel_advice(socket.error());
    return;
  }
  result.findings.push_back(socket_buffer_finding(port::granted_socket_buffer()));
  result.findings.push_back(mtu_finding());
}

// Asked about no peer or port in particular, it lists them all. Otherwise, only the one in use.
void list_ports(const HostOptions& options, const std::vector<port::PortState>& ports,
                const port::PortChoice& choice, Examination& result) {
  const bool is_aimed = options.towards || options.bind || !options.ca.empty() || options.port != 0;
  if (is_aimed && choice.suits_udp && options.backend == Backend::kAuto) return;
  for (const port::PortState& state : ports) {
    const bool is_bystander = choice.port && choice.port->info.name != state.port.info.name;
    if (!is_aimed || !is_bystander) result.findings.push_back(port_finding(state));
  }
}

}  // namespace

Finding udp_finding(const LocalPort& socket, const std::optional<Gid>& bind,
                    const std::vector<port::PortState>& ports) {
  for (const port::PortState& state : ports) {
    const port::UmadPort& port = state.port;
    const auto is_ours = [&](const port::GidEntry& entry) {
      return bind ? entry.gid == bind : static_cast<bool>(state.active);
    };
    if (port.info.link == mad::Link::kInfiniBand || std::ranges::none_of(port.gids, is_ours))
      continue;
    return {
        "udp", false,
        fmt::format("{} has RoCE on, so it takes what comes to UDP port 4791 by its interface, "
                    "and a socket hears none of that",
                    port.info.name),
        text::advice("{}To use udp there, turn RoCE off: on "
                     "mlx5, 'devlink dev param set pci/ADDRESS name enable_roce value false cmode "
                     "driverinit', then 'devlink dev reload pci/ADDRESS'",
                     text::advice("For peers on that link, use {}. ", OptionId::kTransportKernel)
                         .needing(OptionId::kTransportKernel))};
  }
  return {"udp", true, fmt::format("works on {}, for RoCEv2 peers only", socket.name)};
}

Finding socket_buffer_finding(int granted) {
  Finding finding{"socket_buffer", granted >= port::kSocketBufferSize,
                  fmt::format("each stream on udp gets {} KiB of socket buffer", granted >> 10), "",
                  text::Json{}.add("bytes", granted)};
  if (finding.ok) return finding;
  finding.summary += ", since net.core.rmem_max is too small: a fast board will overflow it";
  finding.next_step = fmt::format("Run 'sysctl -w net.core.rmem_max={}'", port::kSocketBufferSize);
  return finding;
}

Finding locked_memory_finding(std::optional<std::uint64_t> limit) {
  if (!limit) return {"locked_memory", true, "there is no limit, or CAP_IPC_LOCK lifts it"};
  const std::uint64_t each = data::locked_by_stream(kDefaultRingSize);
  const std::uint64_t rings = *limit / each;
  return {"locked_memory", rings > 0,
          fmt::format("{} KiB may be locked: room for {} of {} MiB, at up to {} KiB each with its "
                      "queues",
                      *limit >> 10U, judge::counted(rings, "ring"), kDefaultRingSize >> 20U,
                      each >> 10U),
          rings > 0 ? "" : "Raise 'ulimit -l', or memlock in /etc/security/limits.conf",
          text::Json{}.add("bytes", *limit).add("rings", rings).add("bytes_per_ring", each)};
}

Examination examine_host(const HostOptions& options) {
  Examination result;
  const std::vector<port::PortState> ports = port::list_umad_ports();
  if (options.backend == Backend::kUdp) {
    examine_udp(options, ports, result);
    return result;
  }
  const port::PortChoice choice = port::choose_port(
      {.ca = options.ca, .port = options.port, .bind = options.bind, .towards = options.towards});
  list_ports(options, ports, choice, result);
  if (choice.port) {
    examine_adapter(options, *choice.port, result);
  } else if (options.backend == Backend::kAuto && choice.suits_udp) {
    result.findings.push_back({"auto", true, "takes udp, since " + choice.port.error().cause, "",
                               text::Json{}.add("transport", Backend::kUdp)});
    examine_udp(options, ports, result);
  } else {
    result.findings.push_back(problem(to_string(options.backend), choice.port.error()));
    result.verdict = choice.port.error();
  }
  return result;
}

}  // namespace fpgacm::doctor
