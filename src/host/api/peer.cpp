// Peers and back ends to and from text.
#include <fpgacm/host.hpp>

#include "text/format.hpp"

namespace fpgacm {

Result<Peer> parse_peer(std::string_view text) {
  // A GUID first: eight bytes with colons would also pass for an IPv6 address.
  if (const auto guid = parse_guid(text)) return Peer{*guid};
  const auto gid = parse_gid(text);
  if (gid && !gid->is_zero() && *gid != Gid::from_ipv4(0)) return Peer{*gid};
  return text::invalid_argument(
      text::quote(text) + " is not a peer's GUID, GID or IP address",
      "Write it as 0x0002c90300a1b2c3, 0002:c903:00a1:b2c3, fe80::2:c903:a1:b2c3 or 192.0.2.7");
}

std::string to_string(const Peer& peer) {
  return std::visit([](const auto& address) { return to_string(address); }, peer);
}

}  // namespace fpgacm
