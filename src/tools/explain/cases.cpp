#include "tools/explain/cases.hpp"

#include <algorithm>
#include <random>

#include "text/format.hpp"
#include "tools/explain/link_causes.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::size_t kMaxKeys = 32;

bool awaits_mad(const Story& story) {
  return story.outcome == Story::Outcome::kIncomplete && story.kind != Story::Kind::kQueuePair;
}

void count_miss(const Story& lookup, Story& whole) {
  if (whole.repeat("no_board", "")) return;
  whole.note(
      {"no_board", lookup.ladder.front().frame, "",
       fmt::format("{} asks one address after another who is there, and finds no board at {}",
                   lookup.address.active, lookup.address.passive),
       "Nothing, unless a board should be there: explain 'fpgacm info' of that one alone"});
}

}  // namespace

KeyHash::KeyHash() {
  static const std::uint64_t kSeed = std::random_device{}();
  seed_ = kSeed;
}

Case& Cases::adopt(std::unique_ptr<Case> each, const Message& message, Role from) {
  each->serial_ = ++opened_;
  each->story.address[from] = source_of(message);
  each->story.address[other(from)] = destination_of(message);
  each->story.port[from] = sender_of(message);
  each->story.port[other(from)] = receiver_of(message);
  return *cases_.emplace(opened_, std::move(each)).first->second;
}

void Cases::index(Case& each, const Key& key) {
  if (std::find(each.keys_.begin(), each.keys_.end(), key) == each.keys_.end()) {
    if (each.keys_.size() == kMaxKeys) return;
    each.keys_.push_back(key);
  }
  index_[key] = &each;
}

std::size_t Cases::share() const {
  constexpr std::size_t kInAll = std::size_t{1} << 18U;
  return std::clamp(kInAll / (size() + 1), 2 * Window::kAnsweredKept, Flow::kLargestWindow);
}

void Cases::note_strays(const Address& requester, const Address& responder) {
  if (strays_.size() == kMaxOpen) strays_.erase(strays_.begin());
  strays_.emplace(requester, responder);
}

void Cases::close(Case& each) {
  if (!each.closed_) closed_.push_back({each.serial_, frame_, time_});
  each.closed_ = true;
}

bool Cases::is_due(const Closed& closed) const {
  return closed_.size() > kMaxClosed || cases_.size() >= kMaxOpen ||
         frame_ - closed.frame > kLingerFrames ||
         (time_ && closed.time && *time_ > after(std::max(*closed.time, Time{}), kLingerTime));
}

void Cases::advance(const Message& message) {
  frame_ = message.frame;
  time_ = message.time;
  for (; !closed_.empty() && is_due(closed_.front()); closed_.pop_front()) {
    cases_.at(closed_.front().serial)->conclude(*this);
    retire(closed_.front().serial);
  }
  if (cases_.size() >= kMaxOpen) push_out(next_to_push_out());
}

std::uint64_t Cases::next_to_push_out() {
  for (;;) {
    const auto next = cases_.upper_bound(last_considered_);
    if (next == cases_.end() || spared_.size() > kMaxSpared) {
      const std::uint64_t oldest = spared_.front();
      spared_.pop_front();
      if (cases_.contains(oldest)) return oldest;
      continue;
    }
    last_considered_ = next->first;
    if (!awaits_mad(next->second->story)) return next->first;
    spared_.push_back(next->first);
  }
}

// It is judged as if the trace ended here, except that the answer to a MAD may yet come.
void Cases::push_out(std::uint64_t serial) {
  Case& each = *cases_.at(serial);
  Story& story = each.story;
  const Story::Outcome outcome = story.outcome;
  each.conclude(*this);
  const auto is_premature = [](const Finding& finding) {
    return finding.code.ends_with("_unanswered");
  };
  const bool awaits_answer = std::erase_if(story.findings, is_premature) > 0;
  if (awaits_answer) story.outcome = outcome;
  story.is_unjudged =
      awaits_answer || std::ranges::count(story.findings, "ends_midway", &Finding::code) > 0;
  story.limit({"too_many_open", frame_, "",
               fmt::format("{} exchanges are open, so this one is followed no further", kMaxOpen),
               "Filter the capture down to the hosts of interest"});
  retire(serial);
}

void Cases::retire(std::uint64_t serial) {
  const auto node = cases_.extract(serial);
  Case& each = *node.mapped();
  for (const Key& key : each.keys_) {
    if (find<Case>(key) != &each) continue;
    recent_.fill(nullptr);
    index_.erase(key);
  }
  report(each.story);
}

void Cases::report(Story& story) {
  evidence.settle(story);
  const bool always =
      story.kind != Story::Kind::kSaQuery && story.kind != Story::Kind::kOtherTraffic;
  if (!always && story.findings.empty()) return;
  if (story.is_miss && story.faults() == 0) return count_miss(story, other_);
  story.settle_suspicions();
  add_link_causes(story, link_events, neighbours);
  story.number = ++reported_;
  std::stable_sort(story.findings.begin(), story.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.frame < b.frame; });
  sink_(story);
}

void Cases::finish() {
  closed_.clear();
  // All first, since what one shows to be taken is a precedent for the others.
  for (const auto& [serial, each] : cases_) each->conclude(*this);
  while (!cases_.empty()) retire(cases_.begin()->first);
  report(other_);
  other_.findings.clear();
}

}  // namespace fpgacm::trace
