// SMPs on a unix: cable, at whose other end a simulated board plugs in as it would into a switch.
#pragma once

#include <string_view>

#include "port/smp_port.hpp"

namespace fpgacm::port {

/// Listens at "unix:PATH" until one board has plugged in, and then removes the socket.
Result<std::unique_ptr<SmpPort>> await_board(std::string_view cable, Duration patience);

}  // namespace fpgacm::port
