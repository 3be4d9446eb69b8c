#include "tools/trace/links/pauses.hpp"

#include <algorithm>
#include <chrono>

namespace fpgacm::trace {
namespace {

// A pause is counted in bit times, and a capture does not give the link's rate.
constexpr unsigned kSlowestGigabits = 1;
constexpr unsigned kFastestGigabits = 400;
constexpr std::size_t kMostPausers = 64;
// For the cable, the PHYs and the MAC.
constexpr Duration kTimeToStop = std::chrono::microseconds{10};

Duration time_for(std::size_t bytes, unsigned gigabits) { return Duration{bytes * 8 / gigabits}; }

Duration length_of_pause(std::uint16_t quanta, unsigned gigabits) {
  return time_for(std::size_t{quanta} * 64, gigabits);
}

// The innermost tag's; with no tag, the usual map from DSCP.
unsigned priority_of(const Message& message) {
  const Bytes header = message.ethernet;
  if (header.size() < mad::kMaxEthernetHeaders) return message.packet.path.traffic_class >> 5U;
  return mad::decode_at<mad::VlanTag>(header.last(mad::VlanTag::kSize)).priority;
}

}  // namespace

void Pauses::Hold::refresh(const Glimpse& seen, std::uint16_t next_quanta) {
  const Time now = *seen.time;
  const Duration gap = now - refreshed;
  const bool may_go_on =
      quanta != 0 && gap >= Duration{} && gap <= length_of_pause(quanta, kSlowestGigabits);
  // A port refreshes its pause before that runs out, so a steady period shows how long one lasts.
  const bool is_steady = may_go_on && std::chrono::abs(gap - period) <= period / 4;
  if (!may_go_on) first_frame = seen.frame;
  if (!may_go_on || (now > end && !is_steady)) since = now;
  period = may_go_on ? gap : Duration{};
  refreshed = now;
  quanta = next_quanta;
  const Duration shown =
      std::min(is_steady ? gap : Duration{}, length_of_pause(quanta, kSlowestGigabits));
  end = after(std::max(now, Time{}), std::max(length_of_pause(quanta, kFastestGigabits), shown));
}

void Pauses::take(const Glimpse& seen, const Pause& pause) {
  if (!seen.time || *seen.time < Time{} || !seen.source_mac) return;
  auto& holds = bounded_entry(holds_, *seen.source_mac, kMostPausers);
  for (unsigned priority = 0; priority < Pause::kPriorities; ++priority) {
    const std::optional<std::uint16_t> quanta = pause.quanta.at(priority);
    if (!quanta) continue;
    Hold& hold = holds.at(priority);
    hold.refresh(seen, *quanta);
    hold.is_pfc = pause.is_pfc;
    latest_end_ = std::max(latest_end_, hold.end);
  }
}

void Pauses::check(const Message& message) {
  const mad::Packet& packet = message.packet;
  const bool is_ack = mad::operation_of(packet.bth.opcode) == mad::Operation::kAcknowledge;
  if (message.ethernet.empty() || is_ack || *message.time < Time{}) return;
  const mad::Mac source = mad::decode_at<mad::EthernetHeader>(message.ethernet).source;
  const unsigned priority = priority_of(message);
  // A frame that was under way is finished.
  const Duration grace = kTimeToStop + time_for(packet.payload.size(), kSlowestGigabits);
  for (const auto& [pauser, holds] : holds_) {
    const Hold& hold = holds.at(priority);
    if (pauser == source || *message.time >= hold.end || *message.time - hold.since <= grace)
      continue;
    Overrun& overrun = bounded_entry(overruns_, {sender_of(message), receiver_of(message)});
    overrun.packets.add(message.frame, message.time);
    overrun.pause_frame = hold.first_frame;
    overrun.pauser = pauser;
    overrun.priority = hold.is_pfc ? std::optional{priority} : std::nullopt;
    return;
  }
}

}  // namespace fpgacm::trace
