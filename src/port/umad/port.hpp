// Finds an adapter's port, and reads its addresses.
#pragma once

#include <cstdint>
#include <vector>

#include "port/umad/umad.hpp"

namespace fpgacm::port {

struct GidEntry {
  std::uint8_t index = 0;
  Gid gid;
  unsigned interface = 0;  ///< On Ethernet, the index of the one that has the address.
};

struct UmadPort {
  PortInfo info;  ///< Its P_Keys are the port's whole table, so that they keep their indexes.
  std::uint8_t lmc = 0;
  /// On Ethernet, only the RoCEv2 entries.
  std::vector<GidEntry> gids;
};

struct PortState {
  UmadPort port;
  Result<> active;
};

/// Every port of every adapter.
std::vector<PortState> list_umad_ports();

/// The first active port that fits the options; or else why the most promising one will not do.
Result<UmadPort> find_umad_port(const UmadOptions& options);

/// The path from a RoCE port: its source is `bind`, or else whichever of the port's GIDs suits.
Result<Path> route_from(const UmadPort& port, const std::optional<Gid>& bind, const Gid& remote);

}  // namespace fpgacm::port
