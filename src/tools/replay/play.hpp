// Plays one side of a script on virtual time.
#pragma once

#include <fpgacm/replay.hpp>

#include "tools/replay/script.hpp"

namespace fpgacm::replay {

/// With a null `implementation`, our engine or the reference device plays.
Result<Replay> play(const Script& script, Side side, Implementation* implementation = nullptr);

/// A replay that compared nothing proves nothing, so that is an error.
Result<Replay> unless_empty(const Replay& replay, Role role);

}  // namespace fpgacm::replay
