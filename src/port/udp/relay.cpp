#include "port/udp/relay.hpp"

#include <array>
#include <cstring>

#include "port/routes.hpp"

namespace fpgacm::port {
namespace {

struct [[gnu::packed]] RelayTrailer {
  std::uint32_t interface;
  std::uint16_t source_port;
  std::uint8_t traffic_class;
  mad::Octets<16> source;
  RelayKey key;
};
static_assert(sizeof(RelayTrailer) % 4 != 0);

}  // namespace

bool relay(int socket, int family, const UdpDatagram& packet, const RelayKey& key) {
  RelayTrailer trailer{packet.interface, packet.source_port, packet.traffic_class,
                       packet.source.bytes, key};
  SocketAddress to = socket_address(family, packet.destination, mad::kRoceV2Port, packet.interface);
  std::array<iovec, 2> parts{
      {{packet.bytes.data(), packet.bytes.size()}, {&trailer, sizeof trailer}}};
  const msghdr message{.msg_name = &to,
                       .msg_namelen = sizeof to,
                       .msg_iov = parts.data(),
                       .msg_iovlen = parts.size()};
  return ::sendmsg(socket, &message, 0) > 0;
}

std::optional<UdpDatagram> relayed_packet(const UdpDatagram& datagram, const RelayKey& key) {
  RelayTrailer trailer{};
  if (datagram.bytes.size() < sizeof trailer) return std::nullopt;
  std::memcpy(&trailer, datagram.bytes.last(sizeof trailer).data(), sizeof trailer);
  UdpDatagram packet = datagram;
  packet.bytes = datagram.bytes.first(datagram.bytes.size() - sizeof trailer);
  packet.source.bytes = trailer.source;
  packet.interface = trailer.interface;
  packet.source_port = trailer.source_port;
  packet.traffic_class = trailer.traffic_class;
  return trailer.key == key && packet.is_packet() ? std::optional{packet} : std::nullopt;
}

}  // namespace fpgacm::port
