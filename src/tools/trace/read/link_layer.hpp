// From a captured frame to the InfiniBand or RoCE frame inside it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "mad/crc.hpp"
#include "mad/ethernet.hpp"
#include "mad/timing.hpp"

namespace fpgacm::trace {

/// As pcap numbers them.
enum class LinkType : std::uint32_t {
  kEthernet = 1,
  kRawIp = 101,
  kSll = 113,
  kErf = 197,
  kIpv4 = 228,
  kIpv6 = 229,
  kInfiniBand = 247,
  kSll2 = 276,
  kGrh = 0x10000,  ///< Ours, for RoCEv1 in hex text.
};

bool is_known(LinkType type);

/// The EtherType of PAUSE and PFC frames.
inline constexpr mad::EtherType kMacControl{0x8808};

struct Inner {
  mad::Link link;
  Bytes bytes;
  Bytes ethernet{};  ///< The Ethernet header with its tags, if there is one.
  std::uint16_t vlan = 0;
  std::optional<mad::EtherType> control{};  ///< Of ARP or a pause, which hold no IP header.
  bool is_cut = false;                      ///< A tunnel has left out its end.
};

/// Empty if it can hold neither an RDMA packet, nor ARP, nor a pause.
std::optional<Inner> strip_link_layer(LinkType type, Bytes bytes);
/// What `outer` carries, if it is a tunnel.
std::optional<Inner> leave_tunnels(const Inner& outer);

inline constexpr std::size_t kErfHeaderSize = 16;
/// From a whole ERF header, whose time is finer than that of the pcap record around it.
Time erf_time(Bytes header);

/// An unsigned number of `size` bytes, in a capture file's byte order.
inline std::uint64_t load(Bytes bytes, std::size_t offset, std::size_t size, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i) value = value << 8U | bytes[offset + i];
  return big_endian || size == 0 ? value : __builtin_bswap64(value) >> (64 - 8 * size);
}

}  // namespace fpgacm::trace
