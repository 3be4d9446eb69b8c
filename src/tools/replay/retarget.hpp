// Rewrites a script so that its active side can be sent from this port, now.
#pragma once

#include <cstdint>

#include "tools/replay/script.hpp"

namespace fpgacm::replay {

/// The active side gets new IDs, TIDs and QPNs, so that no peer takes it for an earlier run, and
/// every REQ gets this GUID and path. The passive side's quotes of them change to suit.
Script retarget(const Script& script, const Path& path, Guid ca_guid, std::uint64_t seed);

}  // namespace fpgacm::replay
