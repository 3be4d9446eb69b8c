#include "judge/smp.hpp"

#include <algorithm>
#include <array>

#include "mad/smp_catalog.hpp"
#include "text/format.hpp"

namespace fpgacm::judge {
namespace {

constexpr std::uint8_t kUdSend = mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly);

// Entry 0 is not used.
std::string path_at(const Smp& smp, std::size_t offset) {
  const unsigned hops = std::min<unsigned>(mad::hop_count(smp.header()), mad::kMaxHops);
  std::string path = "0";
  for (unsigned hop = 1; hop <= hops; ++hop) path += fmt::format(",{}", smp.mad[offset + hop]);
  return path;
}

}  // namespace

mad::Packet Smp::packet() const {
  return {.path = {.local_lid = slid, .remote_lid = dlid},
          .bth = {.opcode = kUdSend, .destination_qp = destination_qp},
          .payload = Bytes{mad}.first(std::min(size, mad.size())),
          .virtual_lane = lane};
}

bool is_smp(const mad::Packet& packet) {
  return packet.bth.opcode == kUdSend && packet.payload.size() >= mad::Header::kSize &&
         (packet.bth.destination_qp <= mad::kManagementQp ||
          packet.virtual_lane == mad::kSubnetLane) &&
         mad::is_subnet_class(mad::MadClass{packet.payload[1]});
}

Smp smp_of(const mad::Packet& packet, std::uint64_t frame) {
  Smp smp{.size = packet.payload.size(),
          .slid = packet.path.remote_lid,
          .dlid = packet.path.local_lid,
          .lane = packet.virtual_lane,
          .destination_qp = packet.bth.destination_qp,
          .frame = frame};
  std::copy_n(packet.payload.begin(), std::min(smp.size, smp.mad.size()), smp.mad.begin());
  return smp;
}

std::string initial_path_of(const Smp& smp) { return path_at(smp, mad::kInitialPathOffset); }
std::string return_path_of(const Smp& smp) { return path_at(smp, mad::kReturnPathOffset); }

std::string attribute_name(const Smp& smp) {
  const std::uint16_t id = smp.header().attribute_id;
  const mad::SmpFormat* known = mad::find_smp_format(id);
  return known != nullptr ? known->title : fmt::format("attribute {:#06x}", id);
}

std::string request_name(const Smp& request) {
  return fmt::format("{}({})", request.is_set() ? "Set" : "Get", attribute_name(request));
}

std::string name_of(mad::LinkState state) {
  constexpr std::array kNames{"no change", "Down", "Init", "Armed", "Active"};
  const auto code = static_cast<std::size_t>(state);
  return code < kNames.size() ? kNames[code] : std::to_string(code);
}

}  // namespace fpgacm::judge
