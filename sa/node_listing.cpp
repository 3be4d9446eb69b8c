#include "sa/node_listing.hpp"

#include <algorithm>

namespace fpgacm::sa {

Request NodeListing::request(const Context& /*context*/) const {
  if (!list_.walked_to) return request_for(mad::Method::kGetTable, 0, NodeRecord{});
  return request_for(mad::Method::kGet, NodeRecord::kByLid, NodeRecord{.lid = *list_.walked_to});
}

void NodeListing::begin_answer() {
  if (!list_.walked_to) list_ = {};
}

void NodeListing::take(Bytes record) {
  const auto node = mad::decode_at<NodeRecord>(record);
  highest_ = std::max(highest_, node.lid);
  // A port with several LIDs answers to each, with the first in its record.
  if (list_.walked_to && node.lid != *list_.walked_to) return;
  ++list_.total;
  if (list_.stored < out_.size()) out_[list_.stored++] = node;
}

std::optional<Outcome> NodeListing::end_answer(const Context& context, bool cut) {
  if (!list_.walked_to) {
    if (!cut) return list_;
    list_ = {.walked_to = Lid{1}};
    return std::nullopt;
  }
  const Lid known = std::max({highest_, context.port.lid, context.port.sm_lid});
  Lid& lid = *list_.walked_to;
  if (lid == kLastUnicastLid || lid.value >= known.value + context.settings.walk_gap) return list_;
  ++lid.value;
  return std::nullopt;
}

}  // namespace fpgacm::sa
