// How much memory this process may pin, as an adapter's driver counts it.
#pragma once

#include <cstdint>
#include <optional>

namespace fpgacm::os {

/// In bytes. Empty if there is no limit, or CAP_IPC_LOCK lifts it.
std::optional<std::uint64_t> locked_memory_limit();

}  // namespace fpgacm::os
