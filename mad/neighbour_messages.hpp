// How an IP address finds its MAC: ARP (RFC 826) and IPv6 neighbour discovery (RFC 4861).
#pragma once

#include <cstddef>
#include <cstdint>

#include "mad/ethernet.hpp"

namespace fpgacm::mad {

enum class ArpOperation : std::uint16_t { kRequest = 1, kReply = 2 };

/// The defaults say "IPv4 on Ethernet", and the offsets hold only for that.
struct Arp {
  static constexpr const char* kName = "ARP";
  static constexpr std::size_t kSize = 28;

  std::uint16_t hardware = 1;
  EtherType protocol = EtherType::kIpv4;
  std::uint8_t hardware_size = 6;
  std::uint8_t protocol_size = 4;
  ArpOperation operation{};
  Mac sender_mac;
  std::uint32_t sender_ip = 0;
  Mac target_mac;
  std::uint32_t target_ip = 0;

  static constexpr void layout(auto& t) {
    t.field("hardware", &Arp::hardware, at(0), 16);
    t.field("protocol", &Arp::protocol, at(2), 16, Format::kHex);
    t.field("hardware_size", &Arp::hardware_size, at(4), 8);
    t.field("protocol_size", &Arp::protocol_size, at(5), 8);
    t.field("operation", &Arp::operation, at(6), 16);
    t.field("sender_mac", &Arp::sender_mac, at(8), 48, Format::kHex);
    t.field("sender_ip", &Arp::sender_ip, at(14), 32, Format::kHex);
    t.field("target_mac", &Arp::target_mac, at(18), 48, Format::kHex);
    t.field("target_ip", &Arp::target_ip, at(24), 32, Format::kHex);
  }
};

/// A solicitation or an advertisement, behind its ICMP header. Only the second has the flags.
struct Discovery {
  static constexpr const char* kName = "ND";
  static constexpr std::size_t kSize = 20;

  bool router = false;
  bool solicited = false;
  bool overrides = false;
  Gid target;

  static constexpr void layout(auto& t) {
    t.field("router", &Discovery::router, at(0), 1);
    t.field("solicited", &Discovery::solicited, at(0, 1), 1);
    t.field("overrides", &Discovery::overrides, at(0, 2), 1);
    t.reserved(at(0, 3), 29);
    t.field("target", &Discovery::target, at(4), 128);
  }
};

enum class OptionType : std::uint8_t { kSourceMac = 1, kTargetMac = 2 };

/// Options follow a `Discovery`. Those of other types start with the same two fields.
struct DiscoveryOption {
  static constexpr const char* kName = "ND_OPTION";
  static constexpr std::size_t kSize = 8;

  OptionType type{};
  std::uint8_t length = 1;  ///< In units of `kSize`.
  Mac mac;

  static constexpr void layout(auto& t) {
    t.field("type", &DiscoveryOption::type, at(0), 8);
    t.field("length", &DiscoveryOption::length, at(1), 8);
    t.field("mac", &DiscoveryOption::mac, at(2), 48, Format::kHex);
  }
};

}  // namespace fpgacm::mad
