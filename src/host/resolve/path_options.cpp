#include "host/resolve/path_options.hpp"

#include "port/interfaces.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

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

Result<> check_for_roce(const PathOptions& options, const port::PortInfo& port) {
  if (options.dlid) {
    return text::invalid_argument(
        fmt::format("{} is RoCE, which has no LIDs", port.name),
        text::advice("Leave out {}, and give the peer's IP address", OptionId::kDlid));
  }
  if (options.ipoib_port) {
    return text::invalid_argument(fmt::format("{} is RoCE, which has no IPoIB", port.name),
                                  text::advice("Leave out {}", OptionId::kIpoibPort));
  }
  if (options.sl != 0) {
    return text::invalid_argument(fmt::format("{} is RoCE, which has no service levels", port.name),
                                  text::advice("Leave out {}", OptionId::kSl));
  }
  return {};
}

Result<> check_ipoib(const Peer& peer, const PathOptions& options, const port::PortInfo& port) {
  const auto address = ipv4_address(peer);
  if (options.ipoib_port) {
    if (address && !ipv4_address(*options.ipoib_port)) return {};
    return text::invalid_argument(
        "an IPoIB port is the one that has the peer's IPv4 address",
        text::advice("Give the address as the peer, and a GUID or a GID as {}",
                     OptionId::kIpoibPort));
  }
  if (!address || (!options.dlid && !port.ca.empty() && port::ipoib_source(*address))) {
    return {};
  }
  return text::invalid_argument(
      fmt::format("{} is an IPv4 address, but {} is InfiniBand, and {}", *address, port.name,
                  options.dlid ? "a static path needs a GUID" : "no IPoIB interface leads there"),
      text::advice("Give the peer's GUID ('fpgacm discover' lists them): alone, or with {} for a "
                   "server on an IPoIB address. Or choose a RoCE port",
                   OptionId::kIpoibPort));
}

}  // namespace

Result<> check_path_options(const Peer& peer, const PathOptions& options,
                            const port::PortInfo& port) {
  if (auto valid = check_ranges(options); !valid) return valid;
  if (port.link != mad::Link::kInfiniBand) return check_for_roce(options, port);
  if (options.sl != 0 && !options.dlid) {
    return text::invalid_argument(
        "a service level needs a static path",
        text::advice("Give {} too, or let the SA choose the SL", OptionId::kDlid));
  }
  return check_ipoib(peer, options, port);
}

std::optional<Gid> ipv4_address(const Peer& peer) {
  const Gid* gid = std::get_if<Gid>(&peer);
  return gid != nullptr && gid->is_ipv4() ? std::optional{*gid} : std::nullopt;
}

}  // namespace fpgacm::host
