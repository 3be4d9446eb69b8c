// A flow's responses: what they acknowledge, what they ask for again, and what they refuse.
#include <algorithm>

#include "judge/mtu.hpp"
#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {
namespace {

namespace syndrome = mad::syndrome;

bool is_positive(const mad::Packet& packet) {
  return !mad::extensions_of(packet.bth.opcode).aeth || syndrome::is_ack(packet.aeth.syndrome);
}

judge::Finding nak_finding(std::string_view code, const Message& message, std::string_view meaning,
                           std::string fix) {
  return {code, message.frame, "aeth.syndrome",
          fmt::format("the responder answers PSN {} with NAK {:#04x}: {}", message.packet.bth.psn,
                      message.packet.aeth.syndrome, meaning),
          std::move(fix)};
}

// A receiver gets this far only with a packet whose headers it has let pass.
bool shows_headers_passed(const mad::Packet& packet) {
  const std::uint8_t code = packet.aeth.syndrome;
  return !is_positive(packet) &&
         (syndrome::is_rnr(code) || code == syndrome::kAccess || code == syndrome::kOperation);
}

// Of the packets from `first` to `last`, with the one on each side.
bool is_in_order(const Window& window, Position first, Position last) {
  std::uint64_t frame = 0;
  for (const Sent& sent : window.all()) {
    if (sent.end() < first || sent.position > last + 1) continue;
    if (std::exchange(frame, sent.frame) > sent.frame) return false;
  }
  return true;
}

judge::Finding responder_fault(const Sent& sent) {
  return {"request_refused", sent.frame, "bth.opcode",
          fmt::format("the {} is sound, and the fault is the responder's: usually a posted receive "
                      "with a bad L_Key or address",
                      operation_name(sent.opcode)),
          "Post a valid receive at the responder. Its completion's status says what was wrong"};
}

}  // namespace

Flow::Fit Flow::fit_of(const mad::Packet& response) const {
  if (!is_reliable_ || !has_requests_) return is_reliable_ ? Fit::kNear : Fit::kNone;
  const Position position = position_of(response.bth.psn, run_.next);
  if (position < run_.first || position >= run_.next) return Fit::kNear;
  const Sent* sent = run_.window.at(position);
  const bool is_read_response = shape_of(response.bth.opcode).verb == Verb::kReadResponse;
  const bool awaited = sent != nullptr && sent->answered_in == 0 && sent->wants_answer &&
                       is_read_response == (sent->verb() == Verb::kRead);
  return awaited ? Fit::kAwaited : Fit::kSent;
}

void Flow::on_response(const Message& message, judge::Fate fate, judge::Findings& found,
                       judge::Marks doubts) {
  note_lull(message);
  if (first_response_ == 0) first_response_ = message.frame;
  run_.unanswered_duplicates = 0;
  of_all_responses_ &= doubts;
  (fate == judge::Fate::kDropped ? excuses_ : of_some_responses_) |= doubts;
  const mad::Packet& packet = message.packet;
  const Position position = position_of(packet.bth.psn, run_.next);
  if (const Sent* drew = shows_headers_passed(packet) ? run_.window.at(position) : nullptr)
    taken_ |= drew->doubts;
  if (fate == judge::Fate::kDropped && !believes_condemned(message, position, doubts)) return;
  if (restart_) judge_restart(message, position, found);
  if (is_positive(packet)) {
    if (has_requests_) take_ack(message, position, found);
  } else if (packet.aeth.syndrome == syndrome::kSequence ||
             syndrome::is_rnr(packet.aeth.syndrome)) {
    take_nak(message, position, found);
  } else {
    take_fatal_nak(message, position, found);
  }
}

// Whether or not the requester gets it, it shows what the responder took.
bool Flow::believes_condemned(const Message& message, Position position, judge::Marks doubts) {
  has_drops_ = has_drops_ || doubts == 0;
  if (doubts == 0 || run_.window.at(position) == nullptr) return false;
  if (is_positive(message.packet)) {
    judge::Findings unasked;
    advance_acked(position + 1, message.frame, unasked);
  }
  return (doubts & ~taken_) == 0;
}

// A responder that was not reset answers a duplicate with the last PSN that it took, and its count
// of messages goes on.
void Flow::judge_restart(const Message& message, Position position, judge::Findings& found) {
  const Restart restart = *std::exchange(restart_, std::nullopt);
  const std::uint32_t msn = message.packet.aeth.message_sequence_number;
  const bool names_old_psn = position == restart.old_next - 1 && position >= run_.next;
  if (names_old_psn || (restart.old_msn > run_.next - run_.first && msn == restart.old_msn)) {
    run_.is_derailed = lull_.has_reuse = true;
    return found.fault(restart.if_alone);
  }
  found.note({"psn_restarted", run_.first_frame, "bth.psn",
              fmt::format("after a pause the PSNs start again, from {}, and the responder agrees",
                          psn_at(run_.first)),
              "Nothing: both queue pairs were reset"});
}

// A small step back is that of an ACK which another has overtaken, unless a pause lies between.
void Flow::take_msn(const Message& message) {
  const std::uint32_t msn = message.packet.aeth.message_sequence_number;
  if (msn < lull_.msn && last_heard_ - lull_.end < kPause &&
      mad::operation_of(message.packet.bth.opcode) == mad::Operation::kAcknowledge)
    lull_.shows_reset = true;
  if (msn > run_.msn || run_.msn - msn > kMostMissed) run_.msn = msn;
}

void Flow::take_ack(const Message& message, Position position, judge::Findings& found) {
  const Shape shape = shape_of(message.packet.bth.opcode);
  if (mad::extensions_of(message.packet.bth.opcode).aeth) take_msn(message);
  if (shape.verb == Verb::kReadResponse) {
    const std::size_t known = mtu_.bytes();
    mtu_.check(message, found);
    if (mtu_.bytes() != known) size_reads(found);
  }
  if (run_.is_derailed) return;
  if (Sent* last = position + 1 >= run_.next && shape.verb == Verb::kReadResponse
                       ? run_.window.at(run_.next - 1)
                       : nullptr;
      last != nullptr && last->verb() == Verb::kRead && last->has_unknown_length() &&
      position - run_.next < kMostMissed) {
    // Only its response shows how many PSNs it takes.
    run_.next = position + (shape.ends ? 1 : 2);
    last->psns = static_cast<std::uint32_t>(run_.next - last->position);
  }
  if (position < run_.first || position >= run_.next) {
    note_stray_ack(message, position);
    if (position >= run_.next) take_early_ack(message, position);
    return;
  }
  run_.early.reset();
  run_.strays.reset();
  const Sent* sent = run_.window.at(position);
  if (shape.verb == Verb::kReadResponse && sent != nullptr && sent->verb() == Verb::kRead)
    take_read_response(message, position, *sent, found);
  if (run_.odd_naks && position >= run_.odd_naks->named) run_.odd_naks.reset();
  advance_acked(position + 1, message.frame, found);
}

// One that starts anew shows a second READ that the capture lacks. It is the responder's mistake
// only if that does it twice running, or if the requester will not have it.
void Flow::take_read_response(const Message& message, Position position, const Sent& read,
                              judge::Findings& found) {
  const bool starts = shape_of(message.packet.bth.opcode).starts;
  const bool starts_anew = starts && position > read.position;
  if (starts_anew && position < run_.acked) return;
  check_read_response(message, position, read, mtu_.bytes(), found);
  if (!starts && position == read.position + 1) run_.fresh_start.reset();
  if (!starts_anew || read.sends > 1 || read.has_unknown_length()) return;
  if (run_.fresh_start) return blame_fresh_start(found);
  run_.fresh_start = {position, misplaced_response(message, position, read)};
  found.limit({"capture_missed", message.frame, "bth.opcode",
               fmt::format("the response to the READ of frame {} starts anew here. Either the "
                           "capture has missed a request for the rest, or the opcode is wrong",
                           read.frame),
               "Give the capture a larger buffer (tcpdump -B), or mirror less"});
}

void Flow::blame_fresh_start(judge::Findings& found) {
  std::erase_if(found.findings, [](const judge::Finding& each) {
    return each.code == "capture_missed" && each.field == "bth.opcode";
  });
  found.fault(run_.fresh_start->if_unasked);
  run_.fresh_start.reset();
}

// The capture may have missed the request, or begun after it, until the requester shows otherwise.
bool Flow::may_answer_unseen_request(const Message& message, Position position) {
  const bool is_near = position > run_.first - Position{kLargestWindow} &&
                       position < run_.next + Position{kLargestWindow};
  if (!is_near || run_.last_repeat_frame >= run_.last_new_frame) return false;
  if (position >= run_.first) return true;
  // What was under way as the capture began is answered soon, and once.
  const bool is_repeat = std::exchange(run_.last_ack_before_first, position) == position;
  return !terms_ && !is_repeat && message.time.value_or(Time{}) - first_time_ < kPause;
}

void Flow::note_stray_ack(const Message& message, Position position) {
  if (shape_of(message.packet.bth.opcode).verb != Verb::kAck) return;
  if (may_answer_unseen_request(message, position)) return;
  const std::uint32_t msn = message.packet.aeth.message_sequence_number;
  if (!run_.strays) run_.strays = {position, message.frame, msn};
  StrayAcks& strays = *run_.strays;
  ++strays.count;
  strays.show_headway =
      strays.show_headway || position < run_.first || position != strays.first || msn != strays.msn;
}

// Either the capture has missed the request, or has it later; or the responder is far ahead, and
// is telling a duplicate so.
void Flow::take_early_ack(const Message& message, Position position) {
  if (run_.early && run_.early->position == position) {
    ++run_.early->count;
  } else if (!run_.early || position > run_.early->position) {
    const bool moves = run_.early.has_value();
    run_.early = {position, message.frame};
    // An ACK that moves on is one for real requests.
    if (moves && position - run_.next < Position{kLargestWindow}) run_.has_answer = true;
  }
  if (run_.has_answer && position - run_.next < kMostMissed) {
    judge::Findings unasked;
    advance_acked(run_.next, message.frame, unasked);
  }
}

void Flow::advance_acked(Position end, std::uint64_t frame, judge::Findings& found) {
  run_.has_answer = true;
  const Window::Answered answered = run_.window.answer(end, frame);
  largest_taken_ = std::max<std::size_t>(largest_taken_, answered.largest);
  taken_ |= answered.doubts;
  run_.has_taken_full_packet = run_.has_taken_full_packet || answered.has_full_packet;
  run_.has_taken_fetch = run_.has_taken_fetch || answered.has_fetch;
  if (answered.last_with_target != nullptr) memory_.learn(*answered.last_with_target);
  if (end <= run_.acked) return;
  run_.acked = end;
  if (run_.nak && run_.nak->position < end)
    run_.settled_nak = std::exchange(run_.nak, std::nullopt);
  if (std::exchange(awaits_first_psn_, false)) {
    found.excuse("wrong_first_psn",
                 "the responder took the first packet, so the capture missed it");
  }
  if (!run_.gap || run_.gap->missing >= end) return;
  if (!found.repeat("capture_missed", "bth.psn")) {
    found.limit(
        {"capture_missed", run_.gap->frame, "bth.psn",
         fmt::format("PSN {} is acknowledged but not in the trace, so the capture has missed "
                     "packets, and those are not checked",
                     psn_at(run_.gap->missing)),
         "Give the capture a larger buffer (tcpdump -B), or mirror less"});
  }
  run_.gap.reset();
}

void Flow::take_nak(const Message& message, Position position, judge::Findings& found) {
  const bool is_rnr = syndrome::is_rnr(message.packet.aeth.syndrome);
  const std::string_view code = is_rnr ? "receiver_not_ready" : "sequence_nak";
  if (!found.repeat(code, "aeth.syndrome")) {
    found.note(
        is_rnr ? nak_finding(code, message, "it has no receive posted", "Post receives sooner")
               : nak_finding(code, message, "it has not had that packet, and has had a later one",
                             "If this is frequent, look for loss"));
  }
  if (!is_rnr) note_odd_nak(message, position, found);
  if (position > run_.first && position <= run_.next) advance_acked(position, message.frame, found);
  if (position < run_.acked && run_.has_answer) return;  // It has been overtaken.
  if (run_.nak && run_.nak->position == position && run_.nak->is_rnr == is_rnr) {
    ++run_.nak->count;
    run_.nak->last_time = message.time.value_or(Time{});
    return;
  }
  if (!is_rnr && excuses_ != 0) {
    for (Sent& sent : run_.window.all()) sent.was_discarded = sent.position >= position;
  }
  run_.nak = {.position = position,
              .frame = message.frame,
              .time = message.time.value_or(Time{}),
              .is_rnr = is_rnr,
              .last_time = message.time.value_or(Time{})};
}

// One such NAK proves nothing: the capture may have missed packets, and the one named be lost.
void Flow::note_odd_nak(const Message& message, Position position, judge::Findings& found) {
  const Sent* const named = run_.window.at(position);
  if (named == nullptr || named->answered_in != 0 || run_.is_derailed) return;
  const bool skips_gap = run_.gap && run_.gap->missing < position;
  const bool is_unprovoked = named->end() == run_.next;
  if (!run_.odd_naks) {
    if (!skips_gap && !is_unprovoked) return;
    run_.odd_naks = {position, {}, message.frame, position};
    if (skips_gap) run_.odd_naks->due = run_.gap->missing;
  }
  OddNaks& odd = *run_.odd_naks;
  odd.unprovoked += is_unprovoked ? 1 : 0;
  odd.moves += position > odd.last_named && run_.last_repeat_frame < odd.frame ? 1 : 0;
  odd.last_named = position;
  if (odd.moves >= 2) blame_odd_naks(found);
}

judge::Finding Flow::invalid_request(const Sent& sent) const {
  if (sent.fetches()) return refused_fetch(sent);
  const std::string name = operation_name(sent.opcode);
  if (!shape_of(sent.opcode).ends && !run_.has_taken_full_packet) {
    return {"request_refused", sent.frame, "payload",
            fmt::format("the {} of {} bytes is refused as invalid, and no packet that fills this "
                        "path MTU has been taken: the responder's QP probably has another path MTU",
                        name, sent.size),
            fmt::format("Give both QPs the same path MTU{}. If they have it, see {}",
                        terms_ ? ", that of the REQ" : "",
                        sent.verb() == Verb::kSend ? "whether the receive is too short"
                                                   : "the QP's access flags")};
  }
  std::string likely = sent.verb() == Verb::kSend
                           ? "it may be longer than the receive that is posted"
                           : "the QP's access flags may not allow it";
  if (sent.size > std::max(largest_taken_, judge::kLeastPathMtu))
    likely += fmt::format(", or its {} bytes may be more than the responder's path MTU", sent.size);
  return {"request_refused", sent.frame, "bth.opcode",
          fmt::format("the {} is refused as invalid, though it looks sound: {}", name, likely),
          "Compare the responder's QP attributes and posted receives with the sender's"};
}

judge::Finding Flow::refused_fetch(const Sent& sent) const {
  const std::string refusal =
      fmt::format("the {} is refused as invalid", operation_name(sent.opcode));
  const auto finding = [&](const std::string& why, std::string fix) {
    return judge::Finding{"request_refused", sent.frame, "bth.opcode", refusal + why,
                          std::move(fix)};
  };
  const std::string with = fmt::format(". With it, {} outstanding", outstanding(sent));
  if (terms_ && sent.depth > std::min(terms_->reads_offered, terms_->reads_asked)) {
    const unsigned agreed = std::min(terms_->reads_offered, terms_->reads_asked);
    return finding(
        fmt::format("{}, above the {} agreed: the {} offered {}, and the requester's "
                    "own initiator depth is {}",
                    with, agreed, terms_->advertiser, terms_->reads_offered, terms_->reads_asked),
        fmt::format("Keep at most {} READs and atomics outstanding", agreed));
  }
  if (sent.depth <= 1 || !run_.has_taken_fetch) {
    return finding(", though it looks sound: the QP may not allow it, or have no resources for it",
                   "See the responder's access flags and its max_dest_rd_atomic");
  }
  if (!terms_) {
    return finding(
        with + ", and earlier ones were answered: that is more than the responder's QP allows",
        fmt::format("Keep at most {} outstanding, or raise the responder's "
                    "max_dest_rd_atomic",
                    sent.depth - 1));
  }
  return finding(
      fmt::format("{}, within the {} offered: the responder's QP has less than its {} said", with,
                  terms_->reads_offered, terms_->advertiser),
      fmt::format("Give that QP a max_dest_rd_atomic of {}, or offer only the {} that it has",
                  terms_->reads_offered, sent.depth - 1));
}

const Sent* Flow::start_of_message(Position position) const {
  const Sent* sent = run_.window.at(position);
  while (sent != nullptr && !shape_of(sent->opcode).starts) {
    const Sent* before = run_.window.at(sent->position - 1);
    if (before == nullptr || shape_of(before->opcode).ends) break;
    sent = before;
  }
  return sent;
}

// Of registers. `first` is the earliest packet of the message that is still known.
std::optional<judge::Finding> Flow::refused_access(const Sent& first, Position position,
                                                   std::uint8_t code) const {
  if (!terms_ || !terms_->registers) return std::nullopt;
  if (first.verb() != Verb::kRead && first.verb() != Verb::kWrite) return std::nullopt;
  // The start of a long WRITE has been taken and forgotten by now.
  const auto start = shape_of(first.opcode).starts
                         ? RemoteMemory::Proof{first.target, first.frame, first.position}
                         : memory_.last_taken().value_or(RemoteMemory::Proof{});
  const judge::RegisterAccess access{first.verb() == Verb::kRead, start.target.virtual_address,
                                     start.target.dma_length, start.frame};
  const auto offset = static_cast<std::uint64_t>(position - start.position) * mtu_.bytes();
  if (offset >= access.length || start.target.rkey != terms_->registers->rkey) return std::nullopt;
  if (code == syndrome::kOperation) return judge::bus_error(access, offset);
  return judge::why_refused(*terms_->registers, access, code);
}

void Flow::take_fatal_nak(const Message& message, Position position, judge::Findings& found) {
  if (std::exchange(has_failed_, true) && found.repeat("fatal_nak", "aeth.syndrome")) return;
  if (position > run_.first && position <= run_.next) advance_acked(position, message.frame, found);
  const std::uint8_t code = message.packet.aeth.syndrome;
  std::string meaning = "a code that is reserved";
  if (code == syndrome::kInvalid) meaning = "invalid request";
  if (code == syndrome::kAccess) meaning = "remote access error";
  if (code == syndrome::kOperation) meaning = "remote operational error";
  const Sent* const first = start_of_message(position);
  if (first == nullptr || !is_in_order(run_.window, first->position, position)) {
    found.limit({"capture_missed", message.frame, "aeth.syndrome",
                 "the trace lacks the request that this refuses, or has it out of order, so its "
                 "order and length are not checked",
                 "Give the capture a larger buffer (tcpdump -B), and capture both directions"});
  }
  if (first == nullptr) {
    return found.fault(nak_finding(
        "fatal_nak", message, meaning + ". Both queue pairs stop. The request is not in the trace",
        "Check its opcode, length, address and R_Key"));
  }
  const bool is_named = std::ranges::any_of(found.findings, [&](const judge::Finding& each) {
    return each.severity == judge::Severity::kFault && each.frame >= first->frame;
  });
  if (auto fault = refused_access(*first, position, code)) {
    found.fault(std::move(*fault));
  } else if (code == syndrome::kAccess && first->target.dma_length > 0) {
    found.fault(memory_.why_refused(*first));
  } else if (!is_named && code == syndrome::kOperation) {
    found.fault(responder_fault(*first));
  } else if (!is_named && code == syndrome::kInvalid) {
    found.fault(invalid_request(*run_.window.at(position)));
  }
  const Sent& drew = *run_.window.at(position);
  found.fault(
      nak_finding("fatal_nak", message,
                  fmt::format("{}, drawn by the {} of frame {}. Both queue pairs stop", meaning,
                              operation_name(drew.opcode), drew.frame),
                  code == syndrome::kAccess
                      ? "Check the R_Key, address and length, and the region's access rights"
                      : "Mend that request or the responder, and connect again"));
}

}  // namespace fpgacm::trace
