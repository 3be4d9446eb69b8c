// Runs scenarios against one device, and keeps what each came to.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "check/scenario.hpp"

namespace fpgacm::check {

struct Report {
  Scenario scenario;
  Verdict verdict;
  Duration took{};
  std::vector<Logged> packets;
};

struct RunOptions {
  std::uint64_t seed = 0;
  std::function<void(const Report&)> on_report;
  /// Called when the run is cut short, so that waits work again and we can close what we opened.
  std::function<void()> before_closing;
};

/// One connection comes first, which also settles the MTU. If that fails, so does the run, at once.
Result<> run(transport::Transport& port, Target target, std::span<const Scenario> scenarios,
             const RunOptions& options);

std::string_view name_of(Grade grade);
/// What was sent, what came back, what should have, and why it matters: a line each.
std::string details_of(const Report& report, std::string_view indent);

Result<> save_trace(const Report& report, mad::Link link, const std::string& path);
std::string junit_xml(std::span<const Report> reports);

}  // namespace fpgacm::check
