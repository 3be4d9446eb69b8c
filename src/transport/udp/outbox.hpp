// Datagrams that wait to share a system call. A run of them to one peer also shares its way through
// the kernel, as a "train" that is cut up at the last moment (UDP_SEGMENT).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "transport/udp/socket.hpp"

namespace fpgacm::transport {

class Outbox {
 public:
  /// `family` and `source_port` are the socket's.
  explicit Outbox(int family, std::uint16_t source_port = mad::kRoceV2Port)
      : family_(family), source_port_(source_port) {
    trains_.reserve(kMostTrains);
  }

  /// Encodes a packet for the next `flush`; false if it cannot be. `scope` is the interface of a
  /// link-local path. The outbox must not be full.
  [[nodiscard]] bool add(const mad::Packet& packet, unsigned scope);
  [[nodiscard]] bool is_full() const;
  /// Sends all, and returns an errno for each datagram that did not go.
  std::vector<int> flush(int socket);

 private:
  static constexpr std::size_t kMostTrains = 32;
  /// Small enough to be in the processor's cache still when the kernel copies it.
  static constexpr std::size_t kCapacity = 160 << 10;
  using Buffer = std::array<std::uint8_t, kCapacity>;

  /// All of its datagrams have one size, except that the last may be shorter.
  struct Train {
    Path path;
    unsigned scope = 0;
    std::size_t datagram_size = 0;
    std::uint16_t count = 0;
    iovec bytes{};
    SocketAddress peer{};
    UdpSocket::Control control{};

    [[nodiscard]] bool has_room_for(std::size_t size) const;
  };

  [[nodiscard]] bool joins_last_train(const mad::Packet& packet, std::size_t size) const;
  [[nodiscard]] bool encode(const mad::Packet& packet, std::uint16_t identification);
  msghdr message_for(Train& train) const;
  int explain_failure(const Train& train, int error);

  int family_;
  std::uint16_t source_port_;
  bool makes_trains_ = true;
  std::vector<Train> trains_;
  std::unique_ptr<Buffer> buffer_ = std::make_unique_for_overwrite<Buffer>();
  std::size_t end_ = UdpSocket::kHeadroom;
};

}  // namespace fpgacm::transport
