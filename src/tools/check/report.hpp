// What a scenario came to: in words, as a capture, and as JUnit XML.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/check/scenario.hpp"

namespace fpgacm::check {

struct Report {
  Scenario scenario;
  Verdict verdict;
  Duration took{};
  std::vector<Logged> packets;
  int runs = 1;
  int failures = 0;  ///< If fewer than `runs`, it fails only sometimes.

  [[nodiscard]] bool is_intermittent() const { return failures > 0 && failures < runs; }
  /// The verdict's, or else the scenario's name.
  [[nodiscard]] std::string_view cause() const;
};

/// The failures that have one cause.
struct Group {
  std::string_view cause;
  std::string_view got;  ///< In the first of them.
  std::vector<std::string_view> scenarios;
};

/// In the order in which they first showed. They borrow from `reports`.
std::vector<Group> failures_by_cause(std::span<const Report> reports);

std::string_view name_of(Grade grade);
std::size_t count_of(std::span<const Report> reports, Grade grade);
/// What was sent, what came back, what should have, and why it matters: a line each.
std::string details_of(const Report& report, std::string_view indent);

Result<> save_trace(const Report& report, mad::Link link, const std::string& path,
                    bool overwrite = false);
/// How the root element of `junit_xml` begins.
inline constexpr std::string_view kJunitMark = R"(<testsuite name="fpgacm check")";
/// A run that was cut short has one more case, with its error, so that it cannot look like a pass.
std::string junit_xml(std::span<const Report> reports, const Result<>& run);

}  // namespace fpgacm::check
