// `connect --count`: many connections at once, with each step timed as cmtime(1) does.
#pragma once

#include <cstddef>

#include <fpgacm/host.hpp>

#include "cli/output.hpp"

namespace fpgacm::cli {

struct TimedRun {
  Peer peer;
  ServiceId service;
  ConnectOptions options;
  std::size_t count = 0;
  bool reuse = false;  ///< Time a second round, on the first one's queue pairs.
};

/// Opens all the connections, closes them, and prints the table. After a failure it opens no more,
/// closes those that are open, and prints no table.
Result<> time_connections(Host& host, const TimedRun& run, Output& output);

}  // namespace fpgacm::cli
