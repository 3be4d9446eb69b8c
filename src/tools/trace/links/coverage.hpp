// What of a whole trace could not be checked, whichever story its packets belong to.
#pragma once

#include <optional>

#include "judge/finding.hpp"
#include "tools/trace/message.hpp"

namespace fpgacm::trace {

class Coverage {
 public:
  void take(const Message& message, judge::Findings& found);
  /// For a packet that nothing follows.
  static void pass_over(const Message& message, judge::Findings& found);

  /// The latest time so far. Empty where times are unknown, or cannot be trusted.
  [[nodiscard]] std::optional<Time> end() const { return is_disordered_ ? std::nullopt : latest_; }

 private:
  std::optional<Time> latest_;
  bool is_disordered_ = false;
};

}  // namespace fpgacm::trace
