// Regular files, each with its index.
#pragma once

#include <memory>
#include <string>

#include "recording/write/sink.hpp"

namespace fpgacm::recording {

/// `pattern` has no {peer} left. `options` must outlive the sink.
Result<std::unique_ptr<Sink>> make_file_sink(std::string pattern, const Peer& peer,
                                             const RecordOptions& options, Tell tell);

}  // namespace fpgacm::recording
