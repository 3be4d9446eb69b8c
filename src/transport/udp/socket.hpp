// A socket on port 4791 that shows and sets those parts of the IP header that the ICRC covers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "mad/frame.hpp"
#include "os/descriptor.hpp"
#include "transport/routes.hpp"

namespace fpgacm::transport {

class UdpSocket {
 public:
  /// Room ahead of each datagram for the caller to rebuild its IPv6 and UDP headers.
  static constexpr std::size_t kHeadroom = mad::Grh::kSize + mad::UdpHeader::kSize;

  struct Arrival {
    Path path;  ///< The addresses and the traffic class, as this end sees them.
    std::uint16_t source_port = 0;
    unsigned interface = 0;
    MutableBytes bytes;  ///< The headroom, then the datagram. Valid until the next `receive`.
    bool usable = true;  ///< False if it was cut short, or was sent to many hosts.
  };

  static Result<UdpSocket> open(const std::optional<LocalAddress>& local);

  /// Copies a datagram for the next `flush`. `scope` is the interface of a link-local path.
  void queue(const Path& path, unsigned scope, Bytes datagram);
  [[nodiscard]] bool queue_is_full() const { return queued_ == kBatch; }
  /// Sends the queue, and returns an errno for each datagram that did not go.
  std::vector<int> flush();
  std::optional<Arrival> receive();

  /// Whether datagrams have been read from the kernel and not yet handed out.
  [[nodiscard]] bool has_backlog() const { return next_ < filled_; }
  /// Datagrams that the kernel dropped, as of the last one received.
  [[nodiscard]] std::uint32_t overflows() const { return overflows_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  static constexpr std::size_t kBatch = 32;
  struct alignas(cmsghdr) Control : std::array<std::uint8_t, 160> {};
  struct Slot {
    SocketAddress peer;
    iovec data;
    Control control;
    std::array<std::uint8_t, kHeadroom + mad::kMaxFrameSize> bytes;
  };

  struct Batch {
    std::vector<Slot> slots = std::vector<Slot>(kBatch);
    std::vector<mmsghdr> messages = std::vector<mmsghdr>(kBatch);
  };

  UdpSocket(os::Descriptor socket, int family);
  void read_batch();
  void take_control(const cmsghdr& control, Arrival& arrival);

  os::Descriptor socket_;
  int family_;
  Batch out_;
  std::size_t queued_ = 0;
  Batch in_;
  std::size_t next_ = 0;
  std::size_t filled_ = 0;
  std::uint32_t overflows_ = 0;
};

}  // namespace fpgacm::transport
