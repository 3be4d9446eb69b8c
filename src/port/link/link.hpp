// The link transport: a board's own port on a cable, with nothing borrowed from the host's stack.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "port/link/cable.hpp"
#include "port/transport.hpp"

namespace fpgacm::port {

/// Raw InfiniBand frames. The node's GUID is the port's. Nothing passes until `await_active`.
Result<std::unique_ptr<Transport>> open_infiniband_link(const CableName& name, Guid guid);

/// Raw Ethernet frames, from the MAC that the GUID gives. `vlan` is 0 for none.
Result<std::unique_ptr<Transport>> open_ethernet_link(const CableName& name, Guid guid,
                                                      const Gid& address, std::uint16_t vlan);

/// Answers the subnet manager until it has made the port Active.
Result<> await_active(Transport& link, Time deadline);

}  // namespace fpgacm::port
