// A socket on port 4791 that shows and sets those parts of the IP header that the ICRC covers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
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

  struct alignas(cmsghdr) Control : std::array<std::uint8_t, 192> {};

  struct Arrival {
    Path path;  ///< The addresses and the traffic class, as this end sees them.
    std::uint16_t source_port = 0;
    unsigned interface = 0;
    std::uint16_t place = 0;  ///< Among the datagrams that the kernel handed over as one train.
    MutableBytes bytes;       ///< The headroom, then the datagram.
    bool usable = true;       ///< False if it was cut short, or was sent to many hosts.
  };

  static Result<UdpSocket> open(const std::optional<LocalAddress>& local);

  /// Null if none has come. Valid until the next call.
  const Arrival* receive();

  /// Whether datagrams have been read from the kernel and not yet handed out.
  [[nodiscard]] bool has_backlog() const { return next_ < filled_ || is_inside_train(); }
  /// Datagrams that the kernel dropped, as of the last one received.
  [[nodiscard]] std::uint32_t overflows() const { return overflows_; }
  [[nodiscard]] int family() const { return family_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

 private:
  static constexpr std::size_t kBatch = 32;
  static constexpr std::size_t kLongestMessage = 0xffff;
  struct Slot {
    SocketAddress peer;
    iovec data;
    Control control;
    std::array<std::uint8_t, kHeadroom + kLongestMessage> bytes;
  };
  using Slots = std::array<Slot, kBatch>;

  UdpSocket(os::Descriptor socket, int family);
  void read_batch();
  void open_message();
  void take_control(const cmsghdr& control);
  [[nodiscard]] bool is_inside_train() const { return unread_.size() > kHeadroom; }

  os::Descriptor socket_;
  int family_;
  std::unique_ptr<Slots> slots_ = std::make_unique_for_overwrite<Slots>();
  std::vector<mmsghdr> messages_ = std::vector<mmsghdr>(kBatch);
  Arrival arrival_;
  MutableBytes unread_;  ///< Headroom, then the rest of the open message.
  std::size_t datagram_size_ = 0;
  std::size_t next_ = 0;
  std::size_t filled_ = 0;
  std::uint32_t overflows_ = 0;
};

}  // namespace fpgacm::transport
