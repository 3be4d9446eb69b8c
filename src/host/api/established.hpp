// What makes a blocking call of `start_connect` or `start_accept`.
#pragma once

#include <fpgacm/host.hpp>

#include "host/core.hpp"

namespace fpgacm::host {

/// Gives `started` back once its handshake is over. It needs the Host's lock.
Result<Connection> await_established(Core& core, Result<Connection> started, Time deadline);

}  // namespace fpgacm::host
