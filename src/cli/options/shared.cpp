#include "cli/options/shared.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "mad/partition.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {
namespace {

constexpr std::uint64_t kLastPort = 254;
constexpr std::uint64_t kLastVlan = 4094;
constexpr std::uint64_t kLongestTimeoutMs = 86'400'000;

Choice<std::optional<QpType>> served_types() {
  return {{"rc", QpType::kRc}, {"uc", QpType::kUc}, {"xrc", QpType::kXrc}, {"ud", std::nullopt}};
}

Result<PKey> parse_pkey(std::string_view text) {
  auto pkey = number<PKey, std::uint16_t>("P_Key", 1, PKey::kMax)(text);
  if (!pkey || mad::same_partition(*pkey, *pkey)) return pkey;
  return text::invalid_argument(fmt::format("the P_Key {} names no partition", *pkey));
}

}  // namespace

Result<std::string> parse_name(std::string_view text) {
  if (text.empty()) return text::invalid_argument("the name is empty");
  return std::string{text};
}

Result<std::string> parse_folder(std::string_view text) {
  if (text != "-") return parse_name(text);
  return text::invalid_argument("a folder cannot be standard output",
                                "For one of that name, give ./-");
}

Result<Milliseconds> parse_timeout(std::string_view text) {
  return number<Milliseconds, std::int64_t>("timeout", 1, kLongestTimeoutMs)(text);
}

Result<ServiceId> parse_service(std::string_view text) {
  constexpr std::uint64_t kFirstUserPort = 1024;
  Result<ServiceId> service = parse_service_id(text);
  const bool is_decimal =
      text::trim(text).find_first_not_of("0123456789") == std::string_view::npos;
  if (service && is_decimal && service->value >= kFirstUserPort && service->value <= UINT16_MAX) {
    Output::note(
        fmt::format("{0} is taken as ServiceID {1}. For the port of a Linux program, give "
                    "tcp:{0}, or for a lookup udp:{0}",
                    service->value, *service));
  }
  return service;
}

Choice<QpType> qp_types() { return one_of({QpType::kRc, QpType::kUc, QpType::kXrc}); }

Choice<Mtu> mtus() { return one_of({Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096}); }

void PortOptions::declare(Options& options) {
  options.value(
      {"--transport", "NAME", "auto (default), umad, kernel, udp or link"}, host_.backend,
      one_of({Backend::kAuto, Backend::kUmad, Backend::kKernel, Backend::kUdp, Backend::kLink}));
  options.value({"-C,--ca", "NAME", "The adapter (default: the one that leads to the peer)"},
                host_.ca, parse_name);
  options.value({"-P,--port", "N", "The adapter's port, from 1 (default: as for --ca)"}, host_.port,
                number<int>("port", 1, kLastPort));
  options.value({"--bind", "ADDR", "The local GID or IP address"}, host_.bind, parse_gid);
  options.value({"--link", "CABLE", "Be a board on unix:PATH (InfiniBand) or tap:NAME (Ethernet)"},
                host_.link.cable, parse_name);
  options.value({"--guid", "GUID", "The GUID of a --link's port, or of any 'device'"},
                host_.link.guid, parse_guid);
  options.value({"--vlan", "ID", "With --link tap:NAME, the VLAN to tag frames for"},
                host_.link.vlan, number<std::uint16_t>("VLAN ID", 1, kLastVlan));
  declare_record(options, host_);
  options.flag("-v,--verbose", "Tell each step on standard error", verbose_);
}

void PortOptions::declare_allow(Options& options) {
  options.repeated({"--allow", "PEER", "Let only this peer connect; may be repeated"},
                   host_.allowed_peers, find_peer);
}

// A LID or an IPoIB port puts the peer on InfiniBand, wherever its IP route leads.
void PortOptions::aim_at(const std::optional<Peer>& peer, const PathOptions& path) {
  host_.towards = path.ipoib_port ? path.ipoib_port : peer;
  if (path.dlid) host_.towards = kAnyGuid;
}

HostOptions PortOptions::host_options(Milliseconds timeout) const {
  HostOptions options = host_;
  if (verbose_) options.log = [](std::string_view line) { Output::note(line); };
  options.log_spelling = Spelling::kCommandLine;
  options.link.timeout = timeout;
  return options;
}

HostOptions PortOptions::server_options() const {
  HostOptions options = host_options(Milliseconds::max());
  options.link.on_waiting = [] {
    Output::note("waiting for a subnet manager to make the port Active");
  };
  return options;
}

void ServiceOptions::declare(Options& options) {
  options.repeated({"--service-id", "ID",
                    fmt::format("A service; may be repeated (default: {}, {} and {})",
                                kDefaultService, text::service_name(kDefaultIpService),
                                text::service_name(kDefaultIbPortService))},
                   services_, parse_service);
  options.repeated({"--qp-type", "TYPE", "Accept only rc, uc, xrc or ud; may be repeated"},
                   qp_types_, served_types());
}

std::vector<ServiceId> ServiceOptions::services() const {
  if (services_.empty()) return {kDefaultService, kDefaultIpService, kDefaultIbPortService};
  std::vector<ServiceId> unique;
  for (const ServiceId service : services_) {
    if (std::find(unique.begin(), unique.end(), service) == unique.end()) unique.push_back(service);
  }
  return unique;
}

bool ServiceOptions::accepts(QpType type) const {
  return qp_types_.empty() ||
         std::find(qp_types_.begin(), qp_types_.end(), type) != qp_types_.end();
}

bool ServiceOptions::names_datagrams() const {
  return std::find(qp_types_.begin(), qp_types_.end(), std::nullopt) != qp_types_.end();
}

void declare_peer(Options& options, Peer& peer) {
  options.required({"PEER", "", "A port or node GUID, a GID, an IP address or a host name"}, peer,
                   find_peer);
}

void declare_path(Options& options, PathOptions& path) {
  options.value({"--dlid", "LID", "Make a static path to this LID, without asking the SA"},
                path.dlid, number<Lid, std::uint16_t>("LID", 1, sa::kLastUnicastLid.value));
  options.value({"--pkey", "PKEY", "The partition, such as 0x8001 (default: the SA chooses)"},
                path.pkey, parse_pkey);
  options.value({"--mtu", "BYTES", "The largest MTU, 256 to 4096; with --dlid, the MTU"}, path.mtu,
                mtus());
  options.value({"--sl", "N", "With --dlid, the service level (default: 0)"}, path.sl,
                number<std::uint8_t>("service level", 0, 15));
  options.value(
      {"--ipoib-port", "GUID", "On a host with no IPoIB: the port that has PEER's IPv4 address"},
      path.ipoib_port, find_peer);
  declare_tos(options, path.traffic_class, "The ToS byte of both sides' packets");
}

void declare_tos(Options& options, std::optional<std::uint8_t>& tos, std::string_view what) {
  options.value({"--tos", "N", fmt::format("{}: 4 x DSCP, plus the ECN bits", what)}, tos,
                number<std::uint8_t>("ToS byte", 0, UINT8_MAX));
}

void declare_ack_timeout(Options& options, QpOptions& qp) {
  constexpr std::uint64_t kHourMs = 3'600'000;
  options.value({"--ack-timeout", "MS", "How long to wait for an ACK before sending again"},
                qp.ack_timeout, number<Milliseconds, std::int64_t>("ACK timeout", 1, kHourMs));
}

Result<> check_path(const PathOptions& path) {
  if (path.sl == 0 || path.dlid) return {};
  return text::invalid_argument(
      "--sl needs --dlid", "Leave it out: on InfiniBand the SA chooses the SL, and RoCE has none");
}

void declare_timeout(Options& options, Milliseconds& timeout, const std::string& of_what) {
  options.value({"--timeout", "MS",
                 fmt::format("How long to wait for {} (default: {})", of_what, timeout.count())},
                timeout, parse_timeout);
}

void declare_slots(Options& options, std::size_t& slots, std::size_t most) {
  options.value({"--max-connections,--slots", "N",
                 fmt::format("The most connections at once (default: {})", slots)},
                slots, number<std::size_t>("number of connections", 1, most));
}

void declare_record(Options& options, HostOptions& host) {
  options.value({"--record", "FILE", "Write all packets to a capture file for Wireshark"},
                host.record, parse_name);
  options.flag("--overwrite", "Let what is saved replace a file that holds data",
               host.overwrite_record);
  options.uses([&host] {
    return std::vector{
        NamedFile{"--record", host.record, FileUse::kWritesBinary, !host.overwrite_record}};
  });
}

void declare_no_qp(Options& options, QpOptions& qp) {
  options.flag("--no-qp", "Run the handshake only, with a made-up queue pair", qp.handshake_only);
}

void declare_private_data(Options& options, std::vector<std::uint8_t>& data,
                          const std::string& message, std::size_t most) {
  const auto parse = [=](std::string_view text) -> Result<std::vector<std::uint8_t>> {
    auto bytes = text::parse_hex_bytes(text);
    if (!bytes || bytes->size() <= most) return bytes;
    return text::invalid_argument(
        fmt::format("{} bytes are too many: a {} holds {}", bytes->size(), message, most));
  };
  options.value({"--private-data", "HEX", fmt::format("Up to {} bytes for the {}", most, message)},
                data, parse);
}

}  // namespace fpgacm::cli
