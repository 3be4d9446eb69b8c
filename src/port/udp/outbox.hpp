// Datagrams that wait to share a system call. A run of them to one peer also shares its way through
// the kernel, as the segments of one message that is cut up at the last moment (GSO).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "port/icrc.hpp"
#include "port/routes.hpp"

namespace fpgacm::port {

class Outbox {
 public:
  /// `family` and `source_port` are the socket's.
  explicit Outbox(int family, std::uint16_t source_port = mad::kRoceV2Port)
      : family_(family), source_port_(source_port) {
    messages_.reserve(kMostMessages);
  }

  /// Encodes a packet for the next `flush`; false if it cannot be. `scope` is the interface of a
  /// link-local path. The outbox must not be full.
  [[nodiscard]] bool add(const mad::Packet& packet, unsigned scope);
  [[nodiscard]] bool is_full() const;
  /// Sends all, and returns an errno for each datagram that did not go.
  std::vector<int> flush(int socket);

 private:
  static constexpr std::size_t kMostMessages = 32;
  /// Small enough to be in the processor's cache still when the kernel copies it.
  static constexpr std::size_t kCapacity = 160 << 10;
  using Buffer = std::array<std::uint8_t, kCapacity>;

  /// All of its segments have one size, except that the last may be shorter.
  struct Message {
    Path path;
    Qpn qpn;  ///< Only one, since a receiver steers the whole by its first datagram.
    unsigned scope = 0;
    std::size_t segment_size = 0;
    std::uint16_t count = 0;
    iovec bytes{};
    SocketAddress peer{};
    alignas(cmsghdr) std::array<std::uint8_t, 128> control{};

    [[nodiscard]] bool has_room_for(std::size_t size) const;
  };

  [[nodiscard]] bool joins_last_message(const mad::Packet& packet, std::size_t size) const;
  [[nodiscard]] bool encode(const mad::Packet& packet, std::size_t size,
                            std::uint16_t identification);
  msghdr header_for(Message& message) const;
  int explain_failure(const Message& message, int error);

  int family_;
  std::uint16_t source_port_;
  bool uses_gso_ = true;
  std::vector<Message> messages_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::size_t end_ = kIcrcHeadroom;
};

}  // namespace fpgacm::port
