#include "bench/socket_flows.hpp"

#include <netinet/udp.h>

#include <vector>

#include "bench/rate.hpp"
#include "mad/frame.hpp"
#include "transport/routes.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::size_t kTcpBlock = 128 << 10;
constexpr std::size_t kChunk = 64 << 10;
constexpr std::size_t kOverhead = mad::Bth::kSize + mad::kIcrcSize;
constexpr std::size_t kLongestDatagram = 65'507;

void set_option(const os::Descriptor& socket, int level, int name, const auto& value) {
  require(::setsockopt(socket.get(), level, name, &value, sizeof value) == 0, "an option is set");
}

os::Descriptor socket_in(const os::Descriptor& network, int type) {
  const Inside inside{network};
  os::Descriptor socket{::socket(AF_INET, type | SOCK_CLOEXEC, 0)};
  set_option(socket, SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 5});
  return socket;
}

struct Sockets {
  Sockets(const Wire& wire, int type)
      : host(socket_in(wire.hosts_side(), type)), board(socket_in(wire.boards_side(), type)) {
    const auto address = transport::socket_address(AF_INET, Wire::kHost, mad::kRoceV2Port);
    require(::bind(host.get(), &address.any, sizeof address) == 0, "the port is free");
    require(type != SOCK_STREAM || ::listen(host.get(), 1) == 0, "the socket listens");
    require(::connect(board.get(), &address.any, sizeof address) == 0, "the socket connects");
  }

  os::Descriptor host;
  os::Descriptor board;
};

/// Messages for sendmmsg or recvmmsg, each with a buffer of its own.
struct Messages {
  explicit Messages(const std::vector<std::size_t>& sizes)
      : buffers(sizes.size()), pieces(sizes.size()), headers(sizes.size()) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      buffers[i].assign(sizes[i], 1);
      pieces[i] = {buffers[i].data(), sizes[i]};
      headers[i].msg_hdr = {.msg_iov = &pieces[i], .msg_iovlen = 1};
    }
  }

  std::vector<std::vector<std::uint8_t>> buffers;
  std::vector<iovec> pieces;
  std::vector<mmsghdr> headers;
};

// A WRITE's first and last packets have more headers than the rest, so they cannot be segmented
// with them. Here they go alone, at the others' size.
std::vector<std::size_t> messages_of_a_chunk(std::size_t payload, bool offload) {
  const std::size_t size = payload + kOverhead;
  const std::size_t packets = kChunk / payload;
  if (offload) return {size, (packets - 2) * size, size};
  std::vector<std::size_t> sizes(packets, size);
  return sizes;
}

}  // namespace

double tcp_rate(const Wire& wire) {
  const Sockets sockets{wire, SOCK_STREAM};
  const std::jthread sender{[&] {
    const std::vector<std::uint8_t> block(kTcpBlock, 1);
    while (::send(sockets.board.get(), block.data(), block.size(), MSG_NOSIGNAL) > 0) continue;
  }};
  // Closing this resets the connection, which ends the sender.
  const os::Descriptor accepted{::accept4(sockets.host.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  std::vector<std::uint8_t> block(kTcpBlock);
  return rate_of([&] {
    const ssize_t size = ::recv(accepted.get(), block.data(), block.size(), 0);
    require(size > 0, "TCP flows");
    return static_cast<std::size_t>(size);
  });
}

double bare_udp_rate(const Wire& wire, std::size_t payload, bool offload) {
  constexpr std::size_t kBatch = 32;
  const std::size_t size = payload + kOverhead;
  const Sockets sockets{wire, SOCK_DGRAM};
  set_option(sockets.host, SOL_SOCKET, SO_RCVBUFFORCE, 8 << 20);
  if (offload) {
    set_option(sockets.host, IPPROTO_UDP, UDP_GRO, 1);
    set_option(sockets.board, IPPROTO_UDP, UDP_SEGMENT, static_cast<int>(size));
  }
  const std::jthread sender{[&](const std::stop_token& stop) {
    Messages out{messages_of_a_chunk(payload, offload)};
    const auto count = static_cast<unsigned>(out.headers.size());
    while (!stop.stop_requested()) ::sendmmsg(sockets.board.get(), out.headers.data(), count, 0);
  }};
  Messages in{std::vector<std::size_t>(kBatch, offload ? kLongestDatagram : size)};
  return rate_of([&] {
    const int count =
        ::recvmmsg(sockets.host.get(), in.headers.data(), kBatch, MSG_WAITFORONE, nullptr);
    require(count > 0, "UDP flows");
    std::size_t bytes = 0;
    for (const mmsghdr& message : std::span{in.headers}.first(count)) bytes += message.msg_len;
    return bytes / size * payload;
  });
}

}  // namespace fpgacm::bench
