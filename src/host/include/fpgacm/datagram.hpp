// Datagrams need no connection. As with UDP, one can be lost, and none is longer than the MTU.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <fpgacm/ids.hpp>
#include <fpgacm/path.hpp>

namespace fpgacm {

/// The well-known datagram service of a peer addressed by IP.
inline constexpr ServiceId kDefaultIpDatagramService = ip_service(PortSpace::kUdp, 7471);

/// Where a datagram goes to, or came from.
struct DatagramAddress {
  Path path{};
  Qpn qpn{};
  QKey qkey{};
};

/// What a peer says of one of its services.
struct LookupResult {
  DatagramAddress address;
  std::vector<std::uint8_t> private_data;  ///< Zero-padded: the wire gives no length.
  ServiceId service{};                     ///< With `kAutoService`, the one that answered.
};

struct ReceivedDatagram {
  std::vector<std::uint8_t> bytes;
  std::optional<std::uint32_t> immediate;
  DatagramAddress sender;  ///< Give it to `Host::send_to` to answer.
};

struct ServeOptions {
  /// Hand out this number, of a UD queue pair or an XRC SRQ of your own, instead of the Host's.
  std::optional<Qpn> qpn{};
  std::vector<std::uint8_t> private_data{};  ///< At most 136 bytes.
  /// From now on `Host::wait` returns, if need be empty, while a datagram waits for `receive_from`.
  bool ends_wait = false;
};

}  // namespace fpgacm
