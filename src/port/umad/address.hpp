// Paths to and from the addresses of libibumad, which name P_Keys and GIDs by index.
#pragma once

#include <infiniband/umad.h>

#include <optional>

#include "port/umad/port.hpp"

namespace fpgacm::port {

/// Fails if the path's P_Key, or the local GID of a global path, is not one of the port's.
Result<ib_mad_addr_t> address_of(const UmadPort& port, const mad::Packet& packet);

/// Empty if an index names nothing in the port's tables as we last read them.
std::optional<Path> path_of(const UmadPort& port, const ib_mad_addr_t& address);

}  // namespace fpgacm::port
