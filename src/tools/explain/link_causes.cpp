#include "tools/explain/link_causes.hpp"

#include <algorithm>
#include <chrono>

#include "judge/mtu.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

// A router gives up on a neighbour after three seconds, and only then says so.
constexpr Duration kLatestEcho = std::chrono::seconds{5};

bool is_failure_to_arrive(const Finding& each) {
  return is_silence(each) || (each.severity == Severity::kFault && each.code == "mtu_black_hole");
}

std::string path_mtu_advice(std::uint32_t link_mtu) {
  std::size_t fits = judge::kLargestPathMtu;
  while (fits > judge::kLeastPathMtu && judge::ethernet_mtu_for(fits) > link_mtu) fits /= 2;
  return fmt::format("Use path MTU {}, or raise that link's MTU",
                     link_mtu == 0 ? judge::kUsualPathMtu : fits);
}

Finding hop_limit_finding(const LinkEvents::Bounces& bounces, unsigned hop_limit) {
  constexpr unsigned kEnoughHops = 32;
  const bool is_v4 = bounces.last.sender.is_ipv4();
  const std::string_view name = is_v4 ? "TTL" : "hop limit";
  return {"hop_limit_exceeded", 0, is_v4 ? "ipv4.time_to_live" : "grh.hop_limit",
          fmt::format("the {}{} runs out at router {}, which answers with Time Exceeded", name,
                      hop_limit == 0 ? "" : fmt::format(" of {}", hop_limit), bounces.reporter),
          hop_limit >= kEnoughHops
              ? "That is enough for any path, so look for a loop in the routes to the receiver"
              : fmt::format("Send with a {} of 64, say: each router takes one off", name)};
}

Finding icmp_finding(const LinkEvents::Bounces& bounces, unsigned hop_limit) {
  using enum IcmpError::Kind;
  const IcmpError& error = bounces.last;
  const auto unreachable = [&](std::string_view why, std::string fix) {
    return Finding{"destination_unreachable", 0, "",
                   fmt::format("{} answers with Destination Unreachable: {} {}", bounces.reporter,
                               why, error.receiver),
                   std::move(fix)};
  };
  switch (error.kind) {
    case kTimeExceeded: return hop_limit_finding(bounces, hop_limit);
    case kTooBig:
      return {"packet_too_big", 0, "payload",
              fmt::format("router {} answers that the packet is too big for its next link{}",
                          bounces.reporter,
                          error.mtu == 0 ? "" : fmt::format(", whose MTU is {}", error.mtu)),
              path_mtu_advice(error.mtu)};
    case kNoRoute:
      return unreachable("it has no route to", "Correct the address, or add the route");
    case kNoHost:
      return unreachable("it gets no MAC address for",
                         "Correct the address, or have the receiver answer ARP or neighbour "
                         "discovery");
    case kNoPort:
      return unreachable("nothing listens on UDP port 4791 at",
                         "Start the receiver, or turn RoCE on for that interface and address");
    case kFiltered: break;
  }
  return unreachable("a firewall bars the way to", "Let UDP port 4791 through");
}

// Holds one side's packets against what the link shows.
class LinkInquiry {
 public:
  LinkInquiry(Story& story, Role role, const LinkEvents& events, const Neighbours& neighbours)
      : story_(story),
        sent_(story.traffic[role]),
        peer_(story.traffic[other(role)]),
        from_(story.port[role]),
        to_(story.port[other(role)]),
        sender_(story.address[role]),
        receiver_(story.address[other(role)]),
        events_(events),
        neighbours_(neighbours) {
    for (const Finding& each : story.findings) {
      if (is_failure_to_arrive(each))
        failure_ = std::min(failure_.value_or(each.frame), each.frame);
      if (each.code == "sequence_nak" || each.code == "packets_lost") gaps_ += each.count;
    }
    // A loss is of this side's packets if it repeats them, or if none can be repeated.
    const bool peer_repeats = peer_.resent.count > 0 && sent_.resent.count == 0;
    if (peer_repeats || sent_.bytes + sent_.resent.count == 0) gaps_ = 0;
  }

  // From the most direct evidence to the least, since the first cause leaves the rest as notes.
  void look_for_bounces();
  void look_for_unanswered_neighbour();
  void look_for_overrun();
  void look_for_wrong_class();
  void look_for_congestion();

 private:
  [[nodiscard]] bool has_lost() const { return gaps_ > 0 || sent_.resent.count > 0; }
  [[nodiscard]] bool lasts_to_failure(const Sightings& seen) const {
    return failure_ && seen.last_frame >= *failure_;
  }
  [[nodiscard]] bool overlaps(const Sightings& seen) const {
    return sent_.all.count > 0 && seen.last_frame >= sent_.all.first_frame && !is_later(seen);
  }
  [[nodiscard]] bool is_later(const Sightings& seen) const {
    return seen.first_time > after(std::max(sent_.last_time, Time{}), kLatestEcho);
  }
  /// Some got through and then one never did, as in a queue that overflows.
  [[nodiscard]] bool failed_midway() const {
    return lasts_to_failure(sent_.resent) && peer_.data.count > 0;
  }
  [[nodiscard]] bool is_unexplained() const {
    return std::ranges::all_of(story_.findings, [&](const Finding& each) {
      const bool may_be_the_captures = (each.mark & story_.doubts.changes) != 0;
      return each.severity == Severity::kNote || is_failure_to_arrive(each) || may_be_the_captures;
    });
  }
  void look_at(const LinkEvents::Bounces& bounces, bool is_of_data);
  void add(Finding finding, bool is_cause);

  Story& story_;
  const Traffic& sent_;
  const Traffic& peer_;
  const Address& from_;
  const Address& to_;
  std::string_view sender_;
  std::string_view receiver_;
  const LinkEvents& events_;
  const Neighbours& neighbours_;
  std::optional<std::uint64_t> failure_;  ///< The frame of the first packet that never arrived.
  std::uint64_t gaps_ = 0;
};

void LinkInquiry::add(Finding finding, bool is_cause) {
  if (!is_cause) return story_.note(std::move(finding));
  for (Finding& each : story_.findings) {
    if (is_failure_to_arrive(each))
      each.fix = fmt::format("Mend {} first. If that is not enough: {}", finding.code, each.fix);
  }
  std::erase_if(story_.findings, [&](const Finding& each) {
    return each.code == finding.code && each.severity == Severity::kNote;
  });
  // It is read ahead of the failure, if they cite the same frame.
  story_.findings.insert(story_.findings.begin(), std::move(finding));
}

void LinkInquiry::look_for_bounces() {
  const auto* of_data = sent_.data.count > 0 ? events_.bounces(from_, to_, sent_.qpn) : nullptr;
  const auto* of_mads = sent_.all.count > sent_.data.count
                            ? events_.bounces(from_, to_, mad::kManagementQp)
                            : nullptr;
  for (const auto* bounces : {of_data, of_mads, events_.bounces(from_, to_, std::nullopt)}) {
    if (bounces != nullptr && overlaps(bounces->errors)) look_at(*bounces, bounces != of_mads);
  }
}

void LinkInquiry::look_at(const LinkEvents::Bounces& bounces, bool is_of_data) {
  const IcmpError& error = bounces.last;
  if (error.kind == IcmpError::Kind::kTooBig &&
      judge::ethernet_mtu_for(std::max(sent_.largest, mad::kMadSize)) <= error.mtu) {
    return;
  }
  // Nothing else shows a loss on UC or UD. A few may go to a receiver that has only just closed.
  const bool is_lost_for_good =
      is_of_data && !sent_.is_reliable &&
      (error.kind <= IcmpError::Kind::kTooBig || 2 * bounces.errors.count >= sent_.data.count);
  const bool is_cause = lasts_to_failure(bounces.errors) || is_lost_for_good;
  const bool is_surely_its = is_of_data && (error.qpn || peer_.data.count == 0);
  if (!is_cause && !is_surely_its && !has_lost()) return;
  Finding finding = icmp_finding(bounces, sent_.hop_limit);
  const auto is_same = [&](const Finding& each) {
    return each.code == finding.code && each.severity == Severity::kFault;
  };
  if (std::ranges::any_of(story_.findings, is_same)) return;
  const std::uint64_t first =
      is_of_data && sent_.data.count > 0 ? sent_.data.first_frame : sent_.all.first_frame;
  finding.frame = is_cause ? failure_.value_or(first) : bounces.errors.first_frame;
  finding.cause =
      fmt::format("packets from {} are dropped: {} ({}, from frame {} on)", sender_, finding.cause,
                  counted(bounces.errors.count, "ICMP error"), bounces.errors.first_frame);
  add(std::move(finding), is_cause);
}

// The sender is heard, so its answer to the request would be in the trace too.
void LinkInquiry::look_for_unanswered_neighbour() {
  if (!lasts_to_failure(sent_.all)) return;
  const std::uint64_t last_heard = neighbours_.last_packet(to_, from_);
  for (const LinkEvents::Unanswered& each : events_.unanswered_for(from_.gid)) {
    const bool is_on_the_way =
        each.asker == to_.gid ||
        (each.asker_mac && each.asker_mac == neighbours_.next_hop(from_, to_));
    // One that goes on sending has the address from elsewhere.
    const bool lacks_address =
        last_heard < each.requests.last_frame && (last_heard == 0 || each.requests.count > 1);
    if (!is_on_the_way || !lacks_address || is_later(each.requests)) continue;
    const bool is_v4 = from_.gid.is_ipv4();
    return add(
        {"neighbour_unanswered", each.requests.first_frame, "",
         fmt::format("{}. Without that address it can send nothing there, nor bring a QP "
                     "to RTR",
                     words_of(each)),
         fmt::format("Answer {} in {}, or add a static neighbour on {}: ip neigh replace "
                     "{} lladdr MAC dev INTERFACE",
                     is_v4 ? "ARP" : "neighbour solicitations", sender_, each.asker, sender_)},
        is_unexplained());
  }
}

void LinkInquiry::look_for_overrun() {
  const Pauses::Overrun* overrun = events_.pauses().overrun(from_, to_);
  if (overrun == nullptr || !overlaps(overrun->packets)) return;
  const bool has_failed = lasts_to_failure(overrun->packets) && lasts_to_failure(sent_.all) &&
                          (sent_.resent.count > 0 || peer_.resent.count == 0);
  if (!has_failed && !has_lost()) return;
  const std::string what = overrun->priority
                               ? fmt::format("priority {} paused with PFC", *overrun->priority)
                               : "the link paused with PAUSE frames";
  add({"pause_ignored", overrun->pause_frame, "",
       fmt::format("{} holds {}, and {} sends {} while it is paused, from frame {} on. A port "
                   "that has asked for a pause drops what it has no room for",
                   mac_text(overrun->pauser), what, sender_,
                   counted(overrun->packets.count, "packet"), overrun->packets.first_frame),
       fmt::format("Have the MAC of {} obey {}. If the capture is of the link of {} instead, that "
                   "is the one that is paused, and cannot answer",
                   sender_, overrun->priority ? "PFC for that priority" : "PAUSE", receiver_)},
      has_failed && is_unexplained());
}

void LinkInquiry::look_for_wrong_class() {
  // Class 0 is the one that is not lossless, so nothing is lost by leaving it.
  if (sent_.off_class.count == 0 || story_.asked_dscp.value_or(0) == 0 || !has_lost()) return;
  // Where both differ, it is the network that has chosen another class.
  const bool is_its_own = peer_.off_class.count == 0;
  add({"wrong_dscp", sent_.off_class.first_frame, "traffic_class",
       fmt::format("{} sends with DSCP {}, where the REQ asks for {}. So its packets are outside "
                   "the queue that was meant for them, which may be the only lossless one",
                   sender_, sent_.dscp, *story_.asked_dscp),
       fmt::format("Send with DSCP {}: copy the top six bits of the REQ's traffic class into each "
                   "IP header. If the sender does, a switch rewrites them",
                   *story_.asked_dscp)},
      is_its_own && failed_midway() && lasts_to_failure(sent_.off_class) && is_unexplained());
}

void LinkInquiry::look_for_congestion() {
  if (!has_lost()) return;
  const Sightings* told =
      events_.cnps(to_, from_, peer_.data.count > 0 ? std::optional{peer_.qpn} : std::nullopt);
  const Sightings cnps = told != nullptr && overlaps(*told) ? *told : Sightings{};
  if (sent_.marked.count == 0 && cnps.count == 0) return;
  add({"congestion", sent_.marked.count > 0 ? sent_.marked.first_frame : cnps.first_frame, "",
       fmt::format("{} of the {} from {} are marked Congestion Experienced, and {} sends {}: the "
                   "losses are congestion",
                   sent_.marked.count, counted(sent_.data.count, "packet"), sender_, receiver_,
                   counted(cnps.count, "CNP")),
       cnps.count > 0 ? "Slow down at each CNP, send at a lower rate, or make the priority "
                        "lossless with PFC"
                      : "Turn ECN on at the receiver, so that it sends CNPs; send at a lower "
                        "rate; or make the priority lossless with PFC"},
      failed_midway() && (lasts_to_failure(sent_.marked) || lasts_to_failure(cnps)) &&
          sent_.resent.first_frame < *failure_ && is_unexplained());
}

}  // namespace

void add_link_causes(Story& story, const LinkEvents& events, const Neighbours& neighbours) {
  LinkInquiry active{story, Role::kActive, events, neighbours};
  LinkInquiry passive{story, Role::kPassive, events, neighbours};
  for (const auto look :
       {&LinkInquiry::look_for_bounces, &LinkInquiry::look_for_unanswered_neighbour,
        &LinkInquiry::look_for_overrun, &LinkInquiry::look_for_wrong_class,
        &LinkInquiry::look_for_congestion}) {
    (active.*look)();
    (passive.*look)();
  }
}

std::string words_of(const LinkEvents::Unanswered& unanswered) {
  return fmt::format("{0} asks {1} for the MAC address of {2}, and {2} does not answer {3}",
                     unanswered.asker, times(unanswered.requests.count), unanswered.target,
                     unanswered.target.is_ipv4() ? "ARP" : "neighbour discovery");
}

}  // namespace fpgacm::trace
