// The path that the active side of a trace had when it sent a REQ.
#pragma once

#include <optional>

#include "tools/replay/script.hpp"

namespace fpgacm::replay {

/// From our SA client if the trace has the SA's answer; otherwise from the packet's headers, and
/// from the REQ only what those lack. Empty if the SA's answer cannot be used.
std::optional<Path> path_for(const Script& script, const Step& req);

}  // namespace fpgacm::replay
