// Reading what fpgacm prints with --json. Each throws, with the output, if what it wants is absent.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

#include "support/process.hpp"

namespace fpgacm::test {

using nlohmann::json;

inline std::string marker_of(const std::string& event) { return R"("event":")" + event + '"'; }

[[noreturn]] inline void throw_missing(const std::string& what, const Outcome& outcome) {
  throw std::runtime_error("no \"" + what + "\" in:\n" + outcome.out + outcome.err);
}

/// A program that has said that it is listening.
inline std::unique_ptr<Process> listening(const Launch& launch) {
  auto process = std::make_unique<Process>(launch);
  if (!process->wait_for_line("listening")) throw_missing("listening", process->stop());
  return process;
}

/// The first such event that a run printed.
inline json event_in(const Outcome& outcome, const std::string& name) {
  for (const std::string& line : lines_of(outcome.out)) {
    if (line.find(marker_of(name)) != std::string::npos) return json::parse(line);
  }
  throw_missing(name, outcome);
}

inline json next_event(Process& process, const std::string& name) {
  const auto line = process.wait_for_line(marker_of(name));
  if (!line) throw_missing(name, process.stop());
  return json::parse(*line);
}

}  // namespace fpgacm::test
