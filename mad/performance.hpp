// Performance management: a port's counters, as `perfquery` reads them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/field.hpp"
#include "mad/header.hpp"

namespace fpgacm::mad {

inline constexpr MadClass kPerformanceClass{0x04};
inline constexpr std::uint8_t kPerformanceVersion = 1;
inline constexpr std::size_t kPerformanceDataOffset = 64;

/// In ClassPortInfo: ExtendedCounters, without its unicast and multicast counts.
inline constexpr std::uint16_t kHasExtendedCounters = 1U << 10U;

/// Counters stop at their largest value. A Set clears those that `counter_select` names, with a bit
/// for each in the order of the table, from bit 0.
struct PortCounters {
  static constexpr const char* kName = "PORT_COUNTERS";
  static constexpr std::size_t kSize = 44;
  static constexpr std::uint16_t kAttribute = 0x0012;

  // Bits of `counter_select`.
  static constexpr unsigned kLinkDowned = 1U << 2U;
  static constexpr unsigned kReceiveErrors = 1U << 3U;
  static constexpr unsigned kTransmitDiscards = 1U << 6U;
  static constexpr unsigned kLane15Dropped = 1U << 11U;
  /// From this bit on come the four that ExtendedCounters has from bit 0.
  static constexpr unsigned kTrafficShift = 12;

  std::uint8_t port_select = 0;
  std::uint16_t counter_select = 0;
  std::uint16_t symbol_errors = 0;
  std::uint8_t link_recoveries = 0;
  std::uint8_t link_downed = 0;
  std::uint16_t receive_errors = 0;
  std::uint16_t remote_physical_errors = 0;
  std::uint16_t switch_relay_errors = 0;
  std::uint16_t transmit_discards = 0;
  std::uint8_t transmit_constraint_errors = 0;
  std::uint8_t receive_constraint_errors = 0;
  std::uint8_t counter_select2 = 0;
  std::uint8_t link_integrity_errors = 0;
  std::uint8_t buffer_overruns = 0;
  std::uint16_t lane15_dropped = 0;
  std::uint32_t transmit_words = 0;  ///< Of 4 bytes, LRH through ICRC.
  std::uint32_t receive_words = 0;
  std::uint32_t transmit_packets = 0;
  std::uint32_t receive_packets = 0;
  std::uint32_t transmit_wait = 0;

  static constexpr void layout(auto& t) {
    t.reserved(at(0), 8);
    t.field("port_select", &PortCounters::port_select, at(1), 8);
    t.field("counter_select", &PortCounters::counter_select, at(2), 16, Format::kHex);
    t.field("symbol_errors", &PortCounters::symbol_errors, at(4), 16);
    t.field("link_recoveries", &PortCounters::link_recoveries, at(6), 8);
    t.field("link_downed", &PortCounters::link_downed, at(7), 8);
    t.field("receive_errors", &PortCounters::receive_errors, at(8), 16);
    t.field("remote_physical_errors", &PortCounters::remote_physical_errors, at(10), 16);
    t.field("switch_relay_errors", &PortCounters::switch_relay_errors, at(12), 16);
    t.field("transmit_discards", &PortCounters::transmit_discards, at(14), 16);
    t.field("transmit_constraint_errors", &PortCounters::transmit_constraint_errors, at(16), 8);
    t.field("receive_constraint_errors", &PortCounters::receive_constraint_errors, at(17), 8);
    t.field("counter_select2", &PortCounters::counter_select2, at(18), 8, Format::kHex);
    t.field("link_integrity_errors", &PortCounters::link_integrity_errors, at(19), 4);
    t.field("buffer_overruns", &PortCounters::buffer_overruns, at(19, 4), 4);
    t.reserved(at(20), 16);
    t.field("lane15_dropped", &PortCounters::lane15_dropped, at(22), 16);
    t.field("transmit_words", &PortCounters::transmit_words, at(24), 32);
    t.field("receive_words", &PortCounters::receive_words, at(28), 32);
    t.field("transmit_packets", &PortCounters::transmit_packets, at(32), 32);
    t.field("receive_packets", &PortCounters::receive_packets, at(36), 32);
    t.field("transmit_wait", &PortCounters::transmit_wait, at(40), 32);
  }
};

/// The traffic counts in 64 bits, since a busy link fills 32 in seconds.
struct ExtendedCounters {
  static constexpr const char* kName = "PORT_COUNTERS_EXTENDED";
  static constexpr std::size_t kSize = 40;
  static constexpr std::uint16_t kAttribute = 0x001d;

  // Bits of `counter_select`.
  static constexpr unsigned kTransmitWords = 1U << 0U;
  static constexpr unsigned kReceiveWords = 1U << 1U;
  static constexpr unsigned kTransmitPackets = 1U << 2U;
  static constexpr unsigned kReceivePackets = 1U << 3U;

  std::uint8_t port_select = 0;
  std::uint16_t counter_select = 0;
  std::uint64_t transmit_words = 0;
  std::uint64_t receive_words = 0;
  std::uint64_t transmit_packets = 0;
  std::uint64_t receive_packets = 0;

  static constexpr void layout(auto& t) {
    t.reserved(at(0), 8);
    t.field("port_select", &ExtendedCounters::port_select, at(1), 8);
    t.field("counter_select", &ExtendedCounters::counter_select, at(2), 16, Format::kHex);
    t.reserved(at(4), 32);
    t.field("transmit_words", &ExtendedCounters::transmit_words, at(8), 64);
    t.field("receive_words", &ExtendedCounters::receive_words, at(16), 64);
    t.field("transmit_packets", &ExtendedCounters::transmit_packets, at(24), 64);
    t.field("receive_packets", &ExtendedCounters::receive_packets, at(32), 64);
  }
};

}  // namespace fpgacm::mad
