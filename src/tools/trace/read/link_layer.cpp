#include "tools/trace/read/link_layer.hpp"

#include <algorithm>

#include "tools/trace/read/tunnels.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::uint8_t kErfEthernet = 2;
constexpr std::uint8_t kErfInfiniBand = 21;
constexpr std::uint8_t kErfMoreHeaders = 0x80;
constexpr int kMostTunnels = 4;

Bytes from(Bytes bytes, std::size_t offset) {
  return bytes.subspan(std::min(offset, bytes.size()));
}

bool is_tag(mad::EtherType type) {
  using T = mad::EtherType;
  return type == T::kVlan || type == T::kServiceVlan || type == T::kOldServiceVlan;
}

// A capture from inside a provider's network can have several tags. The last is the sender's.
std::optional<Inner> by_ethertype(mad::EtherType type, Bytes payload, Bytes ethernet_frame = {}) {
  using T = mad::EtherType;
  std::uint16_t vlan = 0;
  while (is_tag(type) && payload.size() >= mad::VlanTag::kSize) {
    const auto tag = mad::decode_at<mad::VlanTag>(payload);
    type = tag.type;
    vlan = tag.id;
    payload = payload.subspan(mad::VlanTag::kSize);
  }
  const bool is_control = type == T::kArp || type == kMacControl;
  if (type != T::kIpv4 && type != T::kIpv6 && type != T::kRoceV1 && !is_control)
    return std::nullopt;
  const std::size_t header_size =
      ethernet_frame.empty() ? 0 : ethernet_frame.size() - payload.size();
  return Inner{type == T::kRoceV1 ? mad::Link::kRoceV1 : mad::Link::kRoceV2, payload,
               ethernet_frame.first(header_size), vlan,
               is_control ? std::optional{type} : std::nullopt};
}

std::optional<Inner> from_ethernet(Bytes bytes) {
  constexpr std::size_t kSize = mad::EthernetHeader::kSize;
  if (bytes.size() < kSize) return std::nullopt;
  return by_ethertype(static_cast<mad::EtherType>(load(bytes, kSize - 2, 2, true)),
                      bytes.subspan(kSize), bytes);
}

// Linux's own header, for a capture on "any" interface.
std::optional<Inner> from_cooked(Bytes bytes, std::size_t type_offset, std::size_t header_size) {
  if (bytes.size() < header_size) return std::nullopt;
  return by_ethertype(static_cast<mad::EtherType>(load(bytes, type_offset, 2, true)),
                      bytes.subspan(header_size));
}

std::optional<Inner> from_erf(Bytes bytes) {
  if (bytes.size() < kErfHeaderSize) return std::nullopt;
  const auto type = static_cast<std::uint8_t>(bytes[8] & ~unsigned{kErfMoreHeaders});
  Bytes rest = from(bytes, kErfHeaderSize);
  for (std::uint8_t flags = bytes[8]; (flags & kErfMoreHeaders) != 0; rest = from(rest, 8)) {
    if (rest.empty()) return std::nullopt;
    flags = rest[0];
  }
  if (type == kErfInfiniBand) return Inner{mad::Link::kInfiniBand, rest};
  return type == kErfEthernet ? from_ethernet(from(rest, 2)) : std::nullopt;
}

}  // namespace

bool is_known(LinkType type) {
  using T = LinkType;
  constexpr std::array kKnown{T::kEthernet, T::kRawIp, T::kSll,        T::kErf,
                              T::kIpv4,     T::kIpv6,  T::kInfiniBand, T::kSll2};
  return std::find(kKnown.begin(), kKnown.end(), type) != kKnown.end();
}

std::optional<Inner> strip_link_layer(LinkType type, Bytes bytes) {
  switch (type) {
    case LinkType::kEthernet: return from_ethernet(bytes);
    case LinkType::kSll: return from_cooked(bytes, 14, 16);
    case LinkType::kSll2: return from_cooked(bytes, 0, 20);
    case LinkType::kErf: return from_erf(bytes);
    case LinkType::kInfiniBand: return Inner{mad::Link::kInfiniBand, bytes};
    case LinkType::kGrh: return Inner{mad::Link::kRoceV1, bytes};
    case LinkType::kRawIp:
    case LinkType::kIpv4:
    case LinkType::kIpv6: return Inner{mad::Link::kRoceV2, bytes};
  }
  return std::nullopt;
}

std::optional<Inner> leave_tunnels(const Inner& outer) {
  std::optional<Inner> inner;
  bool is_cut = false;
  for (int depth = 0; depth < kMostTunnels; ++depth) {
    const Inner& last = inner ? *inner : outer;
    if (last.link != mad::Link::kRoceV2 || last.control) break;
    const std::optional<Tunnelled> load = open_tunnel(last.bytes);
    if (!load) break;
    inner = load->is_ethernet ? from_ethernet(load->bytes)
                              : strip_link_layer(LinkType::kRawIp, load->bytes);
    if (!inner) break;
    is_cut = is_cut || load->is_cut;
    inner->is_cut = is_cut;
  }
  return inner;
}

Time erf_time(Bytes header) {
  const std::uint64_t nanoseconds =
      (load(header, 0, 4, false) * 1'000'000'000 + (1U << 31U)) >> 32U;
  return std::chrono::seconds{load(header, 4, 4, false)} + Duration{nanoseconds};
}

}  // namespace fpgacm::trace
