// What a live replay has opened at its peer, by the messages that really passed.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tools/replay/script.hpp"

namespace fpgacm::replay {

class Opened {
 public:
  void note_sent(const mad::Mad& mad);
  void note_received(const mad::Mad& mad);
  /// A message for each connection that the peer may still hold, to end it.
  [[nodiscard]] std::vector<mad::Mad> farewells() const;
  [[nodiscard]] bool empty() const { return open_.empty(); }

 private:
  struct Open {
    mad::Mad req{};
    std::optional<mad::Mad> rep;
    std::optional<mad::Mad> dreq;  ///< The peer's, unanswered.
  };

  std::map<CommId, Open> open_;  ///< By our ID.
};

}  // namespace fpgacm::replay
