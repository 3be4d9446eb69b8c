// The protocol's numbers, each a type of its own so that a PSN cannot be passed for a QPN.
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

namespace fpgacm {

using Bytes = std::span<const std::uint8_t>;
using MutableBytes = std::span<std::uint8_t>;

/// A number that is `Bits` wide on the wire. A wider value is refused when it is encoded.
template <class Tag, class Rep, unsigned Bits>
struct Number {
  static constexpr unsigned kBits = Bits;
  static constexpr Rep kMax = static_cast<Rep>(~std::uint64_t{0} >> (64 - Bits));

  constexpr Number() = default;
  constexpr explicit Number(Rep number) : value(number) {}

  [[nodiscard]] constexpr bool fits() const { return value <= kMax; }
  friend constexpr auto operator<=>(Number, Number) = default;

  Rep value = 0;
};

using Guid = Number<struct GuidTag, std::uint64_t, 64>;
using Lid = Number<struct LidTag, std::uint16_t, 16>;
using Qpn = Number<struct QpnTag, std::uint32_t, 24>;
using Psn = Number<struct PsnTag, std::uint32_t, 24>;
using Srqn = Number<struct SrqnTag, std::uint32_t, 24>;  ///< Of an XRC shared receive queue.
using ServiceId = Number<struct ServiceIdTag, std::uint64_t, 64>;
using PKey = Number<struct PKeyTag, std::uint16_t, 16>;
using QKey = Number<struct QKeyTag, std::uint32_t, 32>;
using CommId = Number<struct CommIdTag, std::uint32_t, 32>;

/// A port's 128-bit address: subnet prefix and port GUID, or on RoCEv2 an IP address.
struct Gid {
  static constexpr std::uint64_t kLinkLocalPrefix = 0xfe80'0000'0000'0000;

  static constexpr Gid from(std::uint64_t prefix, Guid port) {
    Gid gid;
    for (std::size_t i = 8; i-- > 0; prefix >>= 8U, port.value >>= 8U) {
      gid.bytes[i] = static_cast<std::uint8_t>(prefix);
      gid.bytes[8 + i] = static_cast<std::uint8_t>(port.value);
    }
    return gid;
  }
  static constexpr Gid link_local(Guid port) { return from(kLinkLocalPrefix, port); }
  /// `::ffff:a.b.c.d`, from an address in host byte order.
  static constexpr Gid from_ipv4(std::uint32_t address) {
    const auto byte = [=](unsigned shift) { return static_cast<std::uint8_t>(address >> shift); };
    return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, byte(24), byte(16), byte(8), byte(0)}};
  }

  [[nodiscard]] constexpr std::uint64_t prefix() const { return half(0); }
  [[nodiscard]] constexpr Guid guid() const { return Guid{half(8)}; }
  [[nodiscard]] constexpr bool is_zero() const { return prefix() == 0 && half(8) == 0; }
  [[nodiscard]] constexpr bool is_ipv4() const { return prefix() == 0 && half(8) >> 32U == 0xffff; }
  [[nodiscard]] constexpr bool is_link_local() const { return prefix() == kLinkLocalPrefix; }

  friend constexpr auto operator<=>(const Gid&, const Gid&) = default;

  std::array<std::uint8_t, 16> bytes{};

 private:
  [[nodiscard]] constexpr std::uint64_t half(std::size_t start) const {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < 8; ++i) value = value << 8U | bytes[start + i];
    return value;
  }
};

/// The ServiceID ranges of the RDMA IP CM.
enum class PortSpace : std::uint16_t {
  kIpoib = 0x0002,
  kTcp = 0x0106,
  kUdp = 0x0111,
  kIb = 0x013f
};

constexpr ServiceId ip_service(PortSpace space, std::uint16_t port) {
  return ServiceId{static_cast<std::uint64_t>(space) << 16U | port};
}

/// The well-known service of a peer addressed by GUID or GID: locally administered, "FPGA", 1.
inline constexpr ServiceId kDefaultService{0x0200'4650'4741'0001};
/// The well-known service of a peer addressed by IP.
inline constexpr ServiceId kDefaultIpService = ip_service(PortSpace::kTcp, 7471);
/// Its twin for UC and XRC, which Linux carries only in the IB port space.
inline constexpr ServiceId kDefaultIbPortService = ip_service(PortSpace::kIb, 7471);
/// A connection to it reaches a board's registers, and a lookup of it tells who the board is.
inline constexpr ServiceId kControlService{0x0200'4650'4741'0002};
/// The same two, for a host that goes by IP address.
inline constexpr ServiceId kControlIpService = ip_service(PortSpace::kTcp, 7472);
inline constexpr ServiceId kIdentityIpService = ip_service(PortSpace::kUdp, 7472);

/// Full membership of the default partition.
inline constexpr PKey kDefaultPKey{0xffff};

}  // namespace fpgacm
