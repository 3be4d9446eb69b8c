#include "bench/sockets.hpp"

#include <thread>

#include "port/routes.hpp"

namespace fpgacm::bench {

os::Descriptor bound_socket(const os::Descriptor& network, int type, const Gid& address) {
  const Inside inside{network};
  os::Descriptor socket{::socket(AF_INET, type | SOCK_CLOEXEC, 0)};
  set_option(socket, SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = kLongestSilence.count()});
  const auto local = port::socket_address(AF_INET, address, mad::kRoceV2Port);
  require(::bind(socket.get(), &local.any, sizeof local) == 0, "port 4791 is free");
  return socket;
}

Messages::Messages(std::size_t count) : buffers(count), pieces(count), headers(count) {
  for (std::size_t i = 0; i < count; ++i) {
    pieces[i] = {buffers[i].data(), buffers[i].size()};
    headers[i].msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1};
  }
}

Flow tcp_flow(const Wire& wire) {
  constexpr std::size_t kBlock = 128 << 10;
  const os::Descriptor host = bound_socket(wire.hosts_side(), SOCK_STREAM, Wire::kHost);
  const os::Descriptor board = bound_socket(wire.boards_side(), SOCK_STREAM, Wire::board(0));
  const auto address = port::socket_address(AF_INET, Wire::kHost, mad::kRoceV2Port);
  require(::listen(host.get(), 1) == 0, "the socket listens");
  require(::connect(board.get(), &address.any, sizeof address) == 0, "the socket connects");
  set_option(board, SOL_SOCKET, SO_SNDTIMEO, timeval{.tv_sec = kLongestSilence.count()});
  const std::jthread sender{[&] {
    const std::vector<std::uint8_t> block(kBlock, 1);
    while (::send(board.get(), block.data(), block.size(), MSG_NOSIGNAL) > 0) continue;
  }};
  // Closing this resets the connection, which ends the sender.
  const os::Descriptor accepted{::accept4(host.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  std::vector<std::uint8_t> block(kBlock);
  return measure([&] {
    const ssize_t size = ::recv(accepted.get(), block.data(), block.size(), 0);
    require(size > 0, "TCP flows");
    return static_cast<std::size_t>(size);
  });
}

}  // namespace fpgacm::bench
