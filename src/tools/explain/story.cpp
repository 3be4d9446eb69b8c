#include "tools/explain/story.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "tools/trace/fields.hpp"
#include "tools/trace/flows/operations.hpp"

namespace fpgacm::trace {

void Story::add_rung(Rung rung) {
  if (ladder.size() == kMaxRungs) {
    const auto middle = ladder.begin() + kMaxRungs / 2;
    middle[1].skipped = middle->skipped + 1;
    ladder.erase(middle);
  }
  ladder.push_back(std::move(rung));
}

void Story::add_message(const Message& message, Role from, std::string detail) {
  const std::string_view type = type_of(message.packet.payload);
  traffic[from].add_packet(message);
  if (type == "REQ")
    asked_dscp = mad::decode_cm<mad::Req>(message.datagram().mad).primary.traffic_class >> 2U;
  const auto same = [&](const Rung& r) {
    return r.from == from && r.type == type && r.detail == detail;
  };
  // The first repeat has a rung of its own, to show the sender's timeout.
  if (ladder.size() >= 2 && std::all_of(ladder.end() - 2, ladder.end(), same)) {
    ++ladder.back().count;
    return;
  }
  add_rung({message.frame, message.time, from, type, std::move(detail)});
}

void Story::add_data(const Message& message, Role from) {
  const mad::Packet& packet = message.packet;
  traffic[from].add_data(message, asked_dscp);
  for (auto rung = ladder.rbegin(); rung != ladder.rend() && rung->is_data(); ++rung) {
    if (rung->from != from) continue;
    ++rung->count;
    rung->bytes += packet.payload.size();
    return;
  }
  add_rung({.frame = message.frame,
            .time = message.time,
            .from = from,
            .type = "data",
            .detail = fmt::format("to QPN {}", packet.bth.destination_qp),
            .bytes = packet.payload.size()});
}

void Story::add_access(const Message& message, Role from) {
  const mad::Reth& target = message.packet.reth;
  const std::uint8_t opcode = message.packet.bth.opcode;
  traffic[from].add_data(message, asked_dscp);
  if (!mad::extensions_of(opcode).reth || target.dma_length == 0) return;
  const std::string_view type = shape_of(opcode).verb == Verb::kRead ? "READ" : "WRITE";
  if (Rung& last = ladder.back(); last.type == type && last.from == from &&
                                  last.address == target.virtual_address &&
                                  last.bytes == target.dma_length) {
    ++last.count;
    return;
  }
  add_rung({.frame = message.frame,
            .time = message.time,
            .from = from,
            .type = type,
            .bytes = target.dma_length,
            .address = target.virtual_address});
}

bool is_silence(const Finding& finding) {
  return finding.severity == Severity::kFault &&
         (finding.code.ends_with("_unanswered") || finding.code == "never_acknowledged" ||
          finding.code == "ack_ignored");
}

// An RTU shows that the handshake got through. A side that repeats only a later packet has had the
// answers to the earlier ones, and these show that those were taken.
std::uint64_t Story::first_frame_in_doubt(const Finding& silence) const {
  if (silence.code == "never_acknowledged" || silence.code == "dreq_unanswered")
    return silence.frame;
  const auto rtu = std::ranges::find(ladder, "RTU", &Rung::type);
  return rtu != ladder.end() ? rtu->frame : 0;
}

void Story::settle_suspicions() {
  std::uint64_t in_doubt = UINT64_MAX;
  for (const Finding& each : findings) {
    if (is_silence(each)) in_doubt = std::min(in_doubt, first_frame_in_doubt(each));
  }
  for (Finding& each : suspected.findings) {
    if (each.frame >= in_doubt) fault(std::move(each));
  }
}

std::string_view name_of(Story::Kind kind) {
  static constexpr std::array kNames{"connection",    "lookup",     "sa_query",
                                     "other_traffic", "queue_pair", "port"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string_view name_of(Story::Outcome outcome) {
  static constexpr std::array kNames{"established", "closed", "rejected", "unanswered",
                                     "incomplete"};
  return kNames.at(static_cast<std::size_t>(outcome));
}

std::string_view side_name(Role role) { return role == Role::kActive ? "active" : "passive"; }

}  // namespace fpgacm::trace
