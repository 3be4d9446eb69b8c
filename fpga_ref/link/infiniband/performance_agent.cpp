#include "fpga_ref/link/infiniband/performance_agent.hpp"

#include <algorithm>
#include <tuple>

#include "fpga_ref/link/infiniband/agent_rules.hpp"

namespace fpgacm::ref {
namespace {

using mad::ExtendedCounters;
using mad::PortCounters;

// The data counters count words of this many bytes.
constexpr std::size_t kWordSize = 4;

std::uint32_t saturated(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, ~std::uint32_t{0}));
}

// Returns the status. Encoding cannot fail, since each counter that we use fills its field.
template <class Attribute>
std::uint16_t answer_with(const Attribute& attribute, MutableBytes data) {
  std::fill(data.begin(), data.end(), std::uint8_t{0});
  std::ignore = mad::encode_at(attribute, data);
  return 0;
}

}  // namespace

void PerformanceAgent::count_sent(std::size_t size) {
  ++traffic_.transmit_packets;
  traffic_.transmit_words += size / kWordSize;
}

void PerformanceAgent::count_received(std::size_t size) {
  ++traffic_.receive_packets;
  traffic_.receive_words += size / kWordSize;
}

std::uint16_t PerformanceAgent::serve(const mad::Header& header, mad::Mad& request) {
  if (const auto fault = header_fault(header, mad::kPerformanceVersion)) return fault;
  const bool is_set = header.method == mad::Method::kSet;
  const MutableBytes data = MutableBytes{request}.subspan(mad::kPerformanceDataOffset);
  if (header.attribute_id == PortCounters::kAttribute) return serve_counters(is_set, data);
  if (header.attribute_id == ExtendedCounters::kAttribute) return serve_extended(is_set, data);
  if (header.attribute_id != mad::kClassPortInfoAttribute || is_set) {
    return mad::kStatusBadAttribute;
  }
  return answer_with(mad::ClassPortInfo{.class_version = mad::kPerformanceVersion,
                                        .capability_mask = mad::kHasExtendedCounters,
                                        .response_time = kAgentResponseTime},
                     data);
}

std::uint16_t PerformanceAgent::serve_counters(bool clear, MutableBytes data) {
  const auto asked = mad::decode_at<PortCounters>(data);
  if (!names_our_port(asked.port_select)) return mad::kStatusBadValue;
  if (clear) {
    clear_errors(asked.counter_select);
    clear_traffic(asked.counter_select >> PortCounters::kTrafficShift);
  }
  PortCounters shown = errors_;
  shown.port_select = asked.port_select;
  shown.counter_select = asked.counter_select;
  shown.transmit_words = saturated(traffic_.transmit_words);
  shown.receive_words = saturated(traffic_.receive_words);
  shown.transmit_packets = saturated(traffic_.transmit_packets);
  shown.receive_packets = saturated(traffic_.receive_packets);
  return answer_with(shown, data);
}

std::uint16_t PerformanceAgent::serve_extended(bool clear, MutableBytes data) {
  const auto asked = mad::decode_at<ExtendedCounters>(data);
  if (!names_our_port(asked.port_select)) return mad::kStatusBadValue;
  if (clear) clear_traffic(asked.counter_select);
  ExtendedCounters shown = traffic_;
  shown.port_select = asked.port_select;
  shown.counter_select = asked.counter_select;
  return answer_with(shown, data);
}

void PerformanceAgent::clear_errors(unsigned select) {
  if ((select & PortCounters::kLinkDowned) != 0) errors_.link_downed = 0;
  if ((select & PortCounters::kReceiveErrors) != 0) errors_.receive_errors = 0;
  if ((select & PortCounters::kTransmitDiscards) != 0) errors_.transmit_discards = 0;
  if ((select & PortCounters::kLane15Dropped) != 0) errors_.lane15_dropped = 0;
}

void PerformanceAgent::clear_traffic(unsigned select) {
  if ((select & ExtendedCounters::kTransmitWords) != 0) traffic_.transmit_words = 0;
  if ((select & ExtendedCounters::kReceiveWords) != 0) traffic_.receive_words = 0;
  if ((select & ExtendedCounters::kTransmitPackets) != 0) traffic_.transmit_packets = 0;
  if ((select & ExtendedCounters::kReceivePackets) != 0) traffic_.receive_packets = 0;
}

}  // namespace fpgacm::ref
