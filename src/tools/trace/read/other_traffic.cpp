#include "tools/trace/read/other_traffic.hpp"

#include <algorithm>

#include "mad/neighbour_messages.hpp"
#include "mad/packet_headers.hpp"

namespace fpgacm::trace {
namespace {

using IcmpKind = IcmpError::Kind;

constexpr std::uint8_t kIcmpV4 = 1;
constexpr std::uint8_t kIcmpV6 = 58;
constexpr std::size_t kIcmpHeaderSize = 4;
constexpr std::size_t kQuoteOffset = 8;

struct IpPacket {
  Gid source;
  Gid destination;
  std::uint8_t protocol = 0;
  Bytes payload;  ///< Empty in a later fragment.
};

std::optional<IpPacket> ip_packet_in(Bytes bytes) {
  if (bytes.size() >= mad::Ipv4Header::kSize && bytes[0] >> 4U == 4) {
    const auto ip = mad::decode_at<mad::Ipv4Header>(bytes);
    const std::size_t start = std::size_t{ip.header_words} * 4;
    const std::size_t end = std::min<std::size_t>(ip.total_length, bytes.size());
    const bool has_payload = ip.fragment_offset == 0 && start < end;
    return IpPacket{Gid::from_ipv4(ip.source), Gid::from_ipv4(ip.destination), ip.protocol,
                    has_payload ? bytes.subspan(start, end - start) : Bytes{}};
  }
  if (bytes.size() < mad::Grh::kSize) return std::nullopt;
  const auto ip = mad::decode_at<mad::Grh>(bytes);
  const Bytes rest = bytes.subspan(mad::Grh::kSize);
  return IpPacket{ip.sgid, ip.dgid, ip.next_header,
                  rest.first(std::min<std::size_t>(ip.payload_length, rest.size()))};
}

// RFC 792 and RFC 1812.
std::optional<IcmpKind> icmp_v4_kind(unsigned type, unsigned code) {
  if (type == 11 && code == 0) return IcmpKind::kTimeExceeded;
  if (type != 3) return std::nullopt;
  switch (code) {
    case 1:
    case 7: return IcmpKind::kNoHost;
    case 2:
    case 3: return IcmpKind::kNoPort;
    case 4: return IcmpKind::kTooBig;
    case 9:
    case 10:
    case 13: return IcmpKind::kFiltered;
    default: return IcmpKind::kNoRoute;
  }
}

// RFC 4443.
std::optional<IcmpKind> icmp_v6_kind(unsigned type, unsigned code) {
  if (type == 3 && code == 0) return IcmpKind::kTimeExceeded;
  if (type == 2) return IcmpKind::kTooBig;
  if (type != 1) return std::nullopt;
  switch (code) {
    case 3: return IcmpKind::kNoHost;
    case 4: return IcmpKind::kNoPort;
    case 1:
    case 5: return IcmpKind::kFiltered;
    default: return IcmpKind::kNoRoute;
  }
}

std::optional<IcmpError> icmp_error_in(Bytes icmp, bool is_v6) {
  if (icmp.size() < kQuoteOffset) return std::nullopt;
  const auto kind = is_v6 ? icmp_v6_kind(icmp[0], icmp[1]) : icmp_v4_kind(icmp[0], icmp[1]);
  const auto quote = ip_packet_in(icmp.subspan(kQuoteOffset));
  if (!kind || !quote || quote->protocol != mad::kNextHeaderUdp) return std::nullopt;
  const Bytes udp = quote->payload;
  if (udp.size() < mad::UdpHeader::kSize ||
      mad::decode_at<mad::UdpHeader>(udp).destination_port != mad::kRoceV2Port) {
    return std::nullopt;
  }
  IcmpError error{.kind = *kind, .sender = quote->source, .receiver = quote->destination};
  if (kind == IcmpKind::kTooBig)
    error.mtu = static_cast<std::uint32_t>(is_v6 ? load(icmp, 4, 4, true) : load(icmp, 6, 2, true));
  if (udp.size() >= mad::UdpHeader::kSize + mad::Bth::kSize)
    error.qpn = mad::decode_at<mad::Bth>(udp, mad::UdpHeader::kSize).destination_qp;
  return error;
}

std::optional<mad::Mac> mac_in(Bytes options, mad::OptionType wanted) {
  while (options.size() >= mad::DiscoveryOption::kSize) {
    const auto option = mad::decode_at<mad::DiscoveryOption>(options);
    if (option.length == 0) break;
    if (option.type == wanted) return option.mac;
    options =
        options.subspan(std::min(option.length * mad::DiscoveryOption::kSize, options.size()));
  }
  return std::nullopt;
}

// RFC 4861.
std::optional<Resolution> discovery_in(const IpPacket& ip) {
  constexpr unsigned kSolicitation = 135;
  constexpr unsigned kAdvertisement = 136;
  constexpr std::size_t kSize = kIcmpHeaderSize + mad::Discovery::kSize;
  if (ip.protocol != kIcmpV6 || ip.payload.size() < kSize) return std::nullopt;
  const Gid target = mad::decode_at<mad::Discovery>(ip.payload, kIcmpHeaderSize).target;
  const Bytes options = ip.payload.subspan(kSize);
  if (ip.payload[0] == kSolicitation)
    return Resolution{ip.source, mac_in(options, mad::OptionType::kSourceMac), target};
  if (ip.payload[0] == kAdvertisement)
    return Resolution{target, mac_in(options, mad::OptionType::kTargetMac)};
  return std::nullopt;
}

bool read_ip(Bytes bytes, Glimpse& seen) {
  const auto ip = ip_packet_in(bytes);
  if (!ip) return false;
  seen.source = ip->source;
  seen.destination = ip->destination;
  if (ip->protocol != kIcmpV4 && ip->protocol != kIcmpV6) return true;
  if (const auto error = icmp_error_in(ip->payload, ip->protocol == kIcmpV6)) seen.content = *error;
  if (const auto said = discovery_in(*ip)) seen.content = *said;
  return true;
}

bool read_arp(Bytes bytes, Glimpse& seen) {
  if (bytes.size() < mad::Arp::kSize) return false;
  const auto arp = mad::decode_at<mad::Arp>(bytes);
  if (arp.hardware_size != 6 || arp.protocol != mad::EtherType::kIpv4) return false;
  seen.source = Gid::from_ipv4(arp.sender_ip);
  Resolution said{arp.sender_ip == 0 ? Gid{} : seen.source, arp.sender_mac};
  if (arp.operation == mad::ArpOperation::kReply) {
    seen.destination = Gid::from_ipv4(arp.target_ip);
  } else {
    said.asked_for = Gid::from_ipv4(arp.target_ip);
  }
  seen.content = said;
  return true;
}

// An opcode; then one time, or a bit for each priority and eight times.
bool read_pause(Bytes bytes, Glimpse& seen) {
  constexpr unsigned kPlainPause = 0x0001;
  constexpr unsigned kPfc = 0x0101;
  const auto word = [&](std::size_t index) {
    return static_cast<std::uint16_t>(load(bytes, 2 * index, 2, true));
  };
  if (bytes.size() < 4) return false;
  Pause pause{.is_pfc = word(0) == kPfc && bytes.size() / 2 >= 2 + Pause::kPriorities};
  if (!pause.is_pfc && word(0) != kPlainPause) return false;
  for (unsigned priority = 0; priority < Pause::kPriorities; ++priority) {
    if (!pause.is_pfc) {
      pause.quanta.at(priority) = word(1);
    } else if ((word(1) >> priority & 1U) != 0) {
      pause.quanta.at(priority) = word(2 + priority);
    }
  }
  seen.content = pause;
  return true;
}

}  // namespace

std::optional<Glimpse> glimpse_of(const Inner& inner) {
  if (inner.link != mad::Link::kRoceV2) return std::nullopt;
  Glimpse seen;
  if (!inner.ethernet.empty()) {
    seen.vlan = inner.vlan;
    seen.source_mac = mad::decode_at<mad::EthernetHeader>(inner.ethernet).source;
  }
  const auto read =
      !inner.control ? read_ip : (inner.control == kMacControl ? read_pause : read_arp);
  return read(inner.bytes, seen) ? std::optional{seen} : std::nullopt;
}

}  // namespace fpgacm::trace
