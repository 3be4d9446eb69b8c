// Ethernet II framing. A frame starts at the destination MAC and has no FCS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

/// 02:00:00:00:00:01 is 0x0200'0000'0001.
using Mac = Number<struct MacTag, std::uint64_t, 48>;

inline constexpr Mac kBroadcastMac{Mac::kMax};
inline constexpr std::uint64_t kMacGroupBit = 0x0100'0000'0000;
inline constexpr std::uint64_t kMacLocalBit = 0x0200'0000'0000;
inline constexpr std::uint16_t kMaxVlan = 4094;

constexpr bool is_group(Mac mac) { return (mac.value & kMacGroupBit) != 0; }
/// True if one interface can have it.
constexpr bool is_unicast(Mac mac) { return mac.fits() && mac != Mac{} && !is_group(mac); }

/// The modified EUI-64: the interface's half of its link-local address, and its GUID on RoCE.
constexpr Guid guid_of(Mac mac) {
  const std::uint64_t flipped = mac.value ^ kMacLocalBit;
  return Guid{flipped >> 24U << 40U | 0xff'fe00'0000U | (flipped & 0xff'ffffU)};
}

/// Undoes `guid_of`. Any other GUID also loses its middle two bytes, and gives a locally
/// administered address.
constexpr Mac mac_of(Guid guid) {
  const std::uint64_t ends = (guid.value >> 40U << 24U | (guid.value & 0xff'ffffU)) & ~kMacGroupBit;
  const Mac flipped{ends ^ kMacLocalBit};
  return guid_of(flipped) == guid && is_unicast(flipped) ? flipped : Mac{ends | kMacLocalBit};
}

enum class EtherType : std::uint16_t {
  kIpv4 = 0x0800,
  kArp = 0x0806,
  kVlan = 0x8100,
  kIpv6 = 0x86dd,
  kServiceVlan = 0x88a8,
  kRoceV1 = 0x8915,
  kOldServiceVlan = 0x9100,
};

constexpr EtherType ether_type_of(const Gid& ip) {
  return ip.is_ipv4() ? EtherType::kIpv4 : EtherType::kIpv6;
}

struct EthernetHeader {
  static constexpr const char* kName = "ETHERNET";
  static constexpr std::size_t kSize = 14;

  Mac destination;
  Mac source;
  EtherType type{};

  static constexpr void layout(auto& t) {
    t.field("destination", &EthernetHeader::destination, at(0), 48, Format::kHex);
    t.field("source", &EthernetHeader::source, at(6), 48, Format::kHex);
    t.field("type", &EthernetHeader::type, at(12), 16, Format::kHex);
  }
};

/// What follows a type of `kVlan` (IEEE 802.1Q).
struct VlanTag {
  static constexpr const char* kName = "VLAN";
  static constexpr std::size_t kSize = 4;

  std::uint8_t priority = 0;
  bool drop_eligible = false;
  std::uint16_t id = 0;  ///< 0: the tag gives only a priority.
  EtherType type{};

  static constexpr void layout(auto& t) {
    t.field("priority", &VlanTag::priority, at(0), 3);
    t.field("drop_eligible", &VlanTag::drop_eligible, at(0, 3), 1);
    t.field("id", &VlanTag::id, at(0, 4), 12);
    t.field("type", &VlanTag::type, at(2), 16, Format::kHex);
  }
};

inline constexpr std::size_t kMaxEthernetHeaders = EthernetHeader::kSize + VlanTag::kSize;
inline constexpr std::size_t kShortestEthernetFrame = 60;

/// A frame's header and its tag, as one. With no VLAN and no priority there is no tag.
struct Envelope {
  Mac destination;
  Mac source;
  EtherType type{};  ///< Of the payload.
  std::uint16_t vlan = 0;
  std::uint8_t priority = 0;

  [[nodiscard]] constexpr bool is_tagged() const { return vlan != 0 || priority != 0; }
  [[nodiscard]] constexpr std::size_t size() const {
    return is_tagged() ? kMaxEthernetHeaders : EthernetHeader::kSize;
  }
};

struct EthernetFrame {
  Envelope envelope;
  Bytes payload;  ///< Borrowed, and with any padding.
};

/// Reads at most one tag. Empty if the bytes end inside the headers.
std::optional<EthernetFrame> decode_ethernet(Bytes bytes);

/// `out` must hold `envelope.size()` bytes.
Encoded encode_envelope(const Envelope& envelope, MutableBytes out);

/// Completes a frame whose payload already lies in `out`, behind room for the envelope, and pads
/// it to the shortest that Ethernet carries. Empty if `out` is too short or a value too wide.
Bytes seal_ethernet(const Envelope& envelope, std::size_t payload_size, MutableBytes out);

}  // namespace fpgacm::mad
