// A UDP datagram as it came, with what the socket shows of its headers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <fpgacm/ids.hpp>

#include "port/icrc.hpp"

namespace fpgacm::port {

struct UdpDatagram {
  /// The bytes ahead of `bytes` that its holder may overwrite, to put headers there.
  static constexpr std::size_t kHeadroom = kIcrcHeadroom;

  Gid source;
  Gid destination;
  MutableBytes bytes;
  unsigned interface = 0;
  std::uint16_t source_port = 0;
  std::uint8_t traffic_class = 0;
  bool usable = true;  ///< False if it was cut short, or was sent to many hosts.
  /// GRO put it behind another, so the kernel did not look at it to choose the socket.
  bool was_merged = false;

  /// Whether it has a size that a packet can have. Only then do the other two mean anything.
  [[nodiscard]] bool is_packet() const {
    constexpr std::size_t kLongest = mad::kMaxFrameSize - mad::Grh::kSize - mad::UdpHeader::kSize;
    return usable && bytes.size() % 4 == 0 && bytes.size() >= mad::Bth::kSize + mad::kIcrcSize &&
           bytes.size() <= kLongest;
  }
  [[nodiscard]] std::uint8_t opcode() const { return bytes[0]; }
  [[nodiscard]] Qpn qpn() const {
    return Qpn{static_cast<std::uint32_t>(bytes[5] << 16U | bytes[6] << 8U | bytes[7])};
  }
};

/// A copy that outlasts the socket's buffer.
class StoredDatagram {
 public:
  StoredDatagram() = default;
  explicit StoredDatagram(const UdpDatagram& datagram)
      : datagram_(datagram), storage_(UdpDatagram::kHeadroom + datagram.bytes.size()) {
    datagram_.bytes = MutableBytes{storage_}.subspan(UdpDatagram::kHeadroom);
    std::ranges::copy(datagram.bytes, datagram_.bytes.begin());
  }
  StoredDatagram(const StoredDatagram&) = delete;
  StoredDatagram& operator=(const StoredDatagram&) = delete;
  StoredDatagram(StoredDatagram&&) = default;
  StoredDatagram& operator=(StoredDatagram&&) = default;
  ~StoredDatagram() = default;

  [[nodiscard]] const UdpDatagram& get() const { return datagram_; }

 private:
  UdpDatagram datagram_;
  std::vector<std::uint8_t> storage_;
};

}  // namespace fpgacm::port
