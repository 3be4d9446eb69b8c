// From what a handshake settled to the calls of ibv_modify_qp. Nothing here touches an adapter.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/qp_attributes.hpp>

namespace fpgacm::data {

/// A port's tables as they are now. Verbs names their entries by index.
struct PortTables {
  std::string name;  ///< For messages.
  std::uint8_t number = 1;
  bool ethernet = false;
  bool needs_grh = false;
  std::uint8_t lmc = 0;
  bool atomics = false;
  std::uint8_t max_rd_atomic = 0;
  std::vector<PKey> pkeys;
  std::vector<ibv_gid_entry> gids;
};

struct Transition {
  const char* state = "";
  ibv_qp_attr attributes{};
  int mask = 0;
};

/// To INIT in any partition of the port's, so that receives can be posted before there is a path.
Transition provisional_init(const PortTables& port);

/// To INIT (from RESET or INIT), to RTR and to RTS.
Result<std::array<Transition, 3>> transitions_for(const QpAttributes& qp, const PortTables& port);

/// From RTS to RTS with a new alternate path, which `qp` must have.
Result<Transition> rearm(const QpAttributes& qp, const PortTables& port);

/// For an address handle.
Result<ibv_ah_attr> address_vector(const Path& path, const PortTables& port);

Gid gid_of(const ibv_gid& gid);

}  // namespace fpgacm::data
