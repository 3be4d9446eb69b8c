#include "host/backend/exchange/socket.hpp"

#include <cerrno>

#include "text/format.hpp"

namespace fpgacm::host {
namespace {

using port::socket_address;
using port::SocketAddress;

int errno_of(ssize_t result) { return result < 0 ? errno : 0; }

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

Result<ExchangeSocket> ExchangeSocket::open(int type, const Gid& ip, std::uint16_t port) {
  const auto make = [&](int family) {
    return ExchangeSocket{os::Descriptor{socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)},
                          family};
  };
  ExchangeSocket made = make(port::family_of(ip));
  if (made.get() < 0 && ip.is_zero()) made = make(AF_INET);  // A kernel without IPv6.
  if (made.get() < 0) return text::system_error("cannot open a socket for the exchange", errno);
  if (made.family_ == AF_INET6) set_option(made.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (type == SOCK_STREAM) set_option(made.get(), SOL_SOCKET, SO_REUSEADDR, 1);

  const auto local = ip.is_link_local() ? port::find_local_address(ip) : std::nullopt;
  const SocketAddress address = socket_address(made.family_, ip, port, local ? local->index : 0);
  if (bind(made.get(), &address.any, sizeof address) == 0) return made;
  const int error = errno;
  return text::system_error(
      fmt::format("cannot use {} port {}", type == SOCK_STREAM ? "TCP" : "UDP", port), error,
      text::advice("Stop the program that has it, or choose another with {}",
                   OptionId::kExchangePort));
}

int ExchangeSocket::start_connect(const ref::UdpAddress& to) const {
  const SocketAddress address = socket_address(family_, to.ip, to.port, to.interface);
  const int error = errno_of(connect(get(), &address.any, sizeof address));
  return error == EINPROGRESS ? 0 : error;
}

int ExchangeSocket::send(const ref::ExchangeDatagram& datagram) const {
  mad::Octets<mad::ExchangeMessage::kSize> bytes{};
  if (!mad::encode_at(datagram.message, bytes)) return EINVAL;
  const ref::UdpAddress& to = datagram.peer;
  if (family_ == AF_INET && !to.ip.is_ipv4()) return EAFNOSUPPORT;
  const SocketAddress address = socket_address(family_, to.ip, to.port, to.interface);
  return errno_of(sendto(get(), bytes.data(), bytes.size(), 0, &address.any, sizeof address));
}

int ExchangeSocket::listen() const { return errno_of(::listen(get(), SOMAXCONN)); }

std::optional<Bytes> ExchangeSocket::receive(MutableBytes room, ref::UdpAddress& from) const {
  SocketAddress address{};
  socklen_t size = sizeof address;
  const ssize_t length = recvfrom(get(), room.data(), room.size(), 0, &address.any, &size);
  if (length < 0) return std::nullopt;
  from = {port::gid_of(address.any), port::port_of(address),
          family_ == AF_INET6 ? address.v6.sin6_scope_id : 0};
  return room.first(static_cast<std::size_t>(length));
}

std::string words_of(const ref::UdpAddress& address) {
  return fmt::format("{} port {}", address.ip, address.port);
}

}  // namespace fpgacm::host
