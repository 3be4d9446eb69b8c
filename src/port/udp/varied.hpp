// Sends as Linux's own RoCE does: from a port of no meaning, with an IP identification that counts.
// It takes a system call a packet, so it is for tests of a peer and not for data.
#pragma once

#include <cstdint>
#include <optional>

#include "os/descriptor.hpp"
#include "port/routes.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

class VariedSender {
 public:
  /// `family` is that of the port's own socket.
  VariedSender(int family, Variety wanted);

  /// Only a raw socket can choose the identification, and that takes CAP_NET_RAW.
  [[nodiscard]] Variety variety() const {
    return {static_cast<bool>(other_port_), static_cast<bool>(raw_)};
  }
  /// 0 or an errno. Empty if nothing of this packet can be varied.
  std::optional<int> send(const mad::Packet& packet, unsigned scope);

  /// The sender of a datagram that has come to our source port, where no answer belongs.
  std::optional<Gid> take_stray(MutableBytes& datagram);
  [[nodiscard]] int descriptor() const { return other_port_.get(); }
  [[nodiscard]] std::uint16_t source_port() const { return source_port_; }

 private:
  int family_;
  os::Descriptor other_port_;
  os::Descriptor raw_;
  std::uint16_t source_port_ = mad::kRoceV2Port;
  std::uint16_t identification_;
};

}  // namespace fpgacm::port
