// Ways to connect queue pairs with no CM: see docs/other-boards.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

namespace fpgacm {

/// How the two sides learn of each other's queue pair.
enum class Exchange : std::uint8_t {
  kCm,
  kUdp,       ///< One datagram each way. The peer is an IP address, also on InfiniBand.
  kPingpong,  ///< The TCP exchange of `ibv_rc_pingpong`. The peer is an IP address.
  kManual,    ///< Nothing is sent: `connect` takes `ConnectOptions::manual`.
};

std::string to_string(Exchange exchange);

struct ExchangeOptions {
  Exchange kind = Exchange::kCm;
  std::uint16_t port = 0;  ///< 0 is UDP port 18516, or TCP port 18515.
  /// With `kUdp`, an upper limit. The other two cannot agree on one, so this is the MTU, and the
  /// peer must have the same; by default 1024. `PathOptions::mtu` overrides it.
  std::optional<Mtu> mtu{};
  /// Of our own packets: no exchange tells it to the peer. `PathOptions::traffic_class` overrides
  /// it.
  std::uint8_t traffic_class = 0;
};

/// A peer's queue pair that is set up by other means. `QpOptions::psn` is then required too.
struct ManualPeer {
  Qpn qpn{};
  Psn send_psn{};  ///< The first PSN that we send, and so the first that the peer must expect.
};

}  // namespace fpgacm
