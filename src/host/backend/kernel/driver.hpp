// The back end that leaves the handshake to Linux's CM, through librdmacm.
#pragma once

#include <memory>
#include <optional>

#include "host/backend/driver.hpp"

namespace fpgacm::host {

/// On InfiniBand, listeners take the port's GID. On RoCE they take `bind` alone, or else
/// every address of the port.
Result<std::unique_ptr<Driver>> make_kernel_driver(const Environment& environment,
                                                   const std::optional<Gid>& bind);

}  // namespace fpgacm::host
