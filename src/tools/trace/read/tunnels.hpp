// The wrappings in which a switch sends mirrored frames to another machine: ERSPAN, GRE and VXLAN.
#pragma once

#include <optional>

#include <fpgacm/ids.hpp>

namespace fpgacm::trace {

struct Tunnelled {
  Bytes bytes;
  bool is_ethernet = true;  ///< Or else it starts at an IP header.
  bool is_cut = false;      ///< The switch, or a router on the way, left out its end.
};

/// Empty unless the IP packet is one of those.
std::optional<Tunnelled> open_tunnel(Bytes ip_packet);

}  // namespace fpgacm::trace
