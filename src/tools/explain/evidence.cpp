#include "tools/explain/evidence.hpp"

#include <algorithm>

#include "mad/cm_codec.hpp"
#include "tools/trace/flows/operations.hpp"
#include "tools/trace/links/coverage.hpp"

namespace fpgacm::trace {
namespace {

using judge::Fate;
using judge::Marks;
using mad::CmAttribute;
using mad::Service;

bool is_known_opcode(std::uint8_t opcode) {
  constexpr std::uint8_t kRoceCnp = 0x81;
  const Service service = mad::service_of(opcode);
  if (service == Service::kCongestion) return opcode <= kRoceCnp;
  return service != Service::kRd && service <= Service::kXrc &&
         shape_of(opcode).verb != Verb::kOther;
}

bool is_ud(const Message& message) {
  return mad::service_of(message.packet.bth.opcode) == Service::kUd;
}

std::uint8_t direction_bit(const Message& message) {
  const unsigned index = (sender_of(message) < receiver_of(message) ? 2 : 0) +
                         (message.packet.bth.destination_qp == mad::kManagementQp ? 1 : 0);
  return static_cast<std::uint8_t>(1U << index);
}

constexpr std::uint8_t kDataBits = 0b0101;

// The CM's messages that draw an answer, and the answers that show them taken.
struct CmExchange {
  CmAttribute question;
  std::array<CmAttribute, 3> answers;
};
constexpr auto kCmExchanges = std::to_array<CmExchange>({
    {CmAttribute::kReq, {CmAttribute::kRep, CmAttribute::kMra, CmAttribute::kRej}},
    {CmAttribute::kRep, {CmAttribute::kRtu}},
    {CmAttribute::kDreq, {CmAttribute::kDrep}},
    {CmAttribute::kSidrReq, {CmAttribute::kSidrRep}},
    {CmAttribute::kLap, {CmAttribute::kApr}},
});

void weigh_mad(Story& story, const Message& message) {
  Predictions& doubts = story.doubts;
  const auto ask = [&](std::optional<Marks>& asked) {
    asked = asked.value_or(doubts.latest) & doubts.latest;
  };
  const auto header = mad::decode_at<mad::Header>(message.packet.payload);
  if (header.mgmt_class != mad::MadClass::kCm) {
    if ((static_cast<unsigned>(header.method) & 0x80U) == 0) return ask(doubts.asked.back());
    return doubts.overrule(doubts.asked.back().value_or(0), story);
  }
  const CmAttribute attribute = mad::cm_attribute(header);
  // The side that has waited in vain withdraws its own message with this.
  if (attribute == CmAttribute::kRej &&
      mad::decode_cm<mad::Rej>(message.datagram().mad).reason == RejectReason::kTimeout) {
    return;
  }
  for (std::size_t i = 0; i < kCmExchanges.size(); ++i) {
    if (attribute == kCmExchanges.at(i).question) ask(doubts.asked.at(i));
    if (std::ranges::count(kCmExchanges.at(i).answers, attribute) > 0)
      doubts.overrule(doubts.asked.at(i).value_or(0), story);
  }
}

// A sender that is stopped inside a UC message must end it all the same, and spoils it on purpose.
bool ends_a_run(Story& story, const Message& message) {
  Predictions& doubts = story.doubts;
  const std::uint8_t bit = direction_bit(message);
  if (message.icrc == Icrc::kBad) {
    if ((doubts.has_sound_uc & bit) == 0 || !judge::is_spoiled(*message.link, *message.wire))
      return false;
    doubts.ends_spoiled |= bit;
    story.note(
        {"packet_spoiled", message.frame, "icrc",
         "the sender was stopped inside its last message, and has spoiled the rest on purpose: "
         "the ICRC is right but for the bit that fpgacm_icrc turns over",
         "Nothing: the receiver drops the unfinished message"});
    return true;
  }
  doubts.has_sound_uc |= bit;
  const auto note = (doubts.ends_spoiled & bit) == 0
                        ? story.findings.end()
                        : std::ranges::find(story.findings, "packet_spoiled", &Finding::code);
  if (note == story.findings.end()) return false;
  *note = {"bad_icrc", note->frame, "icrc",
           "the ICRC is right but for the bit that fpgacm_icrc turns over to spoil a packet, so "
           "the receiver drops the packet and its message",
           "Keep the sender's source from pausing inside a packet"};
  doubts.ends_spoiled = 0;
  return false;
}

// Takes out such a clause as ", so the receiver drops the packet".
void strike_prediction(std::string& cause) {
  const std::size_t drops = cause.find(" drops ");
  const std::size_t start = drops == std::string::npos ? drops : cause.rfind(", so ", drops);
  if (start != std::string::npos) cause.erase(start, cause.find_first_of(":.", drops) - start);
}

void call_tolerated(Finding& finding, bool is_unchecked) {
  finding.severity = Severity::kNote;
  finding.is_limit = is_unchecked;
  strike_prediction(finding.cause);
  finding.fix = is_unchecked ? "Nothing, if the capture has changed it: the receiver took such "
                               "packets, where others drop them. Little else of it is checked"
                             : "Nothing: this receiver took such packets all the same, though "
                               "another might not";
}

}  // namespace

Fate Evidence::check(Story& story, const Message& message) {
  const std::optional<Change> change = capture_point_.change();
  story.marked = 0;
  if (!is_known_opcode(message.packet.bth.opcode)) {
    if (change) put_down_to_capture(*change, message.frame, 1);
    // The explainer has said so of the rest, as it found no story for them.
    if (story.kind != Story::Kind::kOtherTraffic ||
        mad::service_of(message.packet.bth.opcode) == Service::kCongestion)
      Coverage::pass_over(message, story);
    story.marked = 0;
    return Fate::kTaken;
  }
  if (change) {
    capture_point_.accuse(story);
    story.doubts.changes |= story.marked;
  }
  if (change != Change::kCut && message.icrc == Icrc::kOk)
    (change ? story.doubts.has_rewritten : story.doubts.has_intact) |= direction_bit(message);
  const Fate fate = check_frame(story, message);
  const Marks of_frame = story.marked;
  const Fate by_packet = judge::check_packet(message.packet, message.frame, story);
  // Every tool holds a MAD to the same rules, whoever happens to answer it.
  if (is_ud(message) && message.is_mad()) story.marked = of_frame;
  return std::max(fate, by_packet);
}

Fate Evidence::check_frame(Story& story, const Message& message) {
  bool icrc_is_right = message.icrc != Icrc::kBad;
  if (!message.wire || !message.link) {
    if (icrc_is_right) return Fate::kTaken;
    story.fault(judge::bad_icrc(message.frame));
    return Fate::kDropped;
  }
  if (mad::service_of(message.packet.bth.opcode) == Service::kUc) {
    const Marks before = story.marked;
    icrc_is_right = ends_a_run(story, message) || icrc_is_right;
    story.marked = before;
  }
  const std::size_t known = story.findings.size();
  const Fate fate =
      judge::check_frame({*message.link, *message.wire, icrc_is_right, message.ethernet,
                          message.frame, icrcs_named_ < kMostIcrcsNamed},
                         story);
  if (!icrc_is_right && story.findings.size() > known) ++icrcs_named_;
  return fate;
}

Fate Evidence::weigh(Story& story, const Message& message, Fate predicted) {
  Predictions& doubts = story.doubts;
  doubts.latest = story.marked;
  if (doubts.raised == 0 && doubts.latest != 0) join_precedents(doubts, message);
  doubts.raised |= doubts.latest;
  if (is_ud(message)) {
    if (predicted != Fate::kDropped) doubts.of_datagrams |= doubts.latest;
    if (story.kind != Story::Kind::kOtherTraffic && message.is_mad()) weigh_mad(story, message);
  }
  if (predicted != Fate::kDropped) return predicted;
  const Marks against = doubts.latest & ~doubts.changes;
  if (against != 0 && (against & ~doubts.taken) == 0) return Fate::kDoubtful;
  doubts.unchecked |= against;
  return predicted;
}

void Evidence::join_precedents(Predictions& doubts, const Message& message) {
  if (between_ends_.size() == kMostPairs) between_ends_.clear();
  auto& precedents = between_ends_[std::minmax({sender_of(message), receiver_of(message)})];
  if (!precedents) precedents = std::make_shared<Predictions::Precedents>();
  doubts.between_ends = precedents;
  doubts.in_trace = in_trace_;
}

void Evidence::put_down_to_capture(Change change, std::uint64_t frame, std::uint64_t count) {
  Changed& changed = changed_.at(static_cast<std::size_t>(change));
  changed.first_frame = changed.count == 0 ? frame : std::min(changed.first_frame, frame);
  changed.count += count;
}

// With no evidence either way, as on UC, it is the capture's doing if all packets show it alike.
void Evidence::settle_change(Story& story, Change change, Marks overruled) {
  const Predictions& doubts = story.doubts;
  const auto finding = std::ranges::find_if(story.findings, [&](const Finding& each) {
    return (each.mark & doubts.changes) != 0 && each.field == CapturePoint::field_of(change);
  });
  if (finding == story.findings.end()) return;
  const bool is_cut = change == Change::kCut;
  // A sender that leaves out the end of a frame does so more than once.
  const bool is_lone = finding->count == 1 && capture_point_.cuts_at_one_size() &&
                       ((doubts.has_intact | doubts.has_rewritten) & kDataBits) != 0;
  const bool is_alike = is_cut ? capture_point_.cuts_alike() || is_lone
                               : (doubts.has_intact & doubts.has_rewritten) == 0 &&
                                     !capture_point_.is_senders_mistake(change);
  const std::uint64_t frame = finding->frame;
  if ((finding->mark & overruled) != 0 || (is_cut && capture_point_.surely_cuts()) ||
      (is_alike && std::ranges::none_of(story.findings, is_silence))) {
    put_down_to_capture(change, frame, finding->count);
    story.findings.erase(finding);
  } else if (is_cut) {
    story.limit({"packet_cut", frame, "icrc",
                 "the frame lacks its end, so its ICRC and checksums are not checked",
                 "Get whole frames"});
  }
}

// The ICRC then predicts nothing, and is blamed only for a packet that is seen not to get through.
void Evidence::settle_double_rewrite(Story& story) {
  const bool may_be_ipv4 =
      story.kind == Story::Kind::kOtherTraffic || story.port.active.gid.is_ipv4();
  if (!may_be_ipv4 || story.doubts.has_intact != 0 ||
      std::ranges::any_of(story.findings, is_silence))
    return;
  const auto icrc = std::ranges::find_if(story.findings, [](const Finding& each) {
    return each.code == "bad_icrc" && each.field == "icrc";
  });
  if (icrc == story.findings.end() || (icrc->mark & story.doubts.refused) != 0) return;
  put_down_to_capture(Change::kPortAndIdentification, icrc->frame, icrc->count);
  story.findings.erase(icrc);
  // That covers the port too.
  std::erase_if(story.findings,
                [](const Finding& each) { return each.code == "bad_udp_checksum"; });
}

void Evidence::settle(Story& story) {
  if (capture_point_.rewrites_both_fields()) settle_double_rewrite(story);
  const Predictions& doubts = story.doubts;
  const Marks overruled = doubts.overruled(story);
  Marks said_before = 0;
  for (Finding& each : story.findings) {
    if ((each.mark & overruled & ~doubts.changes) == 0 || each.severity != Severity::kFault)
      continue;
    call_tolerated(each, (each.mark & doubts.unchecked) != 0);
    if (!doubts.between_ends->reported.insert(each.code).second && !each.is_limit)
      said_before |= each.mark;
  }
  std::erase_if(story.findings,
                [&](const Finding& each) { return (each.mark & said_before) != 0; });
  for (const Change change : CapturePoint::kChanges) {
    settle_change(story, change, overruled);
    Changed& changed = changed_.at(static_cast<std::size_t>(change));
    if (story.kind != Story::Kind::kOtherTraffic || changed.count == 0) continue;
    Finding& note = story.findings.emplace_back(
        capture_point_.describe(change, in_trace_->taken.contains(CapturePoint::field_of(change))));
    note.frame = changed.first_frame;
    note.count = std::exchange(changed.count, 0);
  }
}

}  // namespace fpgacm::trace
