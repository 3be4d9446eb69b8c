// A scripted subnet manager: what a scenario for a management agent asks with.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "mad/random.hpp"
#include "port/smp_port.hpp"
#include "tools/check/prober.hpp"

namespace fpgacm::check {

struct AgentTarget {
  std::vector<std::uint8_t> route;  ///< The port to leave by at each hop. Empty for our neighbour.
  std::uint64_t m_key = 0;
  Duration patience{};  ///< For each try.
  std::uint64_t seed = 0;
};

/// A scenario ends by throwing a Verdict, and the run by throwing an Abort.
class Manager {
 public:
  Manager(port::SmpPort& port, AgentTarget target);

  // Requests along the target's route.
  [[nodiscard]] judge::Smp get(mad::SmpAttribute attribute, std::uint32_t modifier = 0) const;
  [[nodiscard]] judge::Smp set(mad::SmpAttribute attribute, std::uint32_t modifier,
                               Bytes data) const;
  /// Makes a request one that goes by LID.
  [[nodiscard]] judge::Smp to_lid(judge::Smp request, Lid lid) const;

  /// Judges the answer by every rule. A fault fails the scenario, unless an earlier one has
  /// reported it; a note makes it end in a warning.
  judge::Smp ask(judge::Smp request, Grade if_silent = Grade::kFail);
  /// Ends the scenario for what only it knows to be wrong with the last answer.
  [[noreturn]] void reject(Grade grade, std::string expected) const;
  [[noreturn]] static void skip(std::string why);

  /// These skip the scenario if the port has not told us, or has told us nonsense.
  [[nodiscard]] const mad::NodeInfo& node() const;
  mad::PortInfo read_port();

  [[nodiscard]] const port::SmpPort& port() const { return port_; }
  [[nodiscard]] bool has_heard() const { return has_heard_; }
  std::vector<Logged> take_log();
  /// The first warning since the last call, or else a pass.
  Verdict take_warning() { return std::exchange(warning_, {}); }

 private:
  std::optional<port::HeardSmp> try_once(const judge::Smp& request);
  void weigh(const judge::Findings& found);
  void keep(const judge::Smp& smp);

  port::SmpPort& port_;
  AgentTarget target_;
  mad::Random random_;
  std::optional<mad::NodeInfo> node_;
  bool has_heard_ = false;
  std::set<std::uint64_t> earlier_tids_;
  std::set<std::pair<std::string_view, std::string_view>> reported_;  ///< By code and field.
  std::set<std::string> unanswered_;  ///< Kinds of request, which are not sent again.
  std::string last_sent_;
  std::string last_heard_;
  Verdict warning_;
  std::vector<Logged> log_;
  std::optional<std::vector<Logged>> introduction_;
};

}  // namespace fpgacm::check
