// The plain UDP and TCP sockets of the exchanges. None of them ever blocks.
#pragma once

#include <optional>
#include <string>

#include <fpgacm/error.hpp>

#include "fpga_ref/exchange/responder.hpp"
#include "os/descriptor.hpp"
#include "port/routes.hpp"

namespace fpgacm::host {

class ExchangeSocket {
 public:
  /// `type` is SOCK_DGRAM or SOCK_STREAM. A zero address is all, of both families; port 0 is any.
  static Result<ExchangeSocket> open(int type, const Gid& ip, std::uint16_t port);

  // These three return zero, or the errno.
  [[nodiscard]] int start_connect(const ref::UdpAddress& to) const;
  [[nodiscard]] int send(const ref::ExchangeDatagram& datagram) const;
  [[nodiscard]] int listen() const;

  /// The next datagram, cut to fit `room`.
  std::optional<Bytes> receive(MutableBytes room, ref::UdpAddress& from) const;
  [[nodiscard]] int get() const { return socket_.get(); }
  os::Descriptor release() { return std::move(socket_); }

 private:
  ExchangeSocket(os::Descriptor socket, int family) : socket_(std::move(socket)), family_(family) {}

  os::Descriptor socket_;
  int family_;
};

std::string words_of(const ref::UdpAddress& address);

}  // namespace fpgacm::host
