// A pipe, a device or standard output. Its reader may stall for any time, but not prevent a stop.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "recording/write/sink.hpp"

namespace fpgacm::recording {

[[nodiscard]] bool is_pipe_or_device(const std::string& path);

/// Once `is_stopping`, the reader has `timeout` to take each piece of what is left.
Result<std::unique_ptr<Sink>> make_pipe_sink(const std::string& path, Milliseconds timeout,
                                             const std::atomic<bool>& is_stopping, Tell tell);

}  // namespace fpgacm::recording
