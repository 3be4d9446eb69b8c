// Runs scenarios against one device.
#pragma once

#include <functional>
#include <span>

#include "tools/check/report.hpp"
#include "tools/check/scenario.hpp"

namespace fpgacm::check {

struct RunOptions {
  std::uint64_t seed = 0;
  std::function<void(const Report&)> on_report;
  /// Called when the run is cut short, so that waits work again and we can close what we opened.
  std::function<void()> before_closing;
};

/// One connection comes first, which settles the MTU and the beat. If that fails, so does the run.
/// There is a report for each scenario, and one for each fault of recovery.hpp that shows.
Result<> run(port::Transport& port, const Target& target, std::span<const Scenario> scenarios,
             const RunOptions& options);

}  // namespace fpgacm::check
