#include "port/udp/varied.hpp"

#include <cerrno>
#include <random>

#include "port/icrc.hpp"
#include "port/udp/outbox.hpp"

namespace fpgacm::port {
namespace {

// With Don't Fragment, Linux gives its datagrams identification 0, which their ICRC counts on.
os::Descriptor open_on_any_port(int family, std::uint16_t& port) {
  os::Descriptor socket{::socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const int whole = IP_PMTUDISC_DO;
  const int off = 0;
  ::setsockopt(socket.get(), IPPROTO_IP, IP_MTU_DISCOVER, &whole, sizeof whole);
  if (family == AF_INET6) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  SocketAddress address = socket_address(family, Gid{}, 0);
  socklen_t size = sizeof address;
  if (::bind(socket.get(), &address.any, size) != 0 ||
      ::getsockname(socket.get(), &address.any, &size) != 0) {
    return {};
  }
  port = port_of(address);
  return socket;
}

}  // namespace

VariedSender::VariedSender(int family, Variety wanted)
    : family_(family), identification_(static_cast<std::uint16_t>(std::random_device{}())) {
  if (wanted.source_port) other_port_ = open_on_any_port(family, source_port_);
  if (wanted.ip_identification)
    raw_ = os::Descriptor{::socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW)};
}

std::optional<int> VariedSender::send(const mad::Packet& packet, unsigned scope) {
  if (raw_ && packet.path.remote_gid.is_ipv4()) {
    if (++identification_ == 0) ++identification_;  // Linux would put its own in place of 0.
    mad::Octets<mad::kMaxFrameSize> storage;
    const auto frame = mad::encode_frame(
        {mad::Link::kRoceV2, source_port_, fast_crc32, identification_}, packet, storage);
    if (!frame) return EMSGSIZE;
    const SocketAddress peer = socket_address(AF_INET, packet.path.remote_gid, 0);
    return ::sendto(raw_.get(), frame->data(), frame->size(), 0, &peer.any, sizeof peer) < 0 ? errno
                                                                                             : 0;
  }
  if (!other_port_) return std::nullopt;
  Outbox outbox{family_, source_port_};
  if (!outbox.add(packet, scope)) return EMSGSIZE;
  const std::vector<int> errors = outbox.flush(other_port_.get());
  return errors.empty() ? 0 : errors.front();
}

std::optional<Gid> VariedSender::take_stray(MutableBytes& datagram) {
  SocketAddress peer{};
  socklen_t size = sizeof peer;
  const ssize_t count =
      ::recvfrom(other_port_.get(), datagram.data(), datagram.size(), 0, &peer.any, &size);
  if (count < 0) return std::nullopt;
  datagram = datagram.first(static_cast<std::size_t>(count));
  return gid_of(peer.any);
}

}  // namespace fpgacm::port
