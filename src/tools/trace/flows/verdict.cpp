// What is to be made of a flow that ends with work undone, and what could not be checked.
#include <algorithm>

#include "judge/byte_order.hpp"
#include "judge/mtu.hpp"
#include "text/format.hpp"
#include "tools/trace/flows/flow.hpp"

namespace fpgacm::trace {
namespace {

using judge::Finding;
using judge::times;

// The most that a requester sends a packet, or is told to wait, short of doing so for ever.
constexpr unsigned kAllRetries = 7;
constexpr Position kFarStart = Position{Flow::kLargestWindow} * 16;

// For a note whose guess a fault has proved wrong.
void withdraw(std::string_view code, judge::Findings& found) {
  std::erase_if(found.findings, [&](const Finding& each) { return each.code == code; });
}

Duration since(Time time, const Ending& ending) { return ending.time.value_or(time) - time; }

// RNR NAKs have such a request sent again and again, just as silence does.
bool needs_receive(const Sent& sent) {
  return sent.verb() == Verb::kSend || mad::extensions_of(sent.opcode).immediate;
}

}  // namespace

void Flow::conclude(const Ending& ending, judge::Findings& found) const {
  if (!has_requests_) return;
  if (lull_.has_reuse && (lull_.shows_reset || ending.was_superseded)) take_back_reuse(found);
  if (awaits_first_psn_ && may_yet_go_back(ending)) {
    found.excuse("wrong_first_psn", "the trace ends too soon to tell whether it was only lost");
    return found.limit({"ends_midway", run_.last_new_frame, "bth.psn",
                        "the trace ends before the first packet could be sent again",
                        "Capture for longer"});
  }
  if (is_asked_to_start_elsewhere() && !run_.is_derailed) return blame_start(found);
  // A stall is no news where its cause has been named.
  const bool is_explained = has_failed_ || run_.is_derailed || has_drops_ || awaits_first_psn_ ||
                            (excuses_ & ~ending.overruled) != 0;
  if (!is_explained && naks_wrongly(ending)) return blame_odd_naks(found);
  const std::size_t faults = found.faults();
  if (auto fault = is_explained ? std::nullopt : cause_of_stall(ending)) {
    if (fault->code == "receiver_not_ready") withdraw(fault->code, found);
    found.fault(std::move(*fault));
  }
  if (!is_explained && found.faults() == faults) state_limits(ending, found);
}

void Flow::take_back_reuse(judge::Findings& found) const {
  // The flow of the other direction may have counted one too.
  const auto reuse = std::ranges::find(found.findings, "psn_reused", &Finding::code);
  if (reuse != found.findings.end() && --reuse->count == 0) found.findings.erase(reuse);
  found.limit({"capture_missed", lull_.frame, "",
               "both queue pairs have begun anew ahead of this frame. The trace lacks their new "
               "start or has it out of order, so the PSNs that follow are not checked",
               "Give the capture a larger buffer (tcpdump -B), or mirror less"});
}

bool Flow::may_yet_go_back(const Ending& ending) const {
  return is_reliable_ && !run_.is_derailed && !has_failed_ && !ending.was_closed &&
         since(first_time_, ending) < kLongSilence &&
         still_repeated(&Sent::sends, kManySends - 1) == nullptr;
}

std::optional<Finding> Flow::cause_of_stall(const Ending& ending) const {
  if (!is_reliable_) {
    return run_.assembly.headless() >= kManySends ? starts_never_seen(run_.first_frame)
                                                  : std::nullopt;
  }
  if (run_.nak && run_.nak->is_rnr) return endless_rnr(ending);
  if (run_.nak && run_.nak->heeded_in == 0) return unheeded_nak(ending);
  if (auto fault = stray_acks(ending)) return fault;
  if (auto fault = false_ack()) return fault;
  if (const Sent* sent = deaf_to()) return repeats_in_spite_of_answer(*sent);
  return silence(ending);
}

// The oldest of those that the requester is repeating as the trace ends, with nothing new since.
const Sent* Flow::still_repeated(std::uint16_t Sent::*count, unsigned least) const {
  constexpr Duration kOneRound = std::chrono::milliseconds{10};
  if (run_.last_repeat_frame < run_.last_new_frame) return nullptr;
  const auto& all = run_.window.all();
  const auto found = std::ranges::find_if(all, [&](const Sent& sent) {
    return sent.*count >= least && last_time_ - sent.last_sent < kOneRound;
  });
  return found == all.end() ? nullptr : &*found;
}

const Sent* Flow::deaf_to() const {
  return still_repeated(&Sent::sends_since_answer, kManySends - 1);
}

Finding Flow::repeats_in_spite_of_answer(const Sent& sent) const {
  if (auto hole = sent.verb() == Verb::kRead ? black_hole(sent) : std::nullopt) return *hole;
  if (run_.unanswered_duplicates >= sent.sends_since_answer && !sent.fetches()) {
    return {"duplicate_ignored", sent.answered_in, "",
            fmt::format("the requester has missed this answer to PSN {}, and sends that {} more. "
                        "The duplicates draw no ACK, so it never learns that the packet was taken",
                        psn_at(sent.position), times(sent.sends_since_answer)),
            "Acknowledge a duplicate again, with the last PSN that was taken, and drop its data"};
  }
  return {"ack_ignored", sent.answered_in, "",
          fmt::format("this answers PSN {}, yet the requester sends that {} more: the "
                      "answer does not reach it, or it drops the answer",
                      psn_at(sent.position), times(sent.sends_since_answer)),
          "Check the answer's destination QPN, which must be the requester's own, and its "
          "MAC address, VLAN and P_Key"};
}

judge::Marks Flow::taken_responses(const Ending& ending) const {
  if (!run_.has_answer || deaf_to() != nullptr) return 0;
  // For what every receiver drops, the requester must have had the time to ask again.
  const bool has_had_time = since(first_time_, ending) >= kLongSilence ||
                            run_.acked - run_.first > Position{kLargestWindow};
  const bool is_content =
      has_had_time && std::ranges::none_of(run_.window.all(), &Sent::sends_since_answer);
  return of_some_responses_ | (is_content ? of_all_responses_ : 0);
}

judge::Marks Flow::refused() const {
  if (deaf_to() != nullptr) return of_all_responses_ & ~taken_;
  const Sent* oldest = run_.window.oldest_unanswered();
  return oldest != nullptr && is_repeated_in_vain(*oldest) ? oldest->doubts & ~taken_ : 0;
}

// No loss puts the two ends so far apart.
bool Flow::is_asked_to_start_elsewhere() const {
  return run_.nak && !run_.nak->is_rnr && !run_.has_answer && !run_.is_all_condemned &&
         (run_.nak->position < run_.first - kFarStart ||
          run_.nak->position > run_.next + kFarStart);
}

void Flow::blame_start(judge::Findings& found) const {
  withdraw("sequence_nak", found);
  found.fault(wrong_start(psn_at(run_.nak->position),
                          fmt::format("the NAK of frame {} asks for", run_.nak->frame)));
}

// A responder that truly awaits the packet that it names takes it when it comes again.
bool Flow::naks_wrongly(const Ending& ending) const {
  if (!run_.odd_naks || !run_.nak || run_.nak->is_rnr) return false;
  const OddNaks& odd = *run_.odd_naks;
  const Sent* named = run_.window.at(run_.nak->position);
  if (named == nullptr) return false;
  const bool is_refused_again = named->sends >= kManySends - 1 && run_.nak->count >= kManySends - 1;
  if (is_refused_again && odd.unprovoked >= 2) return true;
  // Linux, for one, sends a single NAK for each gap, and then nothing.
  if (is_refused_again || named->sends >= kManySends) return odd.due && !black_hole(*named);
  return odd.due && odd.unprovoked > 0 &&
         (odd.unprovoked >= 2 || odd.moves > 0 ||
          since(run_.nak->last_time, ending) >= kLongSilence);
}

void Flow::blame_odd_naks(judge::Findings& found) const {
  const OddNaks& odd = *run_.odd_naks;
  withdraw("capture_missed", found);
  withdraw("sequence_nak", found);
  found.fault(
      {"wrong_nak_psn", odd.frame, "bth.psn",
       fmt::format(
           "the responder's NAK names PSN {}, which is the packet that came, and not {}. "
           "So the requester does not go back far enough",
           psn_at(odd.named),
           odd.due ? fmt::format("{}, which is due", psn_at(*odd.due)) : "the one that is due"),
       "In a sequence NAK, name the PSN that the responder expects"});
}

std::optional<Finding> Flow::stray_acks(const Ending& ending) const {
  if (!run_.strays) return std::nullopt;
  const StrayAcks& strays = *run_.strays;
  // With no handshake to say where PSNs start, a responder that stands still may only be ahead.
  if (!strays.show_headway && !terms_) return std::nullopt;
  const Sent* request = run_.window.oldest_unanswered();
  if (request != nullptr && stuck_request(ending) == nullptr) {
    const bool is_plain = terms_ && strays.count >= 2 && !run_.has_answer;
    if (!is_plain) return std::nullopt;
  }
  if (request == nullptr) request = deaf_to();
  if (request == nullptr) return std::nullopt;
  const Psn named = psn_at(strays.first);
  std::string_view how;
  if (terms_ && named == terms_->own_psn) how = ": that is the responder's own first PSN";
  if (judge::is_byte_swap(named, psn_at(request->position))) how = ": it is byte-swapped";
  return Finding{
      "wrong_ack_psn", strays.frame, "bth.psn",
      fmt::format("ACKs come, but with the wrong PSN, so the requester drops them. This one names "
                  "{}, which has not been sent{}",
                  named, how),
      fmt::format("Acknowledge with the PSN of the request itself, {}", psn_at(request->position))};
}

std::optional<Finding> Flow::endless_rnr(const Ending& ending) const {
  const Nak& nak = *run_.nak;
  const bool is_unlimited = terms_ && terms_->rnr_retries == kAllRetries;
  const Sent* refused = run_.window.at(nak.position);
  // The longest wait that an RNR NAK can ask for is 655 ms.
  if (is_unlimited && nak.heeded_in != 0 && refused != nullptr &&
      refused->last_sent <= nak.last_time && since(nak.last_time, ending) >= kLongSilence) {
    return Finding{
        "rnr_gave_up", nak.heeded_in, "bth.psn",
        fmt::format("the requester gives up on PSN {} here, after {} in {}. The {}'s RNR retry "
                    "count is 7, which means to retry for ever",
                    psn_at(nak.position), judge::counted(nak.count, "RNR NAK"),
                    text::duration(nak.last_time - nak.time), terms_->advertiser),
        "With an RNR retry count of 7, send again until the packet is taken. Only 0 to 6 are "
        "limits"};
  }
  // The last try may have been taken, if it has drawn no NAK.
  const bool is_open =
      !ending.was_closed || (refused != nullptr && refused->last_sent > nak.last_time);
  const bool may_go_on =
      nak.count < kAllRetries || (is_unlimited && is_open && nak.last_time - nak.time < kPause);
  if (may_go_on && since(nak.time, ending) < 2 * kLongSilence) return std::nullopt;
  return Finding{
      "receiver_not_ready", nak.frame, "aeth.syndrome",
      fmt::format("PSN {} draws {} in {}, and is never taken{}", psn_at(nak.position),
                  judge::counted(nak.count, "RNR NAK"), text::duration(since(nak.time, ending)),
                  nak.heeded_in != 0 ? "" : " or sent again"),
      nak.heeded_in != 0 ? "The responder must post a receive: each SEND, and each WRITE with "
                           "immediate data, uses one"
                         : "Send again from that PSN once the NAK's timer has run; and have the "
                           "responder post a receive"};
}

std::optional<Finding> Flow::unheeded_nak(const Ending& ending) const {
  const Nak& nak = *run_.nak;
  const Psn asked = psn_at(nak.position);
  const Sent* later = run_.window.from(std::clamp(nak.position, run_.first, run_.next - 1));
  const bool repeats_later = later != nullptr && later->sends >= kManySends - 1;
  const bool goes_on = nak.new_requests >= kManySends && last_time_ - nak.time >= kLongSilence / 10;
  const bool is_stuck = repeats_later || goes_on || since(nak.time, ending) >= kLongSilence;
  if (!run_.has_answer && (nak.position < run_.first || nak.position > run_.next)) {
    if (!is_stuck) return std::nullopt;
    return wrong_start(asked, fmt::format("the NAK of frame {} asks for", nak.frame));
  }
  const bool never_sent = run_.gap && run_.gap->missing == nak.position;
  const bool is_wrap =
      never_sent && asked.value == Psn::kMax && psn_at(run_.gap->next_seen) == Psn{};
  if (!is_stuck) return std::nullopt;
  if (never_sent && (repeats_later || is_wrap || run_.gap->follows_read)) {
    const bool lacks_start = later != nullptr && !shape_of(later->opcode).starts && !is_wrap;
    if (auto hole = lacks_start ? starts_never_seen(run_.gap->frame) : std::nullopt) return hole;
    return skipped(*run_.gap);
  }
  std::string cause = fmt::format(
      "the responder asks for PSN {}, and drops all else until that comes, "
      "but the requester does not go back to it",
      asked);
  if (never_sent)
    cause += fmt::format(". That PSN is missing ahead of frame {}: it was lost or left out",
                         run_.gap->frame);
  return Finding{
      "nak_ignored", nak.frame, "bth.psn", std::move(cause),
      fmt::format("Send again from PSN {}: that packet, and all that followed it", asked)};
}

Finding Flow::wrong_start(Psn expected, std::string_view evidence) const {
  const Psn seen = psn_at(run_.first);
  const bool swapped = judge::is_byte_swap(seen, expected);
  return {swapped ? "byte_swapped_psn" : "wrong_first_psn", run_.first_frame, "bth.psn",
          fmt::format("the first request has PSN {}, but {} {}{}", seen, evidence, expected,
                      swapped ? ": one of the two is byte-swapped" : ""),
          fmt::format("Send from PSN {}, the responder's rq_psn, most significant byte first. When "
                      "one end's QP is new, the other's PSN must be set anew too",
                      expected)};
}

Finding Flow::skipped(const Gap& gap, bool was_asked_for) const {
  std::string_view rule =
      "Count one PSN for each packet. If it is sent, it is lost each time, ahead of the capture";
  if (psn_at(gap.missing).value == Psn::kMax)
    rule = "PSNs count modulo 2^24: 0xffffff comes next, and then 0";
  if (gap.follows_read) rule = "A READ takes a PSN for each packet of its response, and no more";
  return {"psn_skipped", gap.frame, "bth.psn",
          fmt::format("the request has PSN {}, where {} was due{}", psn_at(gap.next_seen),
                      psn_at(gap.missing),
                      was_asked_for ? ". The responder asks for that, and it never comes" : ""),
          fmt::format("Send PSN {} here. {}", psn_at(gap.missing), rule)};
}

std::optional<Finding> Flow::false_ack() const {
  if (!run_.early || run_.acked >= run_.next) return std::nullopt;
  const EarlyAck& early = *run_.early;
  const Psn expected = psn_at(early.position + 1);
  const bool is_swapped = judge::is_byte_swap(psn_at(run_.first), expected);
  if (early.count < 2 && !is_swapped) return std::nullopt;
  const Sent* oldest = run_.window.oldest_unanswered();
  if (oldest != nullptr &&
      (run_.has_answer || early.position == run_.next ||
       judge::is_byte_swap(psn_at(early.position), psn_at(oldest->position)))) {
    return Finding{
        "wrong_ack_psn", early.frame, "bth.psn",
        fmt::format("the ACK names PSN {}, which has not been sent. Either it is wrong, or "
                    "the responder expects {} and takes what comes for duplicates",
                    psn_at(early.position), expected),
        fmt::format("Acknowledge with the PSN of the request itself, {}",
                    psn_at(oldest->position))};
  }
  return wrong_start(expected, fmt::format("the ACK of frame {} shows that the responder takes it "
                                           "for a duplicate, throws its data away, and expects",
                                           early.frame));
}

std::optional<Finding> Flow::black_hole(const Sent& lost) const {
  std::size_t size = lost.size;
  if (lost.verb() == Verb::kRead) {
    size = std::min<std::size_t>(lost.target.dma_length, mtu_.bytes());
  }
  // What the requester does not repeat has got through, whether or not the trace has its ACK.
  std::size_t passed = largest_taken_;
  for (const Sent& sent : run_.window.all()) {
    if (sent.position < lost.position) passed = std::max<std::size_t>(passed, sent.size);
  }
  if (passed == 0 || !judge::could_be_black_hole(passed, size)) return std::nullopt;
  return judge::mtu_black_hole(lost.frame, passed, size, mtu_.bytes());
}

// Behind a black hole, a capture shows only the short last packet of each message.
std::optional<Finding> Flow::starts_never_seen(std::uint64_t frame) const {
  const std::size_t mtu = mtu_.bytes();
  const bool saw_full_packet = mtu != 0 && mtu_.largest() >= mtu;
  if (saw_full_packet || (mtu != 0 && mtu <= judge::kUsualPathMtu)) return std::nullopt;
  const std::size_t lost =
      mtu != 0 ? mtu
               : std::max(2 * judge::kUsualPathMtu, judge::path_mtu_holding(mtu_.largest() + 1));
  return judge::mtu_black_hole(frame, mtu_.largest(), lost, lost);
}

bool Flow::is_repeated_in_vain(const Sent& oldest) const {
  return run_.retries.position == oldest.position && run_.retries.count >= kManySends - 1;
}

// The requester went back for the packet that a NAK named, and has not sent this one since.
bool Flow::is_left_behind(const Sent& oldest) const {
  if (!run_.settled_nak || oldest.frame > run_.settled_nak->frame) return false;
  const Sent* const named = run_.window.at(run_.settled_nak->position);
  return oldest.sends == 1 || (named != nullptr && oldest.last_sent < named->last_sent);
}

const Sent* Flow::stuck_request(const Ending& ending) const {
  // With one direction alone, only the requester's repeats show that nothing came back.
  if (!ending.hears_peer) return still_repeated(&Sent::sends, kManySends);
  const Sent* oldest = run_.window.oldest_unanswered();
  const auto has_waited = [&](const Sent& sent) {
    return since(sent.last_sent, ending) >= kLongSilence;
  };
  const auto unanswered = std::ranges::count_if(run_.window.all(), [&](const Sent& sent) {
    return sent.answered_in == 0 && sent.wants_answer && has_waited(sent);
  });
  // The capture may have missed the last ACK of a flow that has had others, or the request that
  // the only one names.
  const bool has_ack =
      run_.has_answer || (run_.early && run_.early->position - run_.next < kMostMissed);
  const bool is_stuck = is_repeated_in_vain(*oldest) ||
                        (oldest->sends > 1 && has_waited(*oldest) && !run_.has_answer) ||
                        unanswered >= (has_ack ? kManySends : 1);
  return is_stuck ? oldest : nullptr;
}

std::optional<Finding> Flow::silence(const Ending& ending) const {
  const Sent* oldest = run_.window.oldest_unanswered();
  if (oldest == nullptr) return std::nullopt;
  if (since(oldest->last_sent, ending) >= kLongSilence && is_left_behind(*oldest)) {
    return Finding{
        "not_sent_again", oldest->frame, "bth.psn",
        fmt::format("the responder dropped PSN {} and those behind it, as it does after a "
                    "NAK. After that of frame {} they are neither sent again nor acknowledged",
                    psn_at(oldest->position), run_.settled_nak->frame),
        fmt::format("Go on from PSN {}: send again all that followed the packet that drew the NAK",
                    psn_at(oldest->position))};
  }
  oldest = stuck_request(ending);
  if (oldest == nullptr) return std::nullopt;
  if (auto hole = black_hole(*oldest)) return hole;
  // The requester has let earlier ones rest, so it hears a responder that the trace does not.
  const bool is_answered_unseen =
      !ending.hears_peer && run_.window.all().front().sends + 1 < oldest->sends;
  if (is_answered_unseen && needs_receive(*oldest)) return std::nullopt;
  if (run_.nak && run_.nak->position == oldest->position) {
    return Finding{"never_acknowledged", oldest->frame, "bth.psn",
                   fmt::format("the {} with PSN {} is sent {}, and never taken, though the NAK of "
                               "frame {} asks for it",
                               operation_name(oldest->opcode), psn_at(oldest->position),
                               times(oldest->sends), run_.nak->frame),
                   "Unless that packet is lost each time, check that the responder's NAK names the "
                   "PSN that it expects, and not the one that came"};
  }
  std::string fix =
      "Check that the responder has a QP of that number, in RTR or RTS, and that the "
      "QP names this sender's address, QPN and partition";
  if (run_.has_answer && oldest->sends > 1) fix += "; and that it acknowledges a duplicate again";
  if (oldest->size > judge::kUsualPathMtu && largest_taken_ < oldest->size) {
    fix += fmt::format("; and that each link has an Ethernet MTU of {} or more",
                       judge::ethernet_mtu_for(judge::path_mtu_holding(oldest->size)));
  }
  return Finding{
      "never_acknowledged", oldest->frame, "bth.psn",
      fmt::format("the {} with PSN {} is sent {}, and no ACK or NAK comes for it",
                  operation_name(oldest->opcode), psn_at(oldest->position), times(oldest->sends)),
      std::move(fix)};
}

// It was still under way at the disconnect, which only a running clock can show.
bool Flow::was_given_up(const Sent& open, const Ending& ending) const {
  return ending.was_closed && since(first_time_, ending) > Duration{} && !is_left_behind(open) &&
         (!open.wants_answer || since(open.last_sent, ending) < kLongSilence);
}

void Flow::state_limits(const Ending& ending, judge::Findings& found) const {
  if (!is_reliable_) {
    found.limit({"delivery_unknown", run_.first_frame, "",
                 "nothing acknowledges UC, so the trace cannot show that the data was taken",
                 "See the receiver's completions or memory"});
  } else if (!has_responses() && !ending.hears_peer) {
    found.limit(
        {"one_direction", run_.first_frame, "",
         "no answer to these requests is in the trace, so it cannot show that they were taken",
         "Capture both directions"});
  } else if (const Sent* open = run_.window.oldest_unanswered();
             open != nullptr && !was_given_up(*open, ending)) {
    found.limit({"ends_midway", open->frame, "bth.psn",
                 fmt::format("the trace ends with no answer to PSN {} and what follows it",
                             psn_at(open->position)),
                 "Capture for longer, with each packet's true time"});
  }
}

}  // namespace fpgacm::trace
