#include "tools/trace/links/neighbours.hpp"

#include <algorithm>

#include "judge/byte_order.hpp"
#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

using judge::Fate;

std::string vlan_text(std::uint16_t vlan) {
  return vlan == 0 ? "no VLAN tag" : fmt::format("VLAN {}", vlan);
}

void add_wrong_mac(const Message& message, mad::Mac seen, std::optional<mad::Mac> right,
                   std::string_view source, judge::Findings& found) {
  if (found.repeat("wrong_mac", "ethernet.destination")) return;
  std::string cause = fmt::format("the packet for {} goes to MAC address {}",
                                  destination_of(message), mac_text(seen));
  if (right) {
    cause += fmt::format(", but {} {}{}", source, mac_text(*right),
                         judge::reversed(seen) == *right ? ": its bytes are reversed" : "");
  }
  found.fault(
      {"wrong_mac", message.frame, "ethernet.destination", std::move(cause),
       "Send to the MAC address that ARP gives for the peer, or for the router on the way to it"});
}

Fate check_version(const Message& message, mad::Link other, std::uint64_t other_frame,
                   judge::Findings& found) {
  if (message.link == other) return Fate::kTaken;
  if (found.repeat("roce_versions_differ", "ethernet.type")) return Fate::kDoubtful;
  const bool is_v1 = message.link == mad::Link::kRoceV1;
  found.fault(
      {"roce_versions_differ", is_v1 ? message.frame : other_frame, "ethernet.type",
       fmt::format("{} sends RoCEv1 and {} sends RoCEv2, so each drops the other's packets",
                   is_v1 ? source_of(message) : destination_of(message),
                   is_v1 ? destination_of(message) : source_of(message)),
       "Use RoCEv2 at both ends. On Linux the GID index decides: ibv_devinfo -v lists them"});
  return Fate::kDoubtful;
}

void check_vlan(const Message& message, std::uint16_t other, judge::Findings& suspected) {
  if (message.vlan == other || suspected.repeat("wrong_vlan", "vlan.id")) return;
  suspected.fault({"wrong_vlan", message.frame, "vlan.id",
                   fmt::format("the packet has {}, but those from {} have {}",
                               vlan_text(message.vlan), destination_of(message), vlan_text(other)),
                   fmt::format("Answer as the peer sends, with {}", vlan_text(other))});
}

}  // namespace

std::string mac_text(mad::Mac mac) {
  std::string words;
  for (int shift = 40; shift >= 0; shift -= 8) {
    words += fmt::format("{:02x}{}", mac.value >> shift & 0xffU, shift > 0 ? ":" : "");
  }
  return words;
}

std::pair<Neighbours::Direction&, Neighbours::Direction&> Neighbours::there_and_back(
    const Address& from, const Address& to) {
  // Most packets are between the same two as the last.
  if (latest_ != nullptr) {
    auto& [ends, pair] = *latest_;
    if (ends.first == from && ends.second == to) return {pair[0], pair[1]};
    if (ends.first == to && ends.second == from) return {pair[1], pair[0]};
  }
  if (pairs_.size() == kMostKnown) pairs_.clear();
  const bool turned = to < from;
  latest_ = &*pairs_.try_emplace(turned ? Ends{to, from} : Ends{from, to}).first;
  return {latest_->second[turned ? 1 : 0], latest_->second[turned ? 0 : 1]};
}

Neighbours::Direction Neighbours::direction(const Address& from, const Address& to) const {
  const bool turned = to < from;
  const auto found = pairs_.find(turned ? Ends{to, from} : Ends{from, to});
  return found == pairs_.end() ? Direction{} : found->second[turned ? 1 : 0];
}

void Neighbours::glimpse(const Glimpse& seen) {
  if (by_arp_.size() == kMostKnown) by_arp_.clear();
  if (const auto* said = std::get_if<Resolution>(&seen.content); said != nullptr && said->mac)
    by_arp_[said->speaker] = {*said->mac, seen.frame};
  if (seen.destination.is_zero()) return;
  Direction& there = there_and_back({.gid = seen.source}, {.gid = seen.destination}).first;
  if (there.frame == 0) there.frame = seen.frame;
  if (!there.link) there.vlan = seen.vlan;
}

Fate Neighbours::check(const Message& message, judge::Findings& found, judge::Findings& suspected) {
  if (!message.link) return Fate::kTaken;
  const auto [there, back] = there_and_back(sender_of(message), receiver_of(message));
  if (there.frame == 0) there.frame = message.frame;
  there.last_packet = message.frame;
  if (std::exchange(there.link, message.link) != message.link) there.link_frame = message.frame;
  const Fate fate =
      back.link ? check_version(message, *back.link, back.link_frame, found) : Fate::kTaken;
  if (message.ethernet.empty()) return fate;
  there.vlan = message.vlan;
  const auto header = mad::decode_at<mad::EthernetHeader>(message.ethernet);
  there.source = header.source;
  there.destination = header.destination;
  if (back.vlan) check_vlan(message, *back.vlan, suspected);
  if (header.destination == back.source) return fate;
  return std::max(fate, check_mac(message, back, found, suspected));
}

Fate Neighbours::check_mac(const Message& message, const Direction& back, judge::Findings& found,
                           judge::Findings& suspected) const {
  const auto header = mad::decode_at<mad::EthernetHeader>(message.ethernet);
  const mad::Mac seen = header.destination;
  const bool is_loopback = seen == mad::Mac{} && header.source == mad::Mac{};
  const bool is_multicast = message.packet.bth.destination_qp.value == Qpn::kMax;
  if (is_loopback || is_multicast) return Fate::kTaken;
  if (const auto claim = by_arp_.find(message.packet.path.local_gid); claim != by_arp_.end()) {
    if (claim->second.mac == seen) return Fate::kTaken;
    add_wrong_mac(message, seen, claim->second.mac,
                  claim->first.is_ipv4() ? "its ARP gave" : "its neighbour discovery gave", found);
    return Fate::kDoubtful;
  }
  // Packets may well leave by one router and come back by another.
  const bool is_possible = mad::is_unicast(seen);
  if (is_possible && !back.source) return Fate::kTaken;
  add_wrong_mac(message, seen, back.source, "its own packets come from",
                is_possible ? suspected : found);
  return is_possible ? Fate::kTaken : Fate::kDoubtful;
}

}  // namespace fpgacm::trace
