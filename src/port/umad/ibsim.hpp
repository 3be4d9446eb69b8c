// What the ibsim fabric simulator needs and a real port must never get.
#pragma once

#include <cstddef>
#include <span>

#include "os/descriptor.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

/// True if ibsim's preload library is in this process. It then stands in for every adapter.
bool under_ibsim();

/// ibsim gives unsolicited MADs, and so all CM messages, only to a client that holds the port's
/// issm device. On a real port that would announce a subnet manager, so there this does nothing.
/// Keep the descriptor for as long as the port is open.
Result<os::Descriptor> receive_unsolicited_under_ibsim(int umad_port, const PortInfo& port);

/// As `Transport::wait`. Given one of its own descriptors, ibsim's poll watches no other and
/// sleeps through signals, so this looks at it only in passing, every millisecond.
bool wait_under_ibsim(int umad_port, Time deadline, std::span<const int> others,
                      const os::Sleeper& sleep);

/// ibsim 0.10 delivers only this much of a MAD. In place of the rest come bytes of its own heap.
inline constexpr std::size_t kIbsimIntactBytes = 224;

}  // namespace fpgacm::port
