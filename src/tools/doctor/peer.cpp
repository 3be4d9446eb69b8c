// The path to a peer, and a sign of life from it. On InfiniBand its management agent answers even
// if its CM does not.
#include <infiniband/mad.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "data/qp/verbs/device.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "judge/mtu.hpp"
#include "text/format.hpp"
#include "tools/doctor/doctor.hpp"

namespace fpgacm::doctor {
namespace {

constexpr unsigned kPortActive = 4;
constexpr std::uint32_t kCmSupported = 1U << 16U;
// The port of the discard protocol, on which no RDMA program is known to listen.
constexpr std::uint16_t kUnusedPort = 9;

class Attribute {
 public:
  std::uint8_t* data() { return bytes_.data(); }
  std::uint32_t number(MAD_FIELDS field) { return mad_get_field(data(), 0, field); }
  Guid guid(MAD_FIELDS field) { return Guid{mad_get_field64(data(), 0, field)}; }

 private:
  std::array<std::uint8_t, IB_SMP_DATA_SIZE> bytes_{};
};

Finding node_finding(Attribute node) {
  const Guid node_guid = node.guid(IB_NODE_GUID_F);
  const Guid port_guid = node.guid(IB_NODE_PORT_GUID_F);
  const std::uint32_t vendor = node.number(IB_NODE_VENDORID_F);
  const std::uint32_t device = node.number(IB_NODE_DEVID_F);
  const std::uint32_t port = node.number(IB_NODE_LOCAL_PORT_F);
  Finding finding{"node_info", true,
                  fmt::format("node GUID {}, port {} with GUID {}, vendor {:#08x}, device {:#06x}",
                              node_guid, port, port_guid, vendor, device)};
  if (node.number(IB_NODE_TYPE_F) != IB_NODE_CA) {
    finding.ok = false;
    finding.summary += "; it is not a channel adapter";
    finding.next_step = "Find the FPGA's own GUID with 'fpgacm discover'";
  }
  finding.facts.add("node_guid", node_guid).add("port_guid", port_guid).add("port", port);
  finding.facts.add("vendor_id", fmt::format("{:#08x}", vendor))
      .add("device_id", fmt::format("{:#06x}", device));
  return finding;
}

// The CM bit is only advice: many devices that answer a REQ never set it.
Finding port_finding(Attribute port) {
  const bool active = port.number(IB_PORT_STATE_F) == kPortActive;
  const bool has_cm = (port.number(IB_PORT_CAPMASK_F) & kCmSupported) != 0;
  const std::uint32_t lid = port.number(IB_PORT_LID_F);
  const std::uint32_t mtu = mtu_bytes(static_cast<Mtu>(port.number(IB_PORT_NEIGHBOR_MTU_F)));
  const std::uint32_t bad_pkeys = port.number(IB_PORT_PKEY_VIOL_F);
  const std::uint32_t bad_qkeys = port.number(IB_PORT_QKEY_VIOL_F);
  Finding finding{"port_info", active,
                  fmt::format("{}, LID {}, MTU {}, {} a CM; {} P_Key and {} Q_Key violations",
                              active ? "active" : "not active", lid, mtu,
                              has_cm ? "advertises" : "does not advertise", bad_pkeys, bad_qkeys),
                  active ? "" : "See in the subnet manager's log why it did not activate the port"};
  finding.facts.add("active", active).add("lid", lid).add("mtu", mtu).add("cm_supported", has_cm);
  finding.facts.add("pkey_violations", bad_pkeys).add("qkey_violations", bad_qkeys);
  return finding;
}

// Whether it answered at all.
bool ask_agent(port::PortInfo local, Lid lid, Milliseconds timeout,
               std::vector<Finding>& findings) {
  int smi = IB_SMI_CLASS;
  const data::Owned<ibmad_port, mad_rpc_close_port> port{
      mad_rpc_open_port(local.ca.data(), local.number, &smi, 1)};
  if (!port) {
    findings.push_back({"node_info", false, "cannot send subnet management packets",
                        "Run as root, on a physical function of the adapter"});
    return false;
  }
  mad_rpc_set_retries(port.get(), 2);
  const auto wait =
      static_cast<unsigned>(std::clamp<Milliseconds::rep>(timeout.count() / 4, 1, 1000));
  const auto ask = [&](const char* check, unsigned attribute, Finding (*describe)(Attribute)) {
    ib_portid_t target{.lid = lid.value};
    Attribute answer;
    if (smp_query_via(answer.data(), &target, attribute, 0, wait, port.get()) != nullptr) {
      findings.push_back(describe(answer));
      return true;
    }
    findings.push_back({check, false, fmt::format("LID {} does not answer on QP 0", lid),
                        "Check that the peer is up, and that the subnet has no M_Key"});
    return false;
  };
  const bool told_of_node = ask("node_info", IB_ATTR_NODE_INFO, node_finding);
  const bool told_of_port = ask("port_info", IB_ATTR_PORT_INFO, port_finding);
  return told_of_node || told_of_port;
}

// The usual advice on silence names an option that doctor refuses.
Error for_doctor(const Error& silence) {
  const auto records = [](const AdvicePart& part) { return part.option == OptionId::kRecord; };
  if (std::ranges::none_of(silence.advice, records)) return silence;
  return text::error(
      silence.code, silence.cause,
      text::advice("Check that it is up and has a CM, and on RoCE that it answers ARP and UDP port "
                   "4791 is open both ways; 'fpgacm connect' with {} shows what is sent",
                   OptionId::kRecord));
}

// Returns what was answered. It asks for a service that nobody has, so a refusal is what it hopes
// for. A board need not know SIDR, but every CM refuses such a REQ.
Result<std::string> ask_cm(const HostOptions& options, const Peer& peer, const PathOptions& path,
                           Milliseconds timeout) {
  auto host = Host::open(options);
  if (!host) return host.error();
  const auto was_answered = [](const auto& result) {
    return result || result.error().code == ErrorCode::kRejected;
  };
  const auto looked_up = host->lookup(peer, ip_service(PortSpace::kUdp, kUnusedPort),
                                      {.path = path, .timeout = timeout / 4});
  if (was_answered(looked_up)) return std::string{"SIDR_REQ"};
  if (looked_up.error().code != ErrorCode::kTimedOut) return looked_up.error();
  auto link = host->connect(
      peer, ip_service(PortSpace::kTcp, kUnusedPort),
      {.qp = {.handshake_only = true}, .path = path, .timeout = timeout - timeout / 4});
  if (!was_answered(link)) return for_doctor(link.error());
  if (link) std::ignore = link->disconnect(timeout);  // It takes any service.
  return std::string{"REQ"};
}

Finding path_finding(const Path& path) {
  const std::uint32_t mtu = mtu_bytes(path.mtu);
  Finding finding{"path", true,
                  fmt::format("from {} to {}, MTU {}", path.local_gid, path.remote_gid, mtu)};
  if (path.remote_lid != Lid{})
    finding.summary += fmt::format(", LID {}, P_Key {}", path.remote_lid, path.pkey);
  if (path.remote_lid == Lid{}) {
    finding.summary += fmt::format(". Each link on the way needs an Ethernet MTU of {} or more",
                                   judge::ethernet_mtu_for(mtu));
    finding.facts.add("ethernet_mtu_needed", judge::ethernet_mtu_for(mtu));
  }
  finding.facts.add("local_gid", path.local_gid).add("remote_gid", path.remote_gid);
  finding.facts.add("remote_lid", path.remote_lid).add("mtu", mtu);
  return finding;
}

struct Located {
  port::PortInfo local;
  Path path;
};

// The Host is gone before libibmad opens the port.
Result<Located> locate(const HostOptions& options, const Peer& peer, const PathOptions& wanted,
                       Milliseconds timeout) {
  auto opened = Host::open(options);
  if (!opened) return opened.error();
  const auto path = opened->resolve(peer, wanted, timeout);
  if (!path) return path.error();
  return Located{host::Access::core(*opened)->transport().port(), *path};
}

}  // namespace

Examination examine_peer(const HostOptions& options, const Peer& peer, const PathOptions& path,
                         Milliseconds timeout) {
  const auto located = locate(options, peer, path, timeout);
  if (!located) return {{problem("path", located.error())}, located.error()};
  Examination result{{path_finding(located->path)}};
  if (located->local.link == mad::Link::kInfiniBand &&
      ask_agent(located->local, located->path.remote_lid, timeout, result.findings)) {
    return result;
  }
  const Result<std::string> asked = ask_cm(options, peer, path, timeout);
  if (asked) {
    result.findings.push_back({"peer", true, fmt::format("its CM answered a {}", *asked), "",
                               text::Json{}.add("answered", *asked)});
    return result;
  }
  Finding& route = result.findings.front();
  route.ok = false;
  const bool was_tried = asked.error().code == ErrorCode::kTimedOut;
  route.summary.insert(0,
                       was_tried ? "nothing has come back by the path " : "not tried: the path ");
  if (was_tried) route.next_step = "Check that this is the way to the peer";
  result.findings.push_back(problem("peer", asked.error()));
  result.verdict = asked.error();
  return result;
}

}  // namespace fpgacm::doctor
