// What the rules hold against one story's packets, and what its receivers are seen to make of them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string_view>

#include "judge/finding.hpp"

namespace fpgacm::trace {

class Flow;
struct Ending;

/// Each `Marks` is a set of the story's findings.
struct Predictions {
  /// Shared by stories. Findings go by their codes, and changes to a frame by their fields.
  struct Precedents {
    std::set<std::string_view> taken;
    std::set<std::string_view> reported;  ///< As tolerated, which is said once.
  };

  /// A receiver is seen to take a packet of which these were said.
  void overrule(judge::Marks marks, const judge::Findings& found);
  /// Those that are overruled, in this story or by a precedent.
  [[nodiscard]] judge::Marks overruled(const judge::Findings& found) const;
  /// Takes what a flow has shown by its end.
  void hear(const Flow& flow, const Ending& ending, const judge::Findings& found);
  /// Those that are not to hide another cause of a silence.
  [[nodiscard]] judge::Marks harmless(const judge::Findings& found) const {
    return overruled(found) | changes;
  }

  judge::Marks latest = 0;        ///< Of the packet in hand.
  judge::Marks raised = 0;        ///< Of all so far.
  judge::Marks changes = 0;       ///< What the capture point may have done.
  judge::Marks unchecked = 0;     ///< Of packets that were left at that, as no receiver takes them.
  judge::Marks of_datagrams = 0;  ///< Those of MADs and UD that only some receivers mind.
  judge::Marks taken = 0;
  judge::Marks refused = 0;  ///< Of a packet that is sent again and again, in vain.
  std::shared_ptr<Precedents> between_ends;
  std::shared_ptr<Precedents> in_trace;

  /// For each kind of MAD that draws an answer: what is wrong with every sending of it.
  std::array<std::optional<judge::Marks>, 6> asked;
  // A bit for each direction's MADs, and one for its data.
  std::uint8_t has_intact = 0;
  std::uint8_t has_rewritten = 0;
  std::uint8_t has_sound_uc = 0;
  std::uint8_t ends_spoiled = 0;
};

}  // namespace fpgacm::trace
