// Why each peer's packets were dropped, so that a timeout need not be blamed on silence.
#pragma once

#include <cstddef>
#include <map>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

#include "judge/finding.hpp"

namespace fpgacm::port {

class DropLog {
 public:
  /// Beyond this, all are forgotten.
  static constexpr std::size_t kMostPeers = 256;

  /// To add to.
  judge::Findings& of(const Gid& peer);
  [[nodiscard]] judge::Findings read(const Gid& peer) const;
  void forget(const Gid& peer) { by_peer_.erase(peer); }

 private:
  std::map<Gid, judge::Findings> by_peer_;
};

/// "3 packets from it came and were dropped: ...". Empty if none were.
std::string words_for(const judge::Findings& dropped);

/// Adds those words to the cause of a failure, and puts the remedy in place of its next step.
Error blame_drops(Error failure, const judge::Findings& dropped);

}  // namespace fpgacm::port
