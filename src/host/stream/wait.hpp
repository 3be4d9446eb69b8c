// How a user's thread waits for streams.
#pragma once

#include <functional>
#include <span>

#include "host/stream/incoming.hpp"

namespace fpgacm::host {

/// False at the timeout, and an error after a `wake`. There must be a stream, and all of one Host.
/// Where there is a worker it sleeps without the Host's lock; otherwise it serves the Host.
Result<bool> wait_for(std::span<IncomingStream* const> streams, const std::function<bool()>& done,
                      Milliseconds timeout);

}  // namespace fpgacm::host
