// The options with which `check` examines a board's management agent.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <fpgacm/host.hpp>

#include "cli/options/options.hpp"
#include "tools/check/agent/scenarios.hpp"

namespace fpgacm::cli {

/// --agent, --route, --set and --m-key.
class AgentOptions {
 public:
  void declare(Options& options);
  /// Refuses a combination that would be ignored.
  [[nodiscard]] Result<> check(bool has_peer, const HostOptions& host) const;
  [[nodiscard]] bool is_wanted() const { return wanted_; }
  [[nodiscard]] bool may_set() const { return may_set_; }

  Result<> run(const HostOptions& host, Milliseconds timeout,
               std::span<const check::Scenario> scenarios,
               const std::function<void(const check::Report&)>& on_report) const;

 private:
  bool wanted_ = false;
  bool may_set_ = false;
  std::vector<std::uint8_t> route_;
  std::optional<std::uint64_t> m_key_;
};

}  // namespace fpgacm::cli
