// Has Linux find a neighbour's MAC address, and tells when it has.
#pragma once

#include <fpgacm/error.hpp>
#include <fpgacm/path.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::host {

/// A MAD to an address that answers no ARP would hold the memory of the Host's socket for 3 s, and
/// on umad block its thread. So a socket of its own first sends an empty datagram to the discard
/// port, which leaves that socket's queue once the address is known.
class NeighbourProbe {
 public:
  enum class State : std::uint8_t { kWaiting, kKnown, kAbsent };

  static Result<NeighbourProbe> send(const Path& path);
  [[nodiscard]] State state() const;

 private:
  explicit NeighbourProbe(os::Descriptor socket) : socket_(std::move(socket)) {}

  os::Descriptor socket_;  ///< None if a firewall stopped the datagram.
};

}  // namespace fpgacm::host
