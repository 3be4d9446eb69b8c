// ARP, neighbour discovery and ping. These functions only judge and write; the port acts.
#pragma once

#include <cstdint>
#include <optional>

#include "fpga_ref/link/ethernet/neighbours.hpp"
#include "fpga_ref/link/port.hpp"
#include "mad/ethernet.hpp"
#include "mad/icmp.hpp"

namespace fpgacm::ref {

/// True if one interface can have the address.
bool is_unicast(const Gid& ip);

struct OwnAddresses {
  mad::Mac mac;
  Gid ip;
  Gid link_local;

  [[nodiscard]] bool has(const Gid& address) const {
    return address == ip || address == link_local;
  }
};

/// Something for the agent to say. The addresses give the version of IP.
struct Remark {
  enum class Kind : std::uint8_t {
    kWhoHas,  ///< Asks for the MAC of `to`.
    kIsAt,    ///< Gives the MAC of `from`.
    kEcho,
  };

  Kind kind{};
  mad::Mac to_mac;
  Gid from;
  Gid to;
  Bytes echo;  ///< Borrowed from the request.
};

/// What a frame calls for.
struct Verdict {
  std::uint32_t PortDrops::*drop = nullptr;
  std::optional<Sighting> sighting;
  std::optional<Remark> answer;
};

Verdict judge_arp(const OwnAddresses& own, Bytes payload);
Verdict judge_icmp(const OwnAddresses& own, const mad::Icmp& icmp, mad::Mac sender);

Remark who_has(const OwnAddresses& own, const Gid& ip);

mad::EtherType ether_type_of(const Remark& remark);
/// Writes a frame's payload, and returns the part of `out` that it filled. Empty if it has no room.
Bytes encode_remark(const Remark& remark, mad::Mac own_mac, MutableBytes out);

}  // namespace fpgacm::ref
