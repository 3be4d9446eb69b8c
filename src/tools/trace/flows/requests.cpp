// A flow's requests: new ones, repeats, and those whose PSN is neither.
#include <algorithm>
#include <cstdlib>

#include "judge/byte_order.hpp"
#include "text/format.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {
namespace {

using namespace std::chrono_literals;

// No sender has so many packets under way, so a step of this size is no loss and no repeat.
constexpr Position kFar = 1 << 15;
constexpr Duration kLongerThanAnyTimeout = 10s;

}  // namespace

Flow::Flow(const Terms& terms)
    : terms_(terms), mtu_(terms.mtu), memory_(terms.buffer), largest_taken_(mad::kMadSize) {}

void Flow::on_request(const Message& message, judge::Fate fate, judge::Findings& found,
                      judge::Marks doubts) {
  note_lull(message);
  is_reliable_ = mad::service_of(message.packet.bth.opcode) != mad::Service::kUc;
  if (fate != judge::Fate::kTaken) excuses_ |= doubts;
  if (fate != judge::Fate::kDropped) return follow(message, doubts, found);
  if (doubts != 0 && is_reliable_ && is_in_step(message.packet.bth.psn))
    return watch_condemned(message, doubts);
  has_drops_ = true;
}

bool Flow::is_in_step(Psn psn) const {
  if (!has_requests_ && !terms_) return true;
  const Position next = has_requests_ ? run_.next : terms_->first_psn.value;
  return std::abs(position_of(psn, next) - next) < kMostMissed;
}

void Flow::watch_condemned(const Message& message, judge::Marks doubts) {
  last_time_ = message.time.value_or(Time{});
  if (!std::exchange(has_requests_, true)) {
    restart((terms_ ? terms_->first_psn : message.packet.bth.psn).value, message.frame);
    first_time_ = last_time_;
  }
  Sent sent{message, position_of(message.packet.bth.psn, run_.next)};
  sent.doubts = doubts;
  sent.is_condemned = true;
  if (run_.nak && sent.position == run_.nak->position) run_.nak->heeded_in = sent.frame;
  if (Sent* earlier = run_.window.at(sent.position)) return take_repeat(*earlier, sent);
  if (sent.position < run_.acked) return;
  run_.window.add(sent, limit_);
  run_.next = std::max(run_.next, sent.end());
  run_.last_new_frame = sent.frame;
  run_.assembly.lose_track();
}

void Flow::follow(const Message& message, judge::Marks doubts, judge::Findings& found) {
  // The PSNs of packets that the rules drop are believed only as far as they fit.
  if (run_.is_all_condemned && !run_.has_answer && !is_in_step(message.packet.bth.psn))
    has_requests_ = false;
  const Duration idle = has_requests_ ? message.time.value_or(Time{}) - last_time_ : Duration{};
  if (!std::exchange(has_requests_, true)) begin(message, found);
  Sent sent{message, position_of(message.packet.bth.psn, run_.next)};
  sent.doubts = doubts;
  last_time_ = sent.last_sent;
  if (awaits_first_psn_ && message.packet.bth.psn == terms_->first_psn) {
    awaits_first_psn_ = false;
    found.excuse("wrong_first_psn", "the first packet was lost or late, and came afterwards");
  }

  // With a handshake, only another one starts a queue pair afresh.
  const bool after_pause = !terms_ && idle >= kPause;
  const bool leaps = sent.position - run_.next > kFar;
  if (after_pause &&
      (leaps || has_failed_ || (idle >= kLongerThanAnyTimeout && sent.position < run_.acked))) {
    restart(sent.position, sent.frame);
    found.note({"psn_restarted", sent.frame, "bth.psn",
                fmt::format("after a pause the PSNs start again, from {}", psn_at(sent.position)),
                "Nothing, if both queue pairs were reset"});
  }
  if (run_.nak && sent.position == run_.nak->position && is_asked_to_start_elsewhere()) {
    blame_start(found);
    restart(sent.position, sent.frame);
  }
  if (run_.early && sent.position <= run_.early->position) run_.early->was_contradicted = true;
  if (run_.nak && sent.position == run_.nak->position) run_.nak->heeded_in = sent.frame;
  if (sent.position >= run_.next) {
    take_new(sent, found);
  } else if (!run_.is_derailed) {
    take_old(sent, after_pause, found);
  }
  run_.is_all_condemned = false;
  const std::size_t known = mtu_.bytes();
  mtu_.check(message, found);
  if (mtu_.bytes() != known) size_reads(found);
}

void Flow::begin(const Message& message, judge::Findings& found) {
  restart(message.packet.bth.psn.value, message.frame);
  first_time_ = message.time.value_or(Time{});
  if (terms_) return check_first_psn(message, found);
  if (shape_of(message.packet.bth.opcode).starts) return;
  found.limit({"starts_midway", message.frame, "",
               "the trace starts inside a message, so that one's order and length are not checked",
               "Start the capture before the first packet"});
}

void Flow::restart(Position position, std::uint64_t frame) {
  run_ = {.first = position, .next = position, .acked = position, .first_frame = frame};
  if (!terms_) mtu_ = PathMtu{};
  has_failed_ = false;
}

void Flow::check_first_psn(const Message& message, judge::Findings& found) {
  const Psn seen = message.packet.bth.psn;
  const Psn right = terms_->first_psn;
  if (seen == right) return;
  std::string_view code = "wrong_first_psn";
  std::string_view why;
  if (seen == terms_->own_psn) {
    code = "other_sides_psn";
    why = ": that is the other side's first PSN, which this side advertised and is to receive";
  } else if (judge::is_byte_swap(seen, right)) {
    code = "byte_swapped_psn";
    why = ": one of the two is byte-swapped";
  }
  found.fault(
      {code, message.frame, "bth.psn",
       fmt::format("the {} side's first data has PSN {}, but the {} asked for {}{}", terms_->side,
                   seen, terms_->advertiser, right, why),
       fmt::format("Send from the Starting PSN in the peer's {}, most significant byte first",
                   terms_->advertiser)});
  const Position lead = run_.first - position_of(right, run_.first);
  awaits_first_psn_ = why.empty();
  run_.is_derailed = !awaits_first_psn_ || lead < 0 || lead > kFar;
  if (!run_.is_derailed) run_.first = run_.next = run_.acked = run_.first - lead;
}

void Flow::take_new(Sent sent, judge::Findings& found) {
  const bool jumped = sent.position > run_.next && note_jump(sent, found);
  if (sent.verb() == Verb::kRead) sent.psns = mtu_.psns_for(sent.target.dma_length);
  if (sent.verb() == Verb::kOther) {
    run_.assembly.lose_track();
  } else {
    run_.assembly.take(sent, jumped || run_.is_derailed, found);
  }
  if (auto fault = misaligned_atomic(sent)) found.fault(std::move(*fault));
  // On RC the responder's answer decides. On UC there is none: a wrong key just loses the data.
  if (auto fault = is_reliable_ ? std::nullopt : memory_.against_record(sent))
    found.fault(std::move(*fault));
  const Sent& added = run_.window.add(sent, is_reliable_ ? limit_ : Window::kAnsweredKept);
  if (added.depth > 0) check_depth(added, found);
  run_.next = sent.end();
  run_.last_new_frame = sent.frame;
  if (run_.nak) ++run_.nak->new_requests;
  if (!run_.early || run_.early->position >= run_.next) return;
  // Otherwise the capture has only missed that request.
  if (run_.early->position >= sent.position) {
    found.limit(
        {"clocks_disagree", run_.early->frame, "",
         fmt::format("this answers a request that is not in the trace until frame {}, so the "
                     "two directions are out of step, and times say little",
                     sent.frame),
         "Capture both directions on one clock"});
  }
  const EarlyAck early = *std::exchange(run_.early, std::nullopt);
  advance_acked(early.position + 1, early.frame, found);
}

// Only a note: the responder may have more resources than it offered, and then nothing goes wrong.
void Flow::check_depth(const Sent& sent, judge::Findings& found) const {
  if (!terms_ || !has_responses() || sent.depth <= terms_->reads_offered) return;
  if (found.repeat("reads_above_depth", "bth.opcode")) return;
  found.note({"reads_above_depth", sent.frame, "bth.opcode",
              fmt::format("with this {}, {} outstanding, and the {} offered resources for {}",
                          operation_name(sent.opcode), outstanding(sent), terms_->advertiser,
                          terms_->reads_offered),
              fmt::format("Keep to {}: a responder may refuse any more", terms_->reads_offered)});
}

// False if there is no jump after all.
bool Flow::note_jump(const Sent& sent, judge::Findings& found) {
  Sent* const last = run_.window.at(run_.next - 1);
  const bool follows_read = last != nullptr && last->verb() == Verb::kRead;
  if (follows_read &&
      (last->has_unknown_length()
           ? sent.position - last->position < kFar
           : mtu_.could_take(last->target.dma_length, sent.position - last->position))) {
    last->psns = static_cast<std::uint32_t>(sent.position - last->position);
    return false;
  }
  if (run_.is_derailed) return true;
  if (last != nullptr && blame_byte_order(last->position, sent.position, found)) return true;
  if (!is_reliable_) {
    found.note({"packets_lost", sent.frame, "bth.psn",
                fmt::format("PSN {} follows, where {} was due. If the packets between were lost "
                            "and not just missed by the capture, so are their messages",
                            psn_at(sent.position), psn_at(run_.next)),
                "UC sends nothing again: find the loss, or use RC"});
  } else if (!run_.gap && sent.position > run_.acked) {
    run_.gap = {run_.next, sent.position, sent.frame, follows_read};
  }
  return true;
}

// False unless the two count up with their bytes swapped.
bool Flow::blame_byte_order(Position before, Position after, judge::Findings& found) {
  if (judge::reversed(psn_at(after)).value != judge::reversed(psn_at(before)).value + 1)
    return false;
  run_.is_derailed = true;
  found.fault({"byte_swapped_psn", run_.first_frame, "bth.psn",
               fmt::format("PSN {} is followed by {}: they count up only with their bytes swapped",
                           psn_at(before), psn_at(after)),
               fmt::format("Send them most significant byte first, from {}",
                           judge::reversed(psn_at(std::min(run_.first, before))))});
  return true;
}

void Flow::take_old(const Sent& sent, bool after_pause, judge::Findings& found) {
  Sent* const earlier = run_.window.at(sent.position);
  if (earlier == nullptr && run_.next - sent.position < kFar) return fill_gap(sent, found);
  // The capture may have the two out of order.
  if (earlier == nullptr && blame_byte_order(sent.position, run_.next - 1, found)) return;
  if (earlier != nullptr && earlier->is_condemned) return take_repeat(*earlier, sent);
  if (earlier != nullptr) {
    // A sender may fetch the bytes again, and its buffer may have changed since.
    const bool was_asked_for = earlier->answered_in == 0 && is_reliable_ &&
                               (run_.nak || sent.last_sent - earlier->last_sent >= 1ms);
    const bool is_same = sent.position == earlier->position && sent.has_headers_of(*earlier) &&
                         (sent.digest == earlier->digest || was_asked_for);
    const bool resumes_read = sent.resumes(*earlier);
    if (resumes_read && run_.fresh_start && earlier == run_.window.at(run_.fresh_start->position))
      blame_fresh_start(found);
    if (resumes_read || is_same) return take_repeat(*earlier, sent);
  }
  const bool inside_read = earlier != nullptr && earlier->position != sent.position;
  const bool starts_message = shape_of(sent.opcode).starts;
  judge::Finding finding = reuse(sent, earlier, run_.next);
  if (!is_reliable_ && starts_message) {
    // A UC receiver takes any PSN at the start of a message.
    finding.cause = fmt::format("PSN {} follows, where {} was due. UC takes that, but RC would not",
                                psn_at(sent.position), psn_at(run_.next));
    found.note({"psn_restarted", sent.frame, finding.field, finding.cause, finding.fix});
    run_.window = {};
    run_.next = sent.position;
  } else if (after_pause && starts_message && !inside_read && sent.position < run_.next - 1) {
    restart_ = {std::move(finding), run_.next, run_.msn};
    restart(sent.position, sent.frame);
  } else {
    run_.is_derailed = true;
    if ((earlier != nullptr ? earlier->frame : run_.first_frame) < lull_.frame)
      lull_.has_reuse = true;
    return found.fault(std::move(finding));
  }
  take_new(sent, found);
}

void Flow::take_repeat(Sent& earlier, const Sent& sent) {
  // A READ that goes on from a later part is making headway.
  const bool is_stuck = sent.position == earlier.position || earlier.sends == 1;
  if (is_stuck && earlier.sends < UINT16_MAX) {
    ++earlier.sends;
    if (&earlier == run_.window.oldest_unanswered()) {
      if (run_.retries.position != earlier.position) run_.retries = {earlier.position};
      ++run_.retries.count;
    }
    if (earlier.answered_in != 0) ++earlier.sends_since_answer;
    if (earlier.answered_in != 0 && sent.wants_answer) ++run_.unanswered_duplicates;
  }
  earlier.last_sent = sent.last_sent;
  earlier.doubts =
      std::exchange(earlier.was_discarded, false) ? sent.doubts : earlier.doubts & sent.doubts;
  earlier.wants_answer = earlier.wants_answer || sent.wants_answer;
  run_.last_repeat_frame = sent.frame;
}

void Flow::fill_gap(const Sent& sent, judge::Findings& found) {
  // The requester knows that the responder lacks it, whatever the NAK has said.
  if (run_.odd_naks && run_.odd_naks->due == sent.position && run_.odd_naks->unprovoked > 0)
    blame_odd_naks(found);
  if (run_.gap && run_.gap->missing == sent.position) ++run_.gap->missing;
  if (run_.gap && run_.gap->missing == run_.gap->next_seen) run_.gap.reset();
  if (auto fault = misaligned_atomic(sent)) found.fault(std::move(*fault));
  const bool is_older_than_trace = sent.position < run_.first && !run_.has_answer;
  if (is_older_than_trace) run_.first = run_.acked = sent.position;
  if (sent.position < run_.acked) return;
  Sent& added = run_.window.add(sent, limit_);
  if (added.verb() != Verb::kRead) return;
  added.psns = mtu_.psns_for(added.target.dma_length);
  added.sends = 2;  // It may be the rest of one that the trace lacks.
  if (run_.gap && added.end() >= run_.gap->next_seen && added.position < run_.gap->next_seen)
    run_.gap.reset();
}

// The MTU has just come to light, and with it how many PSNs each READ takes.
void Flow::size_reads(judge::Findings& found) {
  if (run_.is_derailed) return;
  for (Sent& read : run_.window.all()) {
    if (read.verb() != Verb::kRead || read.has_unknown_length()) continue;
    read.psns = mtu_.psns_for(read.target.dma_length);
    const Sent* follower = run_.window.from(read.position + 1);
    const bool overlaps = follower != nullptr && follower->position < read.end() && read.sends == 1;
    if (overlaps && follower->resumes(read)) {
      ++read.sends;
    } else if (overlaps) {
      found.fault(reuse(*follower, &read, read.end()));
      run_.is_derailed = true;
    }
    run_.next = std::max(run_.next, read.end());
  }
}

judge::Finding Flow::reuse(const Sent& sent, const Sent* earlier, Position right) const {
  std::string cause =
      fmt::format("the {} has PSN {}, ", operation_name(sent.opcode), psn_at(sent.position));
  std::string_view rule = "Count one PSN for each packet, an empty one too, modulo 2^24";
  if (earlier == nullptr) {
    cause += fmt::format("which is {} behind", right - sent.position);
  } else if (earlier->position == sent.position) {
    cause += fmt::format("which another packet had in frame {}", earlier->frame);
  } else {
    cause += fmt::format("which belongs to the response to the READ of frame {}", earlier->frame);
    rule = "A READ takes a PSN for each packet of its response";
  }
  cause += is_reliable_ ? ". The responder takes it for a duplicate: it is acknowledged, and its "
                          "data is thrown away"
                        : ". The receiver drops the message";
  return {"psn_reused", sent.frame, "bth.psn", std::move(cause),
          fmt::format("Send PSN {} here. {}", psn_at(right), rule)};
}

}  // namespace fpgacm::trace
