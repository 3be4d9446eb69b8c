// Holds one side's messages to the rules of src/judge, which are no matter of the trace's values.
#pragma once

#include <vector>

#include <fpgacm/replay.hpp>

#include "judge/handshake.hpp"
#include "tools/replay/script.hpp"

namespace fpgacm::replay {

class Findings {
 public:
  Findings(const Script& script, Role role) : role_(role), handshakes_(script.connections.size()) {}

  /// `mad` is what was sent for this step, of either side.
  void take(const Step& step, const mad::Mad& mad);
  /// Says if messages of the trace have bad ICRCs, since each is delivered all the same.
  void check_icrcs(const Script& script, bool side_is_on_trial);
  [[nodiscard]] std::vector<BrokenRule> list() const;

 private:
  Role role_;
  std::vector<judge::Handshake> handshakes_;  ///< By connection.
  judge::Findings found_;
};

}  // namespace fpgacm::replay
