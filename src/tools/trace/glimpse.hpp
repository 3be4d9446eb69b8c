// A frame that is no RDMA packet, but says something of the link that they travel on.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <variant>

#include "mad/ethernet.hpp"
#include "mad/timing.hpp"

namespace fpgacm::trace {

/// ARP, or IPv6's neighbour discovery.
struct Resolution {
  Gid speaker;                     ///< Zero in a probe for a duplicate address.
  std::optional<mad::Mac> mac{};   ///< The speaker's, by its own word.
  std::optional<Gid> asked_for{};  ///< Empty in an answer.
};

/// An ICMP or ICMPv6 error about a RoCEv2 packet.
struct IcmpError {
  enum class Kind : std::uint8_t { kTimeExceeded, kTooBig, kNoRoute, kNoHost, kNoPort, kFiltered };

  Kind kind{};
  std::uint32_t mtu = 0;  ///< Of the next link, if the packet was too big and the router says.
  // Of the packet.
  Gid sender{};
  Gid receiver{};
  std::optional<Qpn> qpn{};  ///< A router need not quote as far as the BTH.
};

/// A PAUSE or PFC frame.
struct Pause {
  static constexpr unsigned kPriorities = 8;

  bool is_pfc = false;
  /// For each priority that it names, in units of 512 bit times. 0 lifts a pause.
  std::array<std::optional<std::uint16_t>, kPriorities> quanta{};
};

/// Any IP traffic at least shows who can be heard in a capture.
struct Glimpse {
  std::uint64_t frame = 0;
  std::optional<Time> time;
  Gid source;
  Gid destination;  ///< Zero for a broadcast or a pause.
  std::optional<mad::Mac> source_mac;
  std::optional<std::uint16_t> vlan;
  std::variant<std::monostate, Resolution, IcmpError, Pause> content;
};

}  // namespace fpgacm::trace
