// Chooses among the adapters' ports, by where the peer is.
#pragma once

#include <optional>

#include "port/umad/port.hpp"

namespace fpgacm::port {

struct PortChoice {
  /// An active port; or else why the most promising one will not do.
  Result<UmadPort> port;
  /// There is none because the adapters have nothing to do with this job.
  bool suits_udp = false;
};

PortChoice choose_port(const UmadOptions& options);
inline Result<UmadPort> find_umad_port(const UmadOptions& options) {
  return choose_port(options).port;
}

/// The path from a RoCE port that was chosen with `options`. Its source is their `bind`, or else
/// whichever of the port's GIDs suits.
Result<Path> route_from(const UmadPort& port, const UmadOptions& options, const Gid& remote);

bool is_own_address(const UmadPort& port, const std::variant<Guid, Gid>& peer);

}  // namespace fpgacm::port
