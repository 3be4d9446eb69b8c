// A UDP socket on port 4791 of a loopback address, with a system call for each batch of datagrams.
#pragma once

#include <array>

#include "bench/bench.hpp"
#include "mad/frame.hpp"
#include "os/descriptor.hpp"
#include "port/routes.hpp"

namespace fpgacm::bench {

class BatchSocket {
 public:
  /// The BTH, DETH, MAD and ICRC.
  static constexpr std::size_t kSize =
      mad::Bth::kSize + mad::Deth::kSize + mad::kMadSize + mad::kIcrcSize;
  using Datagram = mad::Octets<kSize>;

  /// All that it sends goes to `path.remote_gid`.
  explicit BatchSocket(const Path& path)
      : socket_(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)),
        peer_(port::socket_address(AF_INET, path.remote_gid, mad::kRoceV2Port)) {
    const auto local = port::socket_address(AF_INET, path.local_gid, mad::kRoceV2Port);
    require(::bind(socket_.get(), &local.any, sizeof local) == 0, "UDP port 4791 is free");
    set(IPPROTO_IP, IP_MTU_DISCOVER, int{IP_PMTUDISC_DO});  // As RoCEv2 has it.
    set(SOL_SOCKET, SO_RCVBUF, 1 << 20);
    set(SOL_SOCKET, SO_RCVTIMEO, timeval{.tv_sec = 5});
    for (std::size_t i = 0; i < kBatch; ++i) {
      in_.point(i, nullptr);
      out_.point(i, &peer_);
    }
  }

  /// Waits for one, and takes all that have come. Empty after 5 s of silence.
  std::span<Datagram> receive() {
    const int count =
        ::recvmmsg(socket_.get(), in_.headers.data(), kBatch, MSG_WAITFORONE, nullptr);
    return std::span{in_.datagrams}.first(std::max(count, 0));
  }

  /// The next one to send, for the caller to fill in.
  Datagram& queue() {
    if (queued_ == kBatch) flush();
    return out_.datagrams[queued_++];
  }

  void flush() {
    if (queued_ == 0) return;
    const int sent = ::sendmmsg(socket_.get(), out_.headers.data(), queued_, 0);
    require(sent == static_cast<int>(std::exchange(queued_, 0)), "the whole batch is sent");
  }

 private:
  static constexpr unsigned kBatch = 32;

  struct Batch {
    void point(std::size_t i, port::SocketAddress* to) {
      pieces[i] = {datagrams[i].data(), kSize};
      headers[i].msg_hdr = {.msg_name = to,
                            .msg_namelen = static_cast<socklen_t>(to != nullptr ? sizeof *to : 0),
                            .msg_iov = &pieces[i],
                            .msg_iovlen = 1};
    }

    std::array<Datagram, kBatch> datagrams{};
    std::array<iovec, kBatch> pieces{};
    std::array<mmsghdr, kBatch> headers{};
  };

  void set(int level, int name, const auto& value) {
    require(::setsockopt(socket_.get(), level, name, &value, sizeof value) == 0,
            "an option is set");
  }

  os::Descriptor socket_;
  port::SocketAddress peer_;
  Batch in_;
  Batch out_;
  unsigned queued_ = 0;
};

}  // namespace fpgacm::bench
