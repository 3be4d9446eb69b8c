#include "port/drop_log.hpp"

#include <algorithm>

#include "text/format.hpp"

namespace fpgacm::port {

judge::Findings& DropLog::of(const Gid& peer) {
  if (by_peer_.size() == kMostPeers && !by_peer_.contains(peer)) by_peer_.clear();
  return by_peer_[peer];
}

judge::Findings DropLog::read(const Gid& peer) const {
  const auto found = by_peer_.find(peer);
  return found == by_peer_.end() ? judge::Findings{} : found->second;
}

std::string words_for(const judge::Findings& dropped) {
  std::string words;
  for (const judge::Finding& each : dropped.findings) {
    if (!words.empty()) words += "; and ";
    // One with no count is of packets that never came.
    if (each.count > 0) {
      words += fmt::format("{} came and {} dropped ", judge::counted(each.count, "packet"),
                           each.count == 1 ? "was" : "were");
    }
    words += fmt::format("({}): {}", each.code, each.cause);
  }
  return words;
}

Error blame_drops(Error failure, const judge::Findings& dropped) {
  if (dropped.findings.empty()) return failure;
  failure.cause += "; " + words_for(dropped);
  failure.next_step = std::ranges::max_element(dropped.findings, {}, &judge::Finding::count)->fix;
  return failure;
}

}  // namespace fpgacm::port
