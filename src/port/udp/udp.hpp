// RoCEv2 on an ordinary user's UDP socket: no RDMA adapter is needed.
#pragma once

#include <memory>
#include <optional>

#include "port/transport.hpp"

namespace fpgacm::port {

struct UdpOptions {
  /// One local IP address. Without it the port serves every address of both families.
  std::optional<Gid> bind;
  /// The peer. If it is on this machine, the port keeps off its address and takes another.
  std::optional<Gid> towards{};
  /// Shares the port with this user's other such ports, in any process. Its owner must keep to
  /// `PortInfo::ids`, and call `claim_requests` to listen.
  bool is_shared = false;
};

/// A bound port has the MTU of its interface. An unbound one has GID zero and the smallest MTU of
/// the interfaces that are up, which suits any peer; `mtu_towards` tells what suits one.
///
/// Packets are read in batches: call `receive` until it is empty before polling `descriptor`.
Result<std::unique_ptr<Transport>> open_udp(const UdpOptions& options);

}  // namespace fpgacm::port
