#include "host/api/open_link.hpp"

#include <algorithm>
#include <chrono>

#include "text/format.hpp"
#include "transport/link/link.hpp"

namespace fpgacm::host {
namespace {

using OpenedLink = Result<std::unique_ptr<transport::Transport>>;

// Locally administered, and the same after a restart, so that a peer can find stale connections.
Guid guid_from_address(const Gid& address) {
  constexpr std::uint64_t kLocalFirstByte = std::uint64_t{0x02} << 56U;
  return Guid{kLocalFirstByte | (address.guid().value << 8U >> 8U)};
}

OpenedLink open_ethernet(const transport::CableName& cable, const HostOptions& options) {
  if (!options.bind) {
    return text::invalid_argument(
        "a port on a tap needs an IP address of its own",
        "Give HostOptions::bind one that no other machine on that network has");
  }
  const Guid guid = options.link.guid.value_or(guid_from_address(*options.bind));
  return transport::open_ethernet_link(cable, guid, *options.bind, options.link.vlan);
}

OpenedLink open_infiniband(const transport::CableName& cable, const HostOptions& options) {
  const LinkOptions& link = options.link;
  if (options.bind || link.vlan != 0) {
    return text::invalid_argument(
        "an InfiniBand link has no IP address or VLAN",
        "Leave out HostOptions::bind and LinkOptions::vlan, or use LinkOptions::cable tap:NAME");
  }
  if (!link.guid) {
    return text::invalid_argument(
        "an InfiniBand link needs the port's GUID",
        "Give LinkOptions::guid one that no other port on the subnet has");
  }
  OpenedLink opened = transport::open_infiniband_link(cable, *link.guid);
  if (!opened) return opened;
  if (link.on_waiting) link.on_waiting();
  const auto longest = std::chrono::duration_cast<Milliseconds>(kNever);
  const Time deadline = after((*opened)->now(), std::clamp(link.timeout, {}, longest));
  if (auto active = transport::await_active(**opened, deadline); !active) return active.error();
  return opened;
}

}  // namespace

bool wants_link(const HostOptions& options) {
  const LinkOptions& link = options.link;
  return options.backend == Backend::kLink || !link.cable.empty() || link.guid || link.vlan != 0;
}

OpenedLink open_link(const HostOptions& options) {
  if (options.backend != Backend::kLink && options.backend != Backend::kAuto) {
    return text::invalid_argument(fmt::format(
        "the {} transport takes no LinkOptions::cable, LinkOptions::guid or LinkOptions::vlan",
        to_string(options.backend)));
  }
  if (options.link.cable.empty()) {
    return text::invalid_argument(
        "the link transport, LinkOptions::guid and LinkOptions::vlan need a cable",
        "Give LinkOptions::cable unix:PATH or LinkOptions::cable tap:NAME");
  }
  if (!options.ca.empty() || options.port != 0) {
    return text::invalid_argument("the link transport has no adapter or port number",
                                  "Leave out HostOptions::ca and HostOptions::port");
  }
  const auto cable = transport::parse_cable(options.link.cable);
  if (!cable) return cable.error();
  return cable->kind == transport::CableName::Kind::kTap ? open_ethernet(*cable, options)
                                                         : open_infiniband(*cable, options);
}

}  // namespace fpgacm::host
