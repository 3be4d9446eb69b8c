// The table that `connect --count` prints.
#pragma once

#include <algorithm>
#include <deque>
#include <string_view>

#include "cli/output.hpp"
#include "os/sleep.hpp"

namespace fpgacm::cli {

struct Step {
  /// Counts one connection's part, which ends now, and returns its length.
  Duration note(Time since) {
    const Duration length = os::steady_now() - since;
    longest = std::max(longest, length);
    shortest = std::min(shortest, length);
    return length;
  }

  std::string_view name;
  Duration total{};
  Duration longest{};
  Duration shortest = Duration::max();
};

void report_timing(const std::deque<Step>& steps, std::size_t count, Output& output);

}  // namespace fpgacm::cli
