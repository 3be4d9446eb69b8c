#include "fpga_ref/link/ethernet/ip_agent.hpp"

#include "mad/neighbour_messages.hpp"

namespace fpgacm::ref {
namespace {

using Kind = Remark::Kind;
using Weight = Sighting::Weight;

constexpr std::uint64_t kLinkMulticastPrefix = 0xff02'0000'0000'0000;
constexpr Gid kAllNodes = Gid::from(kLinkMulticastPrefix, Guid{1});
constexpr std::size_t kEchoHeaderSize = 4;  // An identifier and a sequence number.

Verdict dropped(std::uint32_t PortDrops::*cause) { return {.drop = cause}; }

std::uint32_t low_word(const Gid& ip) { return static_cast<std::uint32_t>(ip.guid().value); }

// The group in which an IPv6 address is asked for (RFC 4291).
Gid solicited_node(const Gid& ip) {
  return Gid::from(kLinkMulticastPrefix, Guid{0x1'ff00'0000U | (low_word(ip) & 0xff'ffffU)});
}

mad::Mac mac_of_group(const Gid& group) { return mad::Mac{0x3333'0000'0000U | low_word(group)}; }

bool is_peer(const OwnAddresses& own, const Gid& ip) { return is_unicast(ip) && !own.has(ip); }

Verdict judge_echo(const OwnAddresses& own, const mad::Icmp& icmp, mad::Mac sender) {
  if (!own.has(icmp.destination)) return dropped(&PortDrops::not_ours);
  if (icmp.code != 0 || icmp.body.size() < kEchoHeaderSize || !is_peer(own, icmp.source)) {
    return dropped(&PortDrops::malformed);
  }
  return {.answer = Remark{Kind::kEcho, sender, icmp.destination, icmp.source, icmp.body}};
}

struct Discovered {
  mad::Discovery message;
  std::optional<mad::Mac> mac;  ///< From the option that was wanted.
};

// The checks that solicitations and advertisements share (RFC 4861, 7.1).
std::optional<Discovered> read_discovery(const mad::Icmp& icmp, mad::OptionType wanted) {
  constexpr std::size_t kUnit = mad::DiscoveryOption::kSize;
  if (icmp.hop_limit != mad::kOnLinkHopLimit || icmp.code != 0) return std::nullopt;
  if (icmp.body.size() < mad::Discovery::kSize) return std::nullopt;
  Discovered read{.message = mad::decode_at<mad::Discovery>(icmp.body)};
  if (!is_unicast(read.message.target) || read.message.target.is_ipv4()) return std::nullopt;
  for (Bytes rest = icmp.body.subspan(mad::Discovery::kSize); !rest.empty();) {
    if (rest.size() < kUnit) return std::nullopt;
    const auto option = mad::decode_at<mad::DiscoveryOption>(rest);
    if (option.length == 0 || option.length * kUnit > rest.size()) return std::nullopt;
    if (option.type == wanted) {
      if (option.length != 1 || !mad::is_unicast(option.mac)) return std::nullopt;
      read.mac = option.mac;
    }
    rest = rest.subspan(option.length * kUnit);
  }
  return read;
}

Verdict judge_solicitation(const OwnAddresses& own, const mad::Icmp& icmp, mad::Mac sender) {
  const std::optional<Discovered> read = read_discovery(icmp, mad::OptionType::kSourceMac);
  if (!read) return dropped(&PortDrops::malformed);
  const Gid& target = read->message.target;
  const bool to_group = icmp.destination == solicited_node(target);
  if (!own.has(target) || !(to_group || own.has(icmp.destination))) {
    return dropped(&PortDrops::not_ours);
  }
  if (icmp.source.is_zero()) {
    // A host is checking that our address is free. It has none yet, so the answer goes to all.
    if (!to_group || read->mac) return dropped(&PortDrops::malformed);
    return {.answer = Remark{Kind::kIsAt, mac_of_group(kAllNodes), target, kAllNodes}};
  }
  if (!is_peer(own, icmp.source)) return dropped(&PortDrops::malformed);
  Verdict verdict{.answer = Remark{Kind::kIsAt, read->mac.value_or(sender), target, icmp.source}};
  if (read->mac) verdict.sighting = Sighting{icmp.source, *read->mac};
  return verdict;
}

Verdict judge_advertisement(const OwnAddresses& own, const mad::Icmp& icmp) {
  const std::optional<Discovered> read = read_discovery(icmp, mad::OptionType::kTargetMac);
  const bool to_all = icmp.destination == kAllNodes;
  if (!read || (to_all && read->message.solicited)) return dropped(&PortDrops::malformed);
  if (!read->mac || !(to_all || own.has(icmp.destination))) return dropped(&PortDrops::not_ours);
  const Weight weight = read->message.overrides ? Weight::kUpdates : Weight::kFills;
  return {.sighting = Sighting{read->message.target, *read->mac, weight}};
}

Bytes encode_arp(const Remark& remark, mad::Mac own_mac, MutableBytes out) {
  const bool asks = remark.kind == Kind::kWhoHas;
  const mad::Arp arp{.operation = asks ? mad::ArpOperation::kRequest : mad::ArpOperation::kReply,
                     .sender_mac = own_mac,
                     .sender_ip = low_word(remark.from),
                     .target_mac = asks ? mad::Mac{} : remark.to_mac,
                     .target_ip = low_word(remark.to)};
  if (out.size() < mad::Arp::kSize || !mad::encode_at(arp, out)) return {};
  return out.first(mad::Arp::kSize);
}

Bytes encode_discovery(const Remark& remark, mad::Mac own_mac, MutableBytes out) {
  const bool asks = remark.kind == Kind::kWhoHas;
  const mad::Discovery message{.solicited = !asks && remark.to != kAllNodes,
                               .overrides = !asks,
                               .target = asks ? remark.to : remark.from};
  const mad::DiscoveryOption option{
      .type = asks ? mad::OptionType::kSourceMac : mad::OptionType::kTargetMac, .mac = own_mac};
  mad::Octets<mad::Discovery::kSize + mad::DiscoveryOption::kSize> body{};
  if (!mad::encode_at(message, body) || !mad::encode_at(option, body, mad::Discovery::kSize)) {
    return {};
  }
  return mad::encode_icmp(
      {.source = remark.from,
       .destination = asks ? solicited_node(remark.to) : remark.to,
       .type = asks ? mad::IcmpType::kSolicitation6 : mad::IcmpType::kAdvertisement6,
       .body = body},
      out);
}

Bytes encode_echo(const Remark& remark, MutableBytes out) {
  const auto type = remark.to.is_ipv4() ? mad::IcmpType::kEchoReply4 : mad::IcmpType::kEchoReply6;
  return mad::encode_icmp(
      {.source = remark.from, .destination = remark.to, .type = type, .body = remark.echo}, out);
}

}  // namespace

bool is_unicast(const Gid& ip) {
  constexpr std::uint32_t kFirstIpv4Group = 0xe000'0000;  // 224.0.0.0; broadcast lies above it.
  if (ip.is_ipv4()) return low_word(ip) != 0 && low_word(ip) < kFirstIpv4Group;
  return !ip.is_zero() && ip.bytes[0] != 0xff;
}

Verdict judge_arp(const OwnAddresses& own, Bytes payload) {
  if (payload.size() < mad::Arp::kSize) return dropped(&PortDrops::malformed);
  const auto arp = mad::decode_at<mad::Arp>(payload);
  constexpr mad::Arp kUsual;
  const bool asks = arp.operation == mad::ArpOperation::kRequest;
  if (arp.hardware != kUsual.hardware || arp.protocol != kUsual.protocol ||
      !(asks || arp.operation == mad::ArpOperation::kReply)) {
    return dropped(&PortDrops::not_ours);
  }
  const Gid sender = Gid::from_ipv4(arp.sender_ip);
  const bool probes = asks && arp.sender_ip == 0;  // To see whether an address is free (RFC 5227).
  if (arp.hardware_size != kUsual.hardware_size || arp.protocol_size != kUsual.protocol_size ||
      !mad::is_unicast(arp.sender_mac) || !(probes || is_peer(own, sender))) {
    return dropped(&PortDrops::malformed);
  }
  const bool to_us = Gid::from_ipv4(arp.target_ip) == own.ip;
  Verdict verdict{.drop = to_us ? nullptr : &PortDrops::not_ours};
  // A host that has a new MAC says so in a request that is not for us.
  if (!probes) {
    verdict.sighting = Sighting{sender, arp.sender_mac, to_us ? Weight::kAdds : Weight::kUpdates};
  }
  if (to_us && asks) verdict.answer = Remark{Kind::kIsAt, arp.sender_mac, own.ip, sender};
  return verdict;
}

Verdict judge_icmp(const OwnAddresses& own, const mad::Icmp& icmp, mad::Mac sender) {
  using Type = mad::IcmpType;
  if (icmp.source.is_ipv4()) {
    if (icmp.type == Type::kEchoRequest4) return judge_echo(own, icmp, sender);
  } else {
    if (icmp.type == Type::kEchoRequest6) return judge_echo(own, icmp, sender);
    if (icmp.type == Type::kSolicitation6) return judge_solicitation(own, icmp, sender);
    if (icmp.type == Type::kAdvertisement6) return judge_advertisement(own, icmp);
  }
  return dropped(&PortDrops::not_ours);
}

Remark who_has(const OwnAddresses& own, const Gid& ip) {
  if (ip.is_ipv4()) return {Kind::kWhoHas, mad::kBroadcastMac, own.ip, ip};
  const Gid& from = own.ip.is_ipv4() || ip.is_link_local() ? own.link_local : own.ip;
  return {Kind::kWhoHas, mac_of_group(solicited_node(ip)), from, ip};
}

mad::EtherType ether_type_of(const Remark& remark) {
  const bool arp = remark.kind != Kind::kEcho && remark.to.is_ipv4();
  return arp ? mad::EtherType::kArp : mad::ether_type_of(remark.to);
}

Bytes encode_remark(const Remark& remark, mad::Mac own_mac, MutableBytes out) {
  if (remark.kind == Kind::kEcho) return encode_echo(remark, out);
  return remark.to.is_ipv4() ? encode_arp(remark, own_mac, out)
                             : encode_discovery(remark, own_mac, out);
}

}  // namespace fpgacm::ref
