// `connect --receive`: the streams of any number of boards.
#pragma once

#include <span>

#include "cli/receive/stream_report.hpp"

namespace fpgacm::cli {

/// Runs until every stream is over. One that fails does not stop the rest, but is an error in the
/// end.
Result<> acquire(const Acquisition& run, std::span<const Peer> peers);

}  // namespace fpgacm::cli
