// An ICMP or ICMPv6 message with its IP header and checksums.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/expected.hpp>
#include <fpgacm/ids.hpp>

#include "mad/field.hpp"

namespace fpgacm::mad {

/// Each version of IP has numbers of its own.
enum class IcmpType : std::uint8_t {
  kEchoReply4 = 0,
  kEchoRequest4 = 8,
  kEchoRequest6 = 128,
  kEchoReply6 = 129,
  kSolicitation6 = 135,
  kAdvertisement6 = 136,
};

struct IcmpHeader {
  static constexpr const char* kName = "ICMP";
  static constexpr std::size_t kSize = 4;

  IcmpType type{};
  std::uint8_t code = 0;
  std::uint16_t checksum = 0;

  static constexpr void layout(auto& t) {
    t.field("type", &IcmpHeader::type, at(0), 8);
    t.field("code", &IcmpHeader::code, at(1), 8);
    t.field("checksum", &IcmpHeader::checksum, at(2), 16, Format::kHex);
  }
};

/// No router forwards a packet without lowering this, so one that has it comes from the link.
inline constexpr std::uint8_t kOnLinkHopLimit = 255;

/// The addresses give the version of IP.
struct Icmp {
  Gid source;
  Gid destination;
  std::uint8_t hop_limit = kOnLinkHopLimit;
  IcmpType type{};
  std::uint8_t code = 0;
  Bytes body;  ///< Borrowed.
};

enum class IcmpError : std::uint8_t {
  kOtherTraffic,  ///< Also a fragment, and a packet with IP options or extension headers.
  kMalformed,
  kBadChecksum,
};

/// `bytes` starts at the IP header, and may end in padding.
Expected<Icmp, IcmpError> decode_icmp(Bytes bytes);

/// Returns the part of `out` that it filled. Empty if the message does not fit.
Bytes encode_icmp(const Icmp& icmp, MutableBytes out);

}  // namespace fpgacm::mad
