// The ICRC of a RoCEv2 packet whose IP header a UDP socket has partly hidden.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "judge/crc32.hpp"
#include "mad/frame.hpp"

namespace fpgacm::port {

using judge::fast_crc32;

/// The 17 bits of an IPv4 header that the ICRC covers and a socket cannot see.
struct IpId {
  std::uint16_t number = 0;   ///< The identification.
  bool may_fragment = false;  ///< Don't Fragment is clear.

  friend constexpr bool operator==(const IpId&, const IpId&) = default;
  friend constexpr IpId operator^(IpId a, IpId b) {
    return {static_cast<std::uint16_t>(a.number ^ b.number), a.may_fragment != b.may_fragment};
  }
  friend constexpr IpId operator+(IpId id, std::uint32_t steps) {
    return {static_cast<std::uint16_t>(id.number + steps), id.may_fragment};
  }
  friend constexpr IpId operator-(IpId id, std::uint32_t steps) { return id + (0U - steps); }
};

/// As `Gid::is_ipv4`, which must work at compile time and so reads a byte at a time.
inline bool is_ipv4(const Gid& gid) {
  constexpr Gid kMapped = Gid::from_ipv4(0);
  return std::memcmp(gid.bytes.data(), kMapped.bytes.data(), 12) == 0;
}

/// What the ICRC covers of a datagram's IP and UDP headers, apart from lengths and constants.
struct PseudoHeader {
  const Gid& source;
  const Gid& destination;
  std::uint16_t source_port;
  IpId id;
};

/// The bytes ahead of a datagram that the next two functions overwrite.
inline constexpr std::size_t kIcrcHeadroom =
    mad::Lrh::kSize + mad::Grh::kSize + mad::UdpHeader::kSize;

/// `datagram` runs from the BTH through the room for the ICRC.
void store_icrc(const PseudoHeader& header, MutableBytes datagram);
/// The one ID that makes the ICRC right, if there is one. It is quickest if that is `header.id`,
/// and on IPv6 it can be no other. Random damage leaves such an ID once in 2^15.
std::optional<IpId> solve_for_id(const PseudoHeader& header, MutableBytes datagram);

/// An error within one byte that changes the ICRC just as a change of ID does.
struct IdAlias {
  std::uint16_t offset;  ///< Of the byte, from the BTH.
  IpId change;
};
/// All that a datagram of this size can suffer.
std::span<const IdAlias> id_aliases(std::size_t size);

/// Whether some ID would make a frame's ICRC right.
bool icrc_can_be_right(const mad::Frame& frame);
/// Puts in the ID that makes it so, if there is one.
void restore_identification(MutableBytes frame);
/// Gives a whole RoCEv2 frame another UDP source port and IPv4 identification, and mends its
/// checksums.
void relabel(MutableBytes frame, std::uint16_t source_port, std::uint16_t identification);

}  // namespace fpgacm::port
