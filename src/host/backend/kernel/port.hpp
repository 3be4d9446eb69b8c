// A port that moves no packets: all that the kernel back end needs to connect and listen.
#pragma once

#include <memory>

#include "port/umad/port.hpp"

namespace fpgacm::host {

/// It needs no access to the umad device. Sending and claiming the CM fail with `why_not`.
std::unique_ptr<port::Transport> make_silent_port(port::UmadPort port,
                                                  const port::UmadOptions& options, Error why_not);

}  // namespace fpgacm::host
