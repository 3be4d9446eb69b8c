#include "host/api/open_link.hpp"

#include <algorithm>
#include <chrono>

#include "port/link/link.hpp"
#include "text/format.hpp"

namespace fpgacm::host {
namespace {

using OpenedLink = Result<std::unique_ptr<port::Transport>>;

// Locally administered, and the same after a restart, so that a peer can find stale connections.
Guid guid_from_address(const Gid& address) {
  constexpr std::uint64_t kLocalFirstByte = std::uint64_t{0x02} << 56U;
  return Guid{kLocalFirstByte | (address.guid().value << 8U >> 8U)};
}

OpenedLink open_ethernet(const port::CableName& cable, const HostOptions& options) {
  if (!options.bind) {
    return text::invalid_argument(
        "a port on a tap needs an IP address of its own",
        text::advice("Give {} one that no other machine on that network has", OptionId::kBind));
  }
  const Guid guid = options.link.guid.value_or(guid_from_address(*options.bind));
  return port::open_ethernet_link(cable, guid, *options.bind, options.link.vlan);
}

OpenedLink open_infiniband(const port::CableName& cable, const HostOptions& options) {
  const LinkOptions& link = options.link;
  if (options.bind || link.vlan != 0) {
    return text::invalid_argument(
        "an InfiniBand link has no IP address or VLAN",
        text::advice("Leave out {} and {}, or use {}", OptionId::kBind, OptionId::kVlan,
                     text::Advice{OptionId::kCable, "tap:NAME"}));
  }
  if (!link.guid) {
    return text::invalid_argument(
        "an InfiniBand link needs the port's GUID",
        text::advice("Give {} one that no other port on the subnet has", OptionId::kGuid));
  }
  OpenedLink opened = port::open_infiniband_link(cable, *link.guid);
  if (!opened) return opened;
  if (link.on_waiting) link.on_waiting();
  const auto longest = std::chrono::duration_cast<Milliseconds>(kNever);
  const Time deadline = after((*opened)->now(), std::clamp(link.timeout, {}, longest));
  if (auto active = port::await_active(**opened, deadline); !active) return active.error();
  return opened;
}

}  // namespace

OpenedLink open_link(const HostOptions& options) {
  if (options.backend != Backend::kLink && options.backend != Backend::kAuto) {
    return text::invalid_argument(
        fmt::format("the {} transport takes no cable, GUID or VLAN", to_string(options.backend)),
        text::advice("Leave out {}, {} and {}", OptionId::kCable, OptionId::kGuid,
                     OptionId::kVlan));
  }
  if (options.link.cable.empty()) {
    return text::invalid_argument(
        "the link transport, a GUID and a VLAN need a cable",
        text::advice("Give {} or {}", text::Advice{OptionId::kCable, "unix:PATH"},
                     text::Advice{OptionId::kCable, "tap:NAME"}));
  }
  if (!options.ca.empty() || options.port != 0) {
    return text::invalid_argument(
        "the link transport has no adapter or port number",
        text::advice("Leave out {} and {}", OptionId::kCa, OptionId::kPort));
  }
  const auto cable = port::parse_cable(options.link.cable);
  if (!cable) return cable.error();
  return cable->kind == port::CableName::Kind::kTap ? open_ethernet(*cable, options)
                                                    : open_infiniband(*cable, options);
}

}  // namespace fpgacm::host
