// Plays the active side of a script at a live peer, and holds its answers against the trace.
#pragma once

#include <functional>

#include <fpgacm/host.hpp>
#include <fpgacm/replay.hpp>

#include "port/transport.hpp"
#include "tools/replay/script.hpp"

namespace fpgacm::replay {

struct LiveOptions {
  Peer peer;
  PathOptions path;
  Milliseconds timeout = kDefaultTimeout;  ///< For the path and the whole trace.
  /// Called before the connections that are left are closed, which takes a second at most.
  std::function<void()> before_closing;
};

Result<Replay> play_at(port::Transport& port, const Script& script, const LiveOptions& options);

}  // namespace fpgacm::replay
