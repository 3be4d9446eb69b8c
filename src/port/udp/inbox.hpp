// Reads a UDP socket in batches, with those parts of the IP header that the ICRC covers.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "mad/timing.hpp"
#include "port/routes.hpp"
#include "port/udp/datagram.hpp"

namespace fpgacm::port {

class Inbox {
 public:
  /// Borrows the socket. One that is not bound to an address must report each destination.
  Inbox(int socket, const std::optional<LocalAddress>& bound);

  /// Null if none has come. Valid until the next call.
  const UdpDatagram* receive();

  /// Whether datagrams have been read from the kernel and not yet handed out.
  [[nodiscard]] bool has_unread() const { return next_ < filled_ || !segments_.empty(); }
  /// Whether the kernel may have had more than the last batch could take.
  [[nodiscard]] bool was_full() const { return was_full_; }
  /// When the last batch was read.
  [[nodiscard]] Time time() const { return time_; }
  /// Datagrams that the kernel dropped, as of the last one received or the last read in vain.
  [[nodiscard]] std::uint32_t overflows() const { return overflows_ - old_overflows_; }

 private:
  static constexpr std::size_t kMostMessages = 64;
  /// A message is one datagram, or the segments that GRO has merged.
  static constexpr std::size_t kLongestMessage = 0xffff;
  struct Envelope {
    SocketAddress peer;
    iovec data;
    alignas(cmsghdr) std::array<std::uint8_t, 192> control;
  };
  struct alignas(64) Body {
    std::array<std::uint8_t, 64> headroom;
    std::array<std::uint8_t, kLongestMessage> bytes;
  };
  static_assert(sizeof(Body::headroom) >= UdpDatagram::kHeadroom);
  struct Batch {
    std::array<mmsghdr, kMostMessages> messages;
    std::array<Envelope, kMostMessages> envelopes;
    std::array<Body, kMostMessages> bodies;
  };

  void prepare(std::size_t count);
  void read_batch();
  void read_meminfo();
  void note_overflows(std::uint32_t count);
  void open_message();
  void take_control(const cmsghdr& control);

  int socket_;
  std::unique_ptr<Batch> batch_ = std::make_unique_for_overwrite<Batch>();
  UdpDatagram datagram_;
  MutableBytes segments_;  ///< What is left of the open message.
  std::size_t segment_size_ = 0;
  std::size_t next_ = 0;
  std::size_t filled_ = 0;
  std::size_t batch_size_ = kMostMessages;
  bool was_full_ = false;
  Time time_{};
  std::size_t capacity_ = 0;  ///< Of the socket's buffer.
  std::size_t drained_ = 0;   ///< Of that, since the last read in vain.
  std::uint32_t overflows_ = 0;
  std::uint32_t old_overflows_ = 0;  ///< From before we had the socket.
};

}  // namespace fpgacm::port
