// Reads the ports of this host's adapters, and their addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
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
  /// Of an Ethernet port that has no other kind, such as a ConnectX-3's.
  std::vector<GidEntry> roce_v1_gids;

  [[nodiscard]] bool is_infiniband() const { return info.link == mad::Link::kInfiniBand; }
};

struct PortState {
  UmadPort port;
  Result<> active;
};

/// Every port of every adapter, or of the one that is named.
std::vector<PortState> list_umad_ports(const std::string& ca = {});

/// Why an Ethernet port with no RoCEv2 GID is of no use, and what to do.
Error no_roce_v2(const UmadPort& port);

/// Sysfs has neither the active MTU nor the flags. Without verbs, the SA's MTU is all that we know.
void add_what_verbs_knows(PortInfo& port);

/// A line of sysfs; empty if the file is missing.
std::optional<std::string> read_attribute(const std::string& path);

}  // namespace fpgacm::port
