#include "tools/trace/read/tunnels.hpp"

#include <algorithm>
#include <bit>

#include "mad/packet_headers.hpp"
#include "tools/trace/read/link_layer.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::uint8_t kGreProtocol = 47;

// Empty if the header is not all there.
std::optional<Tunnelled> behind(Bytes bytes, std::size_t header_size, bool is_ethernet = true,
                                bool is_cut = false) {
  if (bytes.size() < header_size) return std::nullopt;
  return Tunnelled{bytes.subspan(header_size), is_ethernet, is_cut};
}

std::optional<Tunnelled> open_erspan(Bytes bytes) {
  if (bytes.size() < 12) return std::nullopt;
  const bool truncated = (bytes[2] & 0x04U) != 0;
  if (bytes[0] >> 4U == 1) return behind(bytes, 8, true, truncated);  // Type II.
  const bool has_platform_header = (bytes[11] & 1U) != 0;
  const unsigned frame_type = bytes[10] >> 2U & 0x1fU;
  return behind(bytes, has_platform_header ? 20 : 12, frame_type == 0, truncated);
}

// RFC 2784 and RFC 2890: a checksum, a key and a sequence number each add four bytes.
std::optional<Tunnelled> open_gre(Bytes bytes) {
  constexpr unsigned kOptionFlags = 0xb0;
  constexpr unsigned kHasSequence = 0x10;
  if (bytes.size() < 4) return std::nullopt;
  const std::size_t size = 4 + 4 * std::popcount(bytes[0] & kOptionFlags);
  if (bytes.size() < size) return std::nullopt;
  switch (load(bytes, 2, 2, true)) {
    case 0x6558: return behind(bytes, size);
    case 0x0800:
    case 0x86dd: return behind(bytes, size, false);
    case 0x88be:  // ERSPAN I has no sequence number, and no header of its own.
      return (bytes[0] & kHasSequence) == 0 ? behind(bytes, size)
                                            : open_erspan(bytes.subspan(size));
    case 0x22eb: return open_erspan(bytes.subspan(size));
    default: return std::nullopt;
  }
}

std::optional<Tunnelled> open_vxlan(Bytes bytes) {
  constexpr std::size_t kSize = mad::UdpHeader::kSize + 8;
  constexpr unsigned kHasNetworkId = 0x08;
  if (bytes.size() < kSize) return std::nullopt;
  const std::uint16_t port = mad::decode_at<mad::UdpHeader>(bytes).destination_port;
  const bool is_vxlan_port = port == 4789 || port == 8472;  // IANA's, and Linux's default.
  if (!is_vxlan_port || (bytes[mad::UdpHeader::kSize] & kHasNetworkId) == 0) return std::nullopt;
  return behind(bytes, kSize);
}

}  // namespace

std::optional<Tunnelled> open_tunnel(Bytes ip_packet) {
  if (ip_packet.size() < mad::Grh::kSize) return std::nullopt;
  std::size_t header_size = mad::Grh::kSize;
  std::uint8_t protocol = ip_packet[6];
  bool is_fragment = false;
  if (ip_packet[0] >> 4U == 4) {
    const auto ip = mad::decode_at<mad::Ipv4Header>(ip_packet);
    if (ip.fragment_offset != 0) return std::nullopt;
    header_size = std::min(std::size_t{ip.header_words} * 4, ip_packet.size());
    protocol = ip.protocol;
    is_fragment = ip.more_fragments;
  }
  std::optional<Tunnelled> load;
  if (protocol == kGreProtocol) load = open_gre(ip_packet.subspan(header_size));
  if (protocol == mad::kNextHeaderUdp) load = open_vxlan(ip_packet.subspan(header_size));
  if (load && is_fragment) load->is_cut = true;
  return load;
}

}  // namespace fpgacm::trace
