// Applications that stock Linux programs can be pointed at, to prove a data path.
#pragma once

#include "apps/app.hpp"

namespace fpgacm::data {

/// The server of `rping -c`: it READs the client's text and WRITEs it back.
Result<OpenedApp> open_rping(Endpoint& endpoint, Bytes request_data);

/// Sends each SEND of up to 64 KiB back. A peer that instead waits to be spoken to, as `ucmatose`
/// does, gets messages until it answers, and is disconnected when it has finished.
Result<OpenedApp> open_echo(Endpoint& endpoint, Bytes request_data);

/// Takes messages of up to 1 MiB, on every SRQ of an XRC target, and forgets them.
Result<OpenedApp> open_discard(Endpoint& endpoint, Bytes request_data);

}  // namespace fpgacm::data
