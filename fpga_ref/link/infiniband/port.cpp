#include "fpga_ref/link/infiniband/port.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "fpga_ref/link/infiniband/agent_rules.hpp"

namespace fpgacm::ref {
namespace {

using mad::LinkState;
using mad::MadClass;
using mad::Method;

bool is_whole_smp(const mad::Packet& packet) {
  return packet.bth.opcode == mad::opcode(mad::Service::kUd, mad::Operation::kSendOnly) &&
         packet.bth.destination_qp == mad::kSubnetQp && !packet.path.is_global() &&
         packet.payload.size() == mad::kMadSize;
}

// A response or a Send needs no answer. Traps are for a manager, and we send none to repress.
bool expects_answer(Method method) {
  return !mad::is_response(method) && method != Method::kSend && method != Method::kTrap &&
         method != Method::kTrapRepress;
}

unsigned lane_for(const PortSettings& settings, std::uint8_t sl) {
  constexpr unsigned kServiceLevels = 16;
  constexpr unsigned kLaneBits = 4;
  return mad::read_narrow(settings.lanes.data(), sl % kServiceLevels * kLaneBits, kLaneBits);
}

}  // namespace

InfiniBandPort::InfiniBandPort(const InfiniBandConfig& config)
    : Port({}, config.crc32), subnet_(config) {
  state_.pkeys = settings().pkeys;
  publish_state();
}

std::optional<mad::Packet> InfiniBandPort::read(Bytes bytes) {
  std::optional<mad::Packet> packet = unframe(bytes);
  if (packet && !fits_link(*packet)) {
    ++drops_.malformed;
    packet.reset();
  }
  if (!packet) {
    count_up(performance_.errors().receive_errors);
    return std::nullopt;
  }
  performance_.count_received(bytes.size());
  if (packet->virtual_lane == mad::kSubnetLane) {
    take_smp(*packet);
    return std::nullopt;
  }
  if (!admit(*packet)) return std::nullopt;
  if (mad::is_management(*packet) && take_general(*packet)) return std::nullopt;
  return packet;
}

bool InfiniBandPort::fits_link(const mad::Packet& packet) const {
  if (packet.virtual_lane == mad::kSubnetLane) return is_whole_smp(packet);
  const mad::PortInfo& info = settings().info;
  return packet.bth.destination_qp != mad::kSubnetQp &&
         packet.virtual_lane < mad::lane_count(info.lanes_operational) &&
         packet.payload.size() <= mtu_bytes(info.mtu_supported);
}

bool InfiniBandPort::is_own(Lid lid) const { return state_.lid != Lid{} && lid == source_lid(lid); }

// The low LMC bits of a LID choose among the paths to one port.
Lid InfiniBandPort::source_lid(Lid wanted) const {
  const unsigned path_bits = (1U << settings().info.lmc) - 1;
  return Lid{
      static_cast<std::uint16_t>((state_.lid.value & ~path_bits) | (wanted.value & path_bits))};
}

bool InfiniBandPort::is_addressed_to_us(const Path& path) const {
  if (!is_own(path.local_lid)) return false;
  return !path.is_global() || path.local_gid == state_.gid ||
         path.local_gid == Gid::link_local(subnet_.port_guid());
}

bool InfiniBandPort::admit(mad::Packet& packet) {
  mad::PortInfo& info = subnet_.info();
  if (info.state < LinkState::kArmed) {
    ++drops_.not_active;
    return false;
  }
  if (!is_addressed_to_us(packet.path)) {
    ++drops_.not_ours;
    return false;
  }
  if (info.state == LinkState::kArmed) {  // Data shows that the rest of the subnet is Active.
    info.state = LinkState::kActive;
    publish_state();
  }
  if (admit_partition(packet)) return true;
  count_up(info.pkey_violations);
  return false;
}

// Only a switch passes an SMP on, so its route must end at this port. The rules for a directed
// route are in section 14.2.2.2 of the specification, and in Linux's `smi_handle_dr_smp_recv`.
bool InfiniBandPort::ends_here(const mad::Header& header, const mad::Packet& smp) const {
  const Lid dlid = smp.path.local_lid;
  if (dlid != mad::kPermissiveLid && !is_own(dlid)) return false;
  if (header.mgmt_class != MadClass::kSubnetDirected) return header.mgmt_class == MadClass::kSubnet;
  const unsigned hops = mad::hop_count(header);
  if ((header.status & mad::kStatusReturning) != 0 || hops > mad::kMaxHops) return false;
  const Lid end = mad::decode_at<mad::SmpHeader>(smp.payload, mad::Header::kSize).route_dlid;
  if (end == mad::kPermissiveLid) return hops != 0 && mad::hop_pointer(header) == hops;
  return is_own(end) && mad::hop_pointer(header) == hops + 1;  // The last part went by LID.
}

void InfiniBandPort::take_smp(const mad::Packet& packet) {
  const auto header = mad::decode_at<mad::Header>(packet.payload);
  if (!ends_here(header, packet) || !expects_answer(header.method)) {
    ++drops_.not_ours;
    return;
  }
  if (waiting_ != Waiting::kNothing) {
    ++drops_.busy;
    return count_up(performance_.errors().lane15_dropped);
  }
  begin_answer(packet);
  const std::optional<SubnetAgent::Answer> answer = subnet_.serve(header, answer_.mad);
  if (!answer) {
    ++drops_.wrong_mkey;
    return;
  }
  if (answer->link_went_down) {
    link_lost();
    must_retrain_ = true;
  }
  publish_state();

  const bool directed = header.mgmt_class == MadClass::kSubnetDirected;
  if (directed && mad::hop_pointer(header) == mad::hop_count(header)) {
    answer_.mad[mad::kReturnPathOffset + mad::hop_count(header)] = kPortNumber;
    answer_.path.local_lid = answer_.path.remote_lid = mad::kPermissiveLid;
  } else if (answer_.path.local_lid == mad::kPermissiveLid) {
    answer_.path.local_lid = state_.lid;
  }
  answer_.path.pkey = kDefaultPKey;
  finish_answer(header, directed ? answer->status | mad::kStatusReturning : answer->status);
  waiting_ = Waiting::kSmp;
}

bool InfiniBandPort::take_general(const mad::Packet& packet) {
  if (packet.deth.qkey != mad::kManagementQKey) count_up(subnet_.info().qkey_violations);
  if (packet.deth.qkey != mad::kManagementQKey || packet.payload.size() != mad::kMadSize) {
    ++drops_.malformed;
    return true;
  }
  const auto header = mad::decode_at<mad::Header>(packet.payload);
  if (is_subnet_class(header.mgmt_class)) {
    ++drops_.malformed;
    return true;
  }
  const bool for_counters = header.mgmt_class == mad::kPerformanceClass;
  if (!(for_counters ? expects_answer(header.method) : is_get_or_set(header.method))) return false;
  if (waiting_ != Waiting::kNothing) {
    ++drops_.busy;
    return true;
  }
  begin_answer(packet);
  // A class with no agent gets the status that Linux gives, so that its sender need not time out.
  finish_answer(header,
                for_counters ? performance_.serve(header, answer_.mad) : mad::kStatusBadAttribute);
  waiting_ = Waiting::kGeneral;
  return true;
}

// An answer is its request, changed in place.
void InfiniBandPort::begin_answer(const mad::Packet& request) {
  answer_.path = request.path;
  answer_.remote_qp = request.deth.source_qp;
  std::copy_n(request.payload.begin(), mad::kMadSize, answer_.mad.begin());
}

void InfiniBandPort::finish_answer(mad::Header header, std::uint16_t status) {
  const Method asked = header.method == Method::kSet ? Method::kGet : header.method;
  header.method = static_cast<Method>(static_cast<std::uint8_t>(asked) | mad::kResponseBit);
  header.status = status;
  std::ignore = mad::encode_at(header, answer_.mad);  // Each member fills its field.
}

Bytes InfiniBandPort::poll_frame(MutableBytes out) {
  const Waiting waiting = std::exchange(waiting_, Waiting::kNothing);
  if (waiting == Waiting::kNothing) return {};
  mad::Packet packet = mad::packet_of(answer_);
  if (waiting == Waiting::kGeneral) return write(packet, out);
  packet.virtual_lane = mad::kSubnetLane;
  packet.bth.destination_qp = mad::kSubnetQp;
  packet.deth = {.source_qp = mad::kSubnetQp};
  return transmit(packet, out);
}

Bytes InfiniBandPort::write(const mad::Packet& packet, MutableBytes out) {
  if (!state_.active) return discard(drops_.not_active);
  const unsigned lane = lane_for(settings(), packet.path.sl);
  // A manager bars an SL by mapping it to lane 15, which is never a data lane.
  if (lane >= mad::lane_count(settings().info.lanes_operational) ||
      packet.payload.size() > mtu_bytes(state_.mtu)) {
    return discard(drops_.unsendable);
  }
  mad::Packet placed = packet;
  placed.virtual_lane = static_cast<std::uint8_t>(lane);
  placed.path.local_lid = source_lid(packet.path.local_lid);
  return transmit(placed, out);
}

Bytes InfiniBandPort::transmit(const mad::Packet& packet, MutableBytes out) {
  const Bytes written = frame(packet, out);
  if (written.empty()) {
    count_up(performance_.errors().transmit_discards);
  } else {
    performance_.count_sent(written.size());
  }
  return written;
}

Bytes InfiniBandPort::discard(std::uint32_t& cause) {
  ++cause;
  count_up(performance_.errors().transmit_discards);
  return {};
}

Ticks InfiniBandPort::ticks_until_due() const {
  return waiting_ != Waiting::kNothing ? 0 : subnet_.ticks_until_due();
}

void InfiniBandPort::link_lost() {
  count_up(performance_.errors().link_downed);
  subnet_.info().state = LinkState::kInit;
  publish_state();
}

bool InfiniBandPort::poll_retrain() {
  return waiting_ == Waiting::kNothing && std::exchange(must_retrain_, false);
}

void InfiniBandPort::publish_state() {
  const mad::PortInfo& info = settings().info;
  state_.active = info.state == LinkState::kActive;
  state_.gid = Gid::from(info.gid_prefix, subnet_.port_guid());
  state_.lid = info.lid;
  state_.sm_lid = info.sm_lid;
  state_.sm_sl = info.sm_sl;
  state_.mtu = info.neighbour_mtu;
}

}  // namespace fpgacm::ref
