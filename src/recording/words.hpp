// What a recorder says of gaps and of a transfer that failed.
#pragma once

#include <cstdint>
#include <string>

#include <fpgacm/stream.hpp>

namespace fpgacm::recording {

/// Empty if there were none.
std::string losses_in_words(const StreamStatus& status);
std::string gap_in_words(const Gap& gap, bool runs_free);
/// Puts how far it got around the cause.
Error incomplete_transfer(Error failure, std::uint64_t saved, const StreamStatus& status);

}  // namespace fpgacm::recording
