#include "tools/trace/links/capture_point.hpp"

#include <utility>

#include "judge/headers.hpp"
#include "text/format.hpp"
#include "tools/trace/cut.hpp"

namespace fpgacm::trace {
namespace {

using Change = CapturePoint::Change;

std::string_view field_name(Change change) {
  return change == Change::kPort ? "UDP source port" : "IPv4 identification";
}

}  // namespace

std::string_view CapturePoint::field_of(Change change) {
  if (change == Change::kCut) return "frame.length";
  if (change == Change::kPortAndIdentification) return "icrc";
  return change == Change::kPort ? "udp.source_port" : "ipv4.identification";
}

bool CapturePoint::undo(const Message& seen) {
  const Bytes bytes{seen.wire->covered.data(),
                    seen.wire->covered.size() + seen.wire->trailer.size()};
  const auto layout = judge::layout_of(*seen.link, bytes);
  if ((layout && undo_cut(seen, *layout, bytes)) || undo_rewrite(seen, bytes)) return true;
  if (!rewrites_both_fields_) look_for_double_rewrite(seen);
  return false;
}

// A flow keeps its port, and its identification is 0 or counts. A sender's mistake, or address
// translation, would change both fields alike in every packet, or neither.
void CapturePoint::look_for_double_rewrite(const Message& seen) {
  constexpr unsigned kBeyondChance = 2;  // Each is one in 2^16.
  const auto now = judge::double_rewrite(*seen.link, *seen.wire);
  if (!now) return;
  const std::size_t flow =
      seen.packet.bth.destination_qp.value + 7U * sender_of(seen).gid.bytes.back();
  Streak& streak = streaks_.at(flow % streaks_.size());
  const judge::DoubleRewrite last = std::exchange(streak.last, *now);
  const bool counts = now->id_change != last.id_change && now->sent_id != last.sent_id;
  const bool fits = now->port_change == last.port_change && (counts || now->was_id_zero);
  streak.length = fits ? streak.length + 1 : 0;
  rewrites_both_fields_ = streak.length == kBeyondChance;
}

bool CapturePoint::undo_cut(const Message& seen, const judge::Layout& layout, Bytes bytes) {
  const std::size_t missing = shortfall(layout, bytes);
  if (missing == 0) return false;
  restored_ = seen;
  restored_.wire.reset();
  restored_.icrc = Icrc::kUnknown;
  if (!decode_cut(*seen.link, bytes, missing, storage_, restored_)) {
    // The zeros that stand for the rest of a MAD must not be read as its fields.
    const bool is_under_limit =
        size_of(seen) < frames_.longest_whole && bytes.size() < packets_.longest_whole;
    if (is_under_limit || !mad::is_management(restored_.packet)) return false;
    restored_.packet.payload = {};
  }
  change_ = Change::kCut;
  length_ = layout.outer;
  missing_ = missing;
  least_missing_ = std::min(least_missing_, missing_);
  most_missing_ = std::max(most_missing_, missing_);
  frames_.add_cut(size_of(seen));
  packets_.add_cut(bytes.size());
  return true;
}

bool CapturePoint::undo_rewrite(const Message& seen, Bytes bytes) {
  const auto rewrite = judge::rewritten_field(*seen.link, *seen.wire);
  if (!rewrite) return false;
  rewrite_ = *rewrite;
  change_ = rewrite->is_port ? Change::kPort : Change::kIdentification;
  if (!rewrite->is_port) {
    ++identifications_;
    has_zero_identification_ = has_zero_identification_ || rewrite->sent == 0;
  }
  storage_.assign(bytes.begin(), bytes.end());
  mad::write_bits(&storage_[rewrite->offset], 0, 16, rewrite->sent);
  restored_ = seen;
  restored_.icrc = rewrite->is_spoiled ? Icrc::kBad : Icrc::kOk;
  restored_.wire->covered = Bytes{storage_}.first(seen.wire->covered.size());
  restored_.wire->trailer = Bytes{storage_}.subspan(seen.wire->covered.size());
  // Some mirrors bring the IP and UDP checksums up to date, and others do not.
  judge::Findings as_seen;
  if (!rewrite->is_spoiled &&
      judge::check_frame({*seen.link, *seen.wire}, as_seen) == judge::Fate::kTaken)
    restored_.wire = seen.wire;
  return true;
}

void CapturePoint::accuse(judge::Findings& found) const {
  const std::string_view code = change_ == Change::kCut ? length_->code : "bad_icrc";
  if (found.repeat(code, field_of(*change_))) return;
  if (change_ == Change::kCut) {
    return found.fault(
        {code, restored_.frame, field_of(*change_),
         fmt::format("the frame ends {} short of what its {} says, so the receiver drops it",
                     judge::counted(missing_, "byte"), length_->name),
         "Send all that the lengths count, through the pad and the ICRC. If a mirror port has cut "
         "the frame, turn that off"});
  }
  const bool is_left_out = change_ == Change::kIdentification && rewrite_.sent == 0;
  found.fault({code, restored_.frame, field_of(*change_),
               fmt::format("the {} is {}, but the ICRC is that of a packet with {}, so the "
                           "receiver drops the packet{}",
                           field_name(*change_), rewrite_.seen, rewrite_.sent,
                           is_left_out ? ": the IPv4 identification is taken as 0" : ""),
               "Set that field before the ICRC is computed, and let nothing on the way change it, "
               "as address translation does. If only a mirror port has, look for another cause"});
}

// A frame that lacks only its ICRC is as likely to have been sent so.
bool CapturePoint::cuts_alike() const {
  return cuts_at_one_size() && most_missing_ > mad::kIcrcSize;
}

judge::Finding CapturePoint::describe(Change change, bool was_taken) const {
  const std::string_view evidence =
      was_taken ? "Their receivers take them, so the capture point"
                : "Nothing shows whether they were taken, but it is likely that the capture point";
  if (change == Change::kCut) {
    return {.code = "capture_cut",
            .field = field_of(change),
            .cause = fmt::format("frames end at {} bytes, short of their lengths. {} cut them. "
                                 "Their ICRCs and checksums are not checked",
                                 frames_.longest_cut, evidence),
            .fix = "Turn off truncation at the mirror port",
            .severity = judge::Severity::kNote,
            .is_limit = true};
  }
  if (change == Change::kPortAndIdentification) {
    return {.code = "capture_rewrote",
            .field = field_of(change),
            .cause =
                "ICRCs are wrong in the file, and right with another UDP source port and IPv4 "
                "identification. It is likely that the capture point rewrote both. No ICRC "
                "is checked, and little else of packets that nothing answers",
            .fix = "Capture where those fields are left alone",
            .severity = judge::Severity::kNote,
            .is_limit = true};
  }
  std::string fix = was_taken ? "Nothing"
                              : "If they do not arrive, look for what changes that field after the "
                                "ICRC is computed";
  if (change == Change::kIdentification && has_zero_identification_) {
    fix +=
        ". But if a sender takes the identification as 0 in its ICRC and sends another, mend "
        "that: an adapter drops such packets";
  }
  return {.code = "capture_rewrote",
          .field = field_of(change),
          .cause = fmt::format("ICRCs are wrong in the file, and right with another {}. {} "
                               "rewrote that field. The packets are checked as they were sent",
                               field_name(change), evidence),
          .fix = std::move(fix),
          .severity = judge::Severity::kNote,
          .is_limit = !was_taken};
}

}  // namespace fpgacm::trace
