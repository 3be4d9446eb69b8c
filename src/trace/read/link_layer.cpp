#include "trace/read/link_layer.hpp"

#include <algorithm>

namespace fpgacm::trace {
namespace {

constexpr std::uint8_t kErfEthernet = 2;
constexpr std::uint8_t kErfInfiniBand = 21;
constexpr std::uint8_t kErfMoreHeaders = 0x80;

Bytes from(Bytes bytes, std::size_t offset) {
  return bytes.subspan(std::min(offset, bytes.size()));
}

std::optional<Inner> by_ethertype(Bytes bytes, std::size_t type_offset,
                                  std::size_t payload_offset) {
  while (bytes.size() >= payload_offset) {
    const std::uint64_t type = load(bytes, type_offset, 2, true);
    if (type == 0x0800 || type == 0x86dd)
      return Inner{mad::Link::kRoceV2, from(bytes, payload_offset)};
    if (type == 0x8915) return Inner{mad::Link::kRoceV1, from(bytes, payload_offset)};
    if (type != 0x8100 && type != 0x88a8 && type != 0x9100) break;  // Those are VLAN tags.
    type_offset = payload_offset + 2;
    payload_offset += 4;
  }
  return std::nullopt;
}

std::optional<Inner> from_ethernet(Bytes bytes) { return by_ethertype(bytes, 12, 14); }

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
    case LinkType::kSll: return by_ethertype(bytes, 14, 16);
    case LinkType::kSll2: return by_ethertype(bytes, 0, 20);
    case LinkType::kErf: return from_erf(bytes);
    case LinkType::kInfiniBand: return Inner{mad::Link::kInfiniBand, bytes};
    case LinkType::kGrh: return Inner{mad::Link::kRoceV1, bytes};
    case LinkType::kRawIp:
    case LinkType::kIpv4:
    case LinkType::kIpv6: return Inner{mad::Link::kRoceV2, bytes};
  }
  return std::nullopt;
}

Time erf_time(Bytes header) {
  const std::uint64_t nanoseconds =
      (load(header, 0, 4, false) * 1'000'000'000 + (1U << 31U)) >> 32U;
  return std::chrono::seconds{load(header, 4, 4, false)} + Duration{nanoseconds};
}

}  // namespace fpgacm::trace
