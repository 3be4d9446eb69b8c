// Conformance scenarios for a board's subnet management agent.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/check/agent/manager.hpp"
#include "tools/check/report.hpp"

namespace fpgacm::check {

/// Those that send a Set are left out, and cannot be named, unless `may_set`. Only `run_agent` runs
/// them.
Result<std::vector<Scenario>> choose_agent_scenarios(const std::vector<std::string>& only,
                                                     const std::vector<std::string>& skipped,
                                                     bool may_set);

Result<> run_agent(port::SmpPort& port, const AgentTarget& target,
                   std::span<const Scenario> scenarios,
                   const std::function<void(const Report&)>& on_report);

}  // namespace fpgacm::check
