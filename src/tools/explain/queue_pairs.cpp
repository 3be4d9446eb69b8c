#include "tools/explain/queue_pairs.hpp"

#include "judge/byte_order.hpp"
#include "mad/partition.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

using Fit = Flow::Fit;

Key requests_key(const Address& requester, const Address& responder, Qpn qpn) {
  return {Key::By::kRequests, qpn.value, requester, responder};
}

Key responses_key(const Address& requester, const Address& responder, Qpn reply_qpn) {
  return {Key::By::kResponses, reply_qpn.value, requester, responder};
}

bool is_response(const Message& message) {
  return mad::is_response(mad::operation_of(message.packet.bth.opcode));
}

std::string_view service_name(const Message& message) {
  const mad::Service service = mad::service_of(message.packet.bth.opcode);
  if (service == mad::Service::kRc) return "RC";
  return service == mad::Service::kUc ? "UC" : "XRC";
}

}  // namespace

void QueuePair::on_packet(const Message& message, judge::Fate fate, std::size_t window) {
  const bool responds = is_response(message);
  story.add_data(message, responds ? Role::kPassive : Role::kActive);
  flow_.keep_at_most(window);
  if (!responds) {
    pkey_ = message.packet.path.pkey;
    return flow_.on_request(message, fate, story, story.doubts.latest);
  }
  if (qpn_ && fate != judge::Fate::kDropped) check_partition(message);
  flow_.on_response(message, fate, story, story.doubts.latest);
  story.doubts.overrule(flow_.taken_requests(), story);
}

void QueuePair::check_partition(const Message& message) {
  const PKey pkey = message.packet.path.pkey;
  if (mad::can_talk(pkey, pkey_) || story.suspected.repeat("wrong_pkey", "bth.pkey")) return;
  story.suspected.fault({"wrong_pkey", message.frame, "bth.pkey",
                         fmt::format("the answer has P_Key {}, and the request {}", pkey, pkey_),
                         "Stay in the request's partition, with at least one end a full member"});
}

std::optional<Finding> QueuePair::misdirected_answer() const {
  const Sent* repeated = flow_.deaf_to();
  if (repeated == nullptr || !own_qpn_ || own_qpn_ == reply_qpn_) return std::nullopt;
  const bool swapped = judge::is_byte_swap(*reply_qpn_, *own_qpn_);
  const std::string_view whose = reply_qpn_ == qpn_ ? ", its sender's own" : "";
  return Finding{
      swapped ? "byte_swapped_qpn" : "wrong_qpn", repeated->answered_in, "bth.destination_qp",
      fmt::format("the answer goes to QPN {}{}, but the requester's is {}, as other packets "
                  "between the two show. So the request is repeated",
                  *reply_qpn_, swapped ? ", which is byte-swapped" : whose, *own_qpn_),
      fmt::format("Send ACKs and responses to QPN {}, as all else on this QP", *own_qpn_)};
}

void QueuePair::conclude(const Cases& cases) {
  if (!qpn_) {
    story.limit({"requests_unseen", story.ladder.front().frame, "",
                 "these answer requests that are not in the trace, so little can be checked",
                 "Capture both directions, from before the first packet"});
    return;
  }
  const bool hears_peer = cases.neighbours.has_heard(responder_, requester_) &&
                          !cases.has_strays(requester_, responder_);
  Ending ending{.time = is_guess_ && !flow_.is_fresh() ? std::nullopt : cases.coverage.end(),
                .hears_peer = flow_.has_responses() || hears_peer};
  story.doubts.hear(flow_, ending, story);
  ending.overruled = story.doubts.harmless(story);
  if (auto misdirected = misdirected_answer()) {
    story.fault(std::move(*misdirected));
  } else {
    flow_.conclude(ending, story);
  }
  if (!flow_.is_fresh()) story.outcome = Story::Outcome::kEstablished;
}

QueuePair& QueuePairs::open(const Message& message, Role from) {
  auto& opened = cases_.open<QueuePair>(message, from);
  opened.story.kind = Story::Kind::kQueuePair;
  opened.requester_ = from == Role::kActive ? sender_of(message) : receiver_of(message);
  opened.responder_ = from == Role::kActive ? receiver_of(message) : sender_of(message);
  return opened;
}

QueuePair& QueuePairs::owner_of(const Message& message) {
  if (!is_response(message)) return owner_of_request(message);
  const Qpn qpn = message.packet.bth.destination_qp;
  auto* paired =
      cases_.find<QueuePair>(responses_key(receiver_of(message), sender_of(message), qpn));
  if (paired != nullptr && paired->reply_qpn_ != qpn) paired = nullptr;
  if (QueuePair* const later = paired != nullptr ? later_session(message, *paired) : nullptr) {
    pair(*later, qpn);
    return *later;
  }
  if (paired != nullptr &&
      (!paired->is_guess_ || paired->flow_.fit_of(message.packet) == Fit::kAwaited)) {
    return *paired;
  }
  QueuePair* const better = best_fit(message, paired);
  if (better == nullptr) return paired != nullptr ? *paired : owner_of_strays(message);
  // Two that use the same PSNs were paired crosswise.
  if (paired != nullptr) paired->reply_qpn_.reset();
  if (paired != nullptr && better->reply_qpn_) pair(*paired, *better->reply_qpn_);
  pair(*better, qpn);
  return *better;
}

QueuePair& QueuePairs::owner_of_request(const Message& message) {
  const Qpn qpn = message.packet.bth.destination_qp;
  const Key key = requests_key(sender_of(message), receiver_of(message), qpn);
  if (auto* known = cases_.find<QueuePair>(key)) return *known;
  QueuePair& opened = open(message, Role::kActive);
  opened.qpn_ = qpn;
  opened.story.subject =
      fmt::format("{} to QPN {}, with no handshake in the trace", service_name(message), qpn);
  cases_.index(opened, key);
  last_opened_in_ = message.frame;
  if (known_.size() == Cases::kMaxOpen) known_.clear();
  std::deque<Qpn>& between = known_[{opened.requester_, opened.responder_}];
  if (between.size() == kMostTried) between.pop_front();
  between.push_back(qpn);
  return opened;
}

// A requester may keep its QPN from one session to the next, while the responder takes a new one.
// Null unless requests that began after the last of `paired` have a better claim to the response.
QueuePair* QueuePairs::later_session(const Message& message, const QueuePair& paired) {
  const bool has_paused = paired.flow_.has_paused(message);
  if (!has_paused && last_opened_in_ < paired.flow_.last_frame()) return nullptr;
  const Fit own_fit = paired.flow_.fit_of(message.packet);
  if (!has_paused && own_fit == Fit::kAwaited) return nullptr;
  const auto between = known_.find({paired.requester_, paired.responder_});
  if (between == known_.end()) return nullptr;
  // After a pause, the claim of the old requests counts for less.
  Fit to_beat = own_fit;
  if (has_paused) to_beat = own_fit == Fit::kAwaited ? Fit::kSent : Fit::kNone;
  QueuePair* best = nullptr;
  for (const Qpn qpn : between->second) {
    auto* each = cases_.find<QueuePair>(requests_key(paired.requester_, paired.responder_, qpn));
    if (each == nullptr || !each->flow_.is_fresh() ||
        each->flow_.first_frame() <= paired.flow_.last_frame()) {
      continue;
    }
    if (const Fit fit = each->flow_.fit_of(message.packet); fit > to_beat)
      std::tie(best, to_beat) = std::pair{each, fit};
  }
  return best;
}

// Null if none suits the response better than `paired` does.
QueuePair* QueuePairs::best_fit(const Message& message, const QueuePair* paired) {
  const Ends ends{receiver_of(message), sender_of(message)};
  const auto between = known_.find(ends);
  if (between == known_.end()) return nullptr;
  const auto rank_of = [&](const QueuePair& each) {
    const Fit fit = each.flow_.fit_of(message.packet);
    const bool is_free = !each.reply_qpn_ || (each.flow_.is_fresh() && fit > Fit::kNear);
    if (&each == paired || (paired != nullptr && (fit != Fit::kAwaited || !each.is_guess_)))
      return 0;
    if (fit == Fit::kNear && shape_of(message.packet.bth.opcode).verb != Verb::kAck) return 0;
    if (is_free) return 2 * static_cast<int>(fit);
    return fit == Fit::kAwaited
               ? 3
               : 0;  // Ahead of a mere guess, and behind any that is free and fits.
  };
  std::vector<QueuePair*> best;
  int best_rank = 1;
  for (const Qpn qpn : between->second) {
    auto* each = cases_.find<QueuePair>(requests_key(ends.first, ends.second, qpn));
    const int rank = each != nullptr ? rank_of(*each) : 0;
    if (rank > best_rank) best.clear();
    best_rank = std::max(best_rank, rank);
    if (rank == best_rank) best.push_back(each);
  }
  const bool fits_by_psn = best_rank > 2 * static_cast<int>(Fit::kNear);
  if (best.empty() || (!fits_by_psn && best.size() > 1)) return nullptr;
  for (QueuePair* each : best) each->is_guess_ = each->is_guess_ || best.size() > 1;
  return best.front();
}

void QueuePairs::pair(QueuePair& owner, Qpn reply_qpn) {
  if (!owner.own_qpn_ && !owner.is_guess_ && !owner.flow_.is_fresh())
    owner.own_qpn_ = owner.reply_qpn_;
  owner.reply_qpn_ = reply_qpn;
  cases_.index(owner, responses_key(owner.requester_, owner.responder_, reply_qpn));
  // Requests that go the other way between the same two queue pairs show each one's QPN.
  if (auto* back =
          cases_.find<QueuePair>(responses_key(owner.responder_, owner.requester_, *owner.qpn_))) {
    owner.own_qpn_ = back->qpn_;
  }
  if (auto* back =
          cases_.find<QueuePair>(requests_key(owner.responder_, owner.requester_, reply_qpn))) {
    back->own_qpn_ = owner.qpn_;
  }
}

QueuePair& QueuePairs::owner_of_strays(const Message& message) {
  const Qpn qpn = message.packet.bth.destination_qp;
  const Key key{Key::By::kStrays, qpn.value, receiver_of(message), sender_of(message)};
  if (auto* known = cases_.find<QueuePair>(key)) return *known;
  QueuePair& opened = open(message, Role::kPassive);
  opened.story.subject = fmt::format("answers to QPN {}", qpn);
  cases_.index(opened, key);
  cases_.note_strays(opened.requester_, opened.responder_);
  return opened;
}

}  // namespace fpgacm::trace
