#include "tools/explain/traffic.hpp"

#include <algorithm>

namespace fpgacm::trace {

void Traffic::add_packet(const Message& message) {
  all.add(message.frame, message.time);
  last_time = message.time.value_or(Time{});
  if (message.link != mad::Link::kRoceV2 || !message.wire) return;
  const Bytes ip = message.wire->covered;
  hop_limit = ip[ip[0] >> 4U == 4 ? 8 : 7];
}

void Traffic::add_data(const Message& message, std::optional<std::uint8_t> asked_dscp) {
  constexpr unsigned kCongestionExperienced = 3;
  const mad::Packet& packet = message.packet;
  const mad::Service service = mad::service_of(packet.bth.opcode);
  is_reliable = service != mad::Service::kUc && service != mad::Service::kUd;
  if (is_reliable && !mad::is_response(mad::operation_of(packet.bth.opcode))) count_resent(message);
  add_packet(message);
  data.add(message.frame, message.time);
  bytes += packet.payload.size();
  largest = std::max(largest, packet.payload.size());
  qpn = packet.bth.destination_qp;
  const bool is_ip = message.link == mad::Link::kRoceV2;
  const std::uint8_t traffic_class = packet.path.traffic_class;
  if (is_ip ? (traffic_class & 3U) == kCongestionExperienced : packet.bth.fecn)
    marked.add(message.frame, message.time);
  if (!is_ip || !asked_dscp || traffic_class >> 2U == *asked_dscp) return;
  if (off_class.count == 0) dscp = traffic_class >> 2U;
  off_class.add(message.frame, message.time);
}

void Traffic::count_resent(const Message& message) {
  constexpr std::uint32_t kMostUnderWay = 1U << 15U;  // Further back, the PSNs have started anew.
  const Psn psn = message.packet.bth.psn;
  if (highest_ && ((highest_->value - psn.value) & Psn::kMax) < kMostUnderWay) {
    resent.add(message.frame, message.time);
  } else {
    highest_ = psn;
  }
}

}  // namespace fpgacm::trace
