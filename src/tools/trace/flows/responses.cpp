// A flow's responses: what they acknowledge, what they ask for again, and what they refuse.
#include <algorithm>

#include "mad/syndrome.hpp"
#include "text/format.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {
namespace {

namespace syndrome = mad::syndrome;

// A capture that misses more packets than this in a row is of little use anyway.
constexpr Position kMostMissed = 1024;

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

judge::Finding invalid_request(const Sent& sent) {
  std::string_view likely =
      "its length or opcode may not suit the path MTU or the QP's access flags";
  if (sent.verb() == Verb::kSend) likely = "it may be longer than the receive that is posted";
  if (sent.verb() == Verb::kRead || sent.verb() == Verb::kAtomic) {
    likely = "the QP may not allow it, or more may be under way than its max_dest_rd_atomic";
  }
  return {"request_refused", sent.frame, "bth.opcode",
          fmt::format("the {} is refused as invalid, though it looks sound: {}",
                      operation_name(sent.opcode), likely),
          "Compare the responder's QP attributes and posted receives with the sender's"};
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

void Flow::on_response(const Message& message, judge::Fate fate, judge::Findings& found) {
  if (first_response_ == 0) first_response_ = message.frame;
  has_doubtful_response_ = has_doubtful_response_ || fate == judge::Fate::kDoubtful;
  has_drops_ = has_drops_ || fate == judge::Fate::kDropped;
  if (fate == judge::Fate::kDropped) return;
  const mad::Packet& packet = message.packet;
  const Position position = position_of(packet.bth.psn, run_.next);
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

// A responder that was not reset answers a duplicate with the last PSN that it took, and its count
// of messages goes on.
void Flow::judge_restart(const Message& message, Position position, judge::Findings& found) {
  const Restart restart = *std::exchange(restart_, std::nullopt);
  const std::uint32_t msn = message.packet.aeth.message_sequence_number;
  const bool names_old_psn = position == restart.old_next - 1 && position >= run_.next;
  if (names_old_psn || (restart.old_msn > run_.next - run_.first && msn == restart.old_msn)) {
    run_.is_derailed = true;
    return found.fault(restart.if_alone);
  }
  found.note({"psn_restarted", run_.first_frame, "bth.psn",
              fmt::format("after a pause the PSNs start again, from {}, and the responder agrees",
                          psn_at(run_.first)),
              "Nothing: both queue pairs were reset"});
}

void Flow::take_ack(const Message& message, Position position, judge::Findings& found) {
  const Shape shape = shape_of(message.packet.bth.opcode);
  if (mad::extensions_of(message.packet.bth.opcode).aeth)
    run_.msn = message.packet.aeth.message_sequence_number;
  if (shape.verb == Verb::kReadResponse) {
    const std::size_t known = mtu_.bytes();
    mtu_.check(message, found);
    if (mtu_.bytes() != known) size_reads(found);
  }
  if (run_.is_derailed || position < run_.first) return;
  if (position >= run_.next) return take_early_ack(message, position);
  run_.early.reset();
  const Sent* sent = run_.window.at(position);
  if (shape.verb == Verb::kReadResponse && sent != nullptr && sent->verb() == Verb::kRead) {
    check_read_response(message, position, *sent, mtu_.bytes(), found);
  }
  advance_acked(position + 1, message.frame, found);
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
    if (moves) run_.has_answer = true;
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
  took_doubtful_request_ = took_doubtful_request_ || answered.some_were_doubtful;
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
  if (position > run_.first && position <= run_.next) advance_acked(position, message.frame, found);
  if (position < run_.acked && run_.has_answer) return;  // It has been overtaken.
  if (run_.nak && run_.nak->position == position && run_.nak->is_rnr == is_rnr) {
    ++run_.nak->count;
    return;
  }
  run_.nak = {.position = position,
              .frame = message.frame,
              .time = message.time.value_or(Time{}),
              .is_rnr = is_rnr};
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

void Flow::take_fatal_nak(const Message& message, Position position, judge::Findings& found) {
  if (std::exchange(has_failed_, true) && found.repeat("fatal_nak", "aeth.syndrome")) return;
  if (position > run_.first && position <= run_.next) advance_acked(position, message.frame, found);
  const std::uint8_t code = message.packet.aeth.syndrome;
  std::string meaning = "a code that is reserved";
  if (code == syndrome::kInvalid) meaning = "invalid request";
  if (code == syndrome::kAccess) meaning = "remote access error";
  if (code == syndrome::kOperation) meaning = "remote operational error";
  const Sent* const first = start_of_message(position);
  if (first == nullptr) {
    return found.fault(nak_finding(
        "fatal_nak", message, meaning + ". Both queue pairs stop. The request is not in the trace",
        "Check its opcode, length, address and R_Key"));
  }
  const bool is_named = std::ranges::any_of(found.findings, [&](const judge::Finding& each) {
    return each.severity == judge::Severity::kFault && each.frame >= first->frame;
  });
  if (code == syndrome::kAccess && first->target.dma_length > 0) {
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
