// Asking a board who it is.
#pragma once

#include <fpgacm/control.hpp>

#include "host/core.hpp"
#include "mad/control.hpp"

namespace fpgacm::host {

/// From the private data of a SIDR_REP.
Result<mad::Identity> read_identity(const Peer& peer, Bytes private_data);
BoardInfo board_info(const Peer& peer, const mad::Identity& identity);

/// It needs the Host's lock.
Result<mad::Identity> ask_identity(Core& core, const Peer& peer, const LookupOptions& options);

}  // namespace fpgacm::host
