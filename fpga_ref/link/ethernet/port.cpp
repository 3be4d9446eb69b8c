#include "fpga_ref/link/ethernet/port.hpp"

#include <utility>

#include "mad/ecn.hpp"

namespace fpgacm::ref {
namespace {

constexpr std::uint8_t kMaxPriority = 7;
constexpr std::uint32_t kLongestTick = 1'000'000'000;

std::nullopt_t drop(std::uint32_t& counter) {
  ++counter;
  return std::nullopt;
}

Bytes drop_unsendable(PortDrops& drops) {
  ++drops.unsendable;
  return {};
}

bool is_connected(mad::Service service) {
  return service == mad::Service::kRc || service == mad::Service::kUc ||
         service == mad::Service::kXrc;
}

}  // namespace

const char* find_fault(const EthernetConfig& config) {
  if (!mad::is_unicast(config.mac)) return "the MAC must be a unicast address of 48 bits, not 0";
  if (!is_unicast(config.ip)) return "the IP address must be a unicast address, not 0";
  if (config.vlan > mad::kMaxVlan) return "the VLAN must be 1 to 4094, or 0 for none";
  if (config.priority > kMaxPriority) return "the priority must be 0 to 7";
  if (config.mtu < Mtu::k256 || config.mtu > Mtu::k4096) return "the MTU must be 256 to 4096";
  if (config.tick_ns == 0 || config.tick_ns > kLongestTick) return "a tick must be 1 ns to 1 s";
  return nullptr;
}

EthernetPort::EthernetPort(const EthernetConfig& config, mad::Crc32 crc32)
    : Port({.link = mad::Link::kRoceV2,
            .gid = config.ip,
            .mtu = config.mtu,
            .pkeys = {&kDefaultPKey, 1}},
           crc32),
      own_{config.mac, config.ip, Gid::link_local(mad::guid_of(config.mac))},
      vlan_(config.vlan),
      priority_(config.priority),
      neighbours_(config.tick_ns) {}

std::optional<mad::Packet> EthernetPort::read(Bytes bytes) {
  const std::optional<mad::EthernetFrame> ethernet = mad::decode_ethernet(bytes);
  if (!ethernet || !mad::is_unicast(ethernet->envelope.source)) return drop(drops_.malformed);
  const mad::Envelope& envelope = ethernet->envelope;
  const bool for_us = envelope.destination == own_.mac || mad::is_group(envelope.destination);
  if (!for_us || envelope.vlan != vlan_) return drop(drops_.not_ours);
  switch (envelope.type) {
    case mad::EtherType::kArp:
      act_on(judge_arp(own_, ethernet->payload), envelope);
      return std::nullopt;
    case mad::EtherType::kIpv4:
    case mad::EtherType::kIpv6: return read_ip(*ethernet);
    default: return drop(drops_.not_ours);
  }
}

std::optional<mad::Packet> EthernetPort::read_ip(const mad::EthernetFrame& ethernet) {
  const int version = ethernet.envelope.type == mad::EtherType::kIpv4 ? 4 : 6;
  if (ethernet.payload.empty() || ethernet.payload[0] >> 4U != version) {
    return drop(drops_.malformed);
  }
  const auto icmp = mad::decode_icmp(ethernet.payload);
  if (icmp) {
    act_on(judge_icmp(own_, *icmp, ethernet.envelope.source), ethernet.envelope);
    return std::nullopt;
  }
  if (icmp.error() == mad::IcmpError::kOtherTraffic) return read_roce(ethernet);
  return drop(icmp.error() == mad::IcmpError::kBadChecksum ? drops_.bad_crc : drops_.malformed);
}

// The UDP checksum is not looked at. Soft-RoCE sends 0, and the ICRC covers all that it would.
std::optional<mad::Packet> EthernetPort::read_roce(const mad::EthernetFrame& ethernet) {
  const mad::Envelope& envelope = ethernet.envelope;
  if (envelope.destination != own_.mac) return drop(drops_.not_ours);
  std::optional<mad::Packet> packet = unframe(ethernet.payload);
  if (!packet) return std::nullopt;
  const Path& path = packet->path;
  if (!joins_us_to_a_peer(path) || mad::ether_type_of(path.local_gid) != envelope.type) {
    return drop(drops_.not_ours);
  }
  if (!admit_partition(*packet)) return std::nullopt;
  neighbours_.learn({.ip = path.remote_gid, .mac = envelope.source, .priority = envelope.priority});
  return packet;
}

void EthernetPort::act_on(const Verdict& verdict, const mad::Envelope& heard) {
  if (verdict.drop != nullptr) ++(drops_.*verdict.drop);
  if (verdict.sighting) neighbours_.learn(*verdict.sighting);
  if (!verdict.answer) return;
  if (answer_) {
    ++drops_.busy;
  } else {
    answer_ = verdict.answer;
    answer_priority_ = heard.priority;
  }
}

Bytes EthernetPort::write(const mad::Packet& packet, MutableBytes out) {
  const Gid& peer = packet.path.remote_gid;
  if (!joins_us_to_a_peer(packet.path)) return drop_unsendable(drops_);
  const std::optional<Neighbours::Hop> hop =
      neighbours_.use(peer, is_connected(mad::service_of(packet.bth.opcode)));
  if (!hop || out.size() < mad::kShortestEthernetFrame) return drop_unsendable(drops_);
  const mad::Envelope envelope = envelope_to(*hop, mad::ether_type_of(peer));
  mad::Packet plain = packet;
  mad::clear_ecn(plain.path);
  const Bytes payload = frame(plain, out.subspan(envelope.size()));
  return payload.empty() ? Bytes{} : mad::seal_ethernet(envelope, payload.size(), out);
}

Bytes EthernetPort::poll_frame(MutableBytes out) {
  if (const std::optional<Remark> answer = std::exchange(answer_, std::nullopt)) {
    if (const Bytes said = say(*answer, answer_priority_, out); !said.empty()) return said;
  }
  const std::optional<Gid> unknown = neighbours_.poll_question();
  return unknown ? say(who_has(own_, *unknown), 0, out) : Bytes{};
}

Ticks EthernetPort::ticks_until_due() const {
  return answer_ || neighbours_.has_question() ? 0 : kNeverDue;
}

bool EthernetPort::joins_us_to_a_peer(const Path& path) const {
  return own_.has(path.local_gid) && is_unicast(path.remote_gid) &&
         path.local_gid.is_ipv4() == path.remote_gid.is_ipv4();
}

mad::Envelope EthernetPort::envelope_to(Neighbours::Hop hop, mad::EtherType type) const {
  return {hop.mac, own_.mac, type, vlan_, priority_ != 0 ? priority_ : hop.priority};
}

Bytes EthernetPort::say(const Remark& remark, std::uint8_t priority, MutableBytes out) {
  if (out.size() < mad::kShortestEthernetFrame) return drop_unsendable(drops_);
  const mad::Envelope envelope = envelope_to({remark.to_mac, priority}, ether_type_of(remark));
  const Bytes payload = encode_remark(remark, own_.mac, out.subspan(envelope.size()));
  if (payload.empty()) return drop_unsendable(drops_);
  return mad::seal_ethernet(envelope, payload.size(), out);
}

}  // namespace fpgacm::ref
