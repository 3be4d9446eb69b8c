#include "host/resolve/path_options.hpp"

#include "sa/records.hpp"
#include "text/format.hpp"
#include "transport/interfaces.hpp"

namespace fpgacm::host {
namespace {

Result<> check_ranges(const PathOptions& options) {
  if (options.dlid && !sa::is_unicast(*options.dlid)) {
    return text::invalid_argument(fmt::format("LID {} is not a port's: those run from 1 to {}",
                                              *options.dlid, sa::kLastUnicastLid));
  }
  if (options.sl > 15) return text::invalid_argument("the service level must be from 0 to 15");
  if (options.mtu && !is_valid(*options.mtu)) {
    return text::invalid_argument("the MTU must be 256, 512, 1024, 2048 or 4096");
  }
  return {};
}

Result<> check_for_roce(const PathOptions& options, const transport::PortInfo& port) {
  if (options.dlid) {
    return text::invalid_argument(fmt::format("{} is RoCE, which has no LIDs", port.name),
                                  "Leave out PathOptions::dlid, and give the peer's IP address");
  }
  if (options.ipoib_port) {
    return text::invalid_argument(fmt::format("{} is RoCE, which has no IPoIB", port.name),
                                  "Leave out PathOptions::ipoib_port");
  }
  if (options.sl != 0) {
    return text::invalid_argument(fmt::format("{} is RoCE, which has no service levels", port.name),
                                  "Leave out PathOptions::sl");
  }
  return {};
}

Result<> check_ipoib(const Peer& peer, const PathOptions& options,
                     const transport::PortInfo& port) {
  const auto address = ipv4_address(peer);
  if (options.ipoib_port) {
    if (address && !ipv4_address(*options.ipoib_port)) return {};
    return text::invalid_argument(
        "PathOptions::ipoib_port names the port that has the peer's IPv4 address",
        "Give the address as the peer, and a GUID or a GID as the port");
  }
  if (!address || (!options.dlid && !port.ca.empty() && transport::ipoib_source(*address))) {
    return {};
  }
  return text::invalid_argument(
      fmt::format("{} is an IPv4 address, but {} is InfiniBand, and {}", *address, port.name,
                  options.dlid ? "a static path needs a GUID" : "no IPoIB interface leads there"),
      "Give the peer's GUID ('fpgacm discover' lists them): alone, or with PathOptions::ipoib_port "
      "for a "
      "server on an IPoIB address. Or choose a RoCE port");
}

}  // namespace

Result<> check_path_options(const Peer& peer, const PathOptions& options,
                            const transport::PortInfo& port) {
  if (auto valid = check_ranges(options); !valid) return valid;
  if (port.link != mad::Link::kInfiniBand) return check_for_roce(options, port);
  if (options.sl != 0 && !options.dlid) {
    return text::invalid_argument("a service level needs a static path",
                                  "Give PathOptions::dlid too, or let the SA choose the SL");
  }
  return check_ipoib(peer, options, port);
}

std::optional<Gid> ipv4_address(const Peer& peer) {
  const Gid* gid = std::get_if<Gid>(&peer);
  return gid != nullptr && gid->is_ipv4() ? std::optional{*gid} : std::nullopt;
}

}  // namespace fpgacm::host
