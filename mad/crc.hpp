// The checksums of a packet. The two CRCs are stored least significant byte first.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/ids.hpp>

namespace fpgacm::mad {

inline constexpr std::size_t kIcrcSize = 4;
inline constexpr std::size_t kVcrcSize = 2;

/// Where a frame starts, and so which bytes the ICRC masks.
enum class Link : std::uint8_t {
  kInfiniBand,  ///< At the LRH.
  kRoceV1,      ///< At the GRH.
  kRoceV2,      ///< At the IPv4 or IPv6 header.
};

/// Continues an Ethernet CRC-32 that began as 0, as zlib and ISA-L do. A host passes one of
/// theirs for speed.
using Crc32 = std::uint32_t (*)(std::uint32_t crc, const void* data, std::size_t size);

/// Small rather than fast: its table is 64 bytes.
std::uint32_t portable_crc32(std::uint32_t crc, const void* data, std::size_t size);

/// `covered` runs from the start of the frame through the pad, and holds at least a whole BTH.
std::uint32_t icrc(Link link, Bytes covered, Crc32 crc32 = portable_crc32);

/// `covered` runs from the LRH through the ICRC.
std::uint16_t vcrc(Bytes covered);

/// The checksum of IPv4, UDP and ICMP (RFC 1071), over at most 64 KiB. Bytes that already hold
/// their checksum give zero. `sum` is the plain sum of a pseudo-header's 16-bit words.
std::uint16_t internet_checksum(Bytes bytes, std::uint32_t sum = 0);

}  // namespace fpgacm::mad
