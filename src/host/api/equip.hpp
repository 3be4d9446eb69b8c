// Giving a connection its queue pair.
#pragma once

#include <fpgacm/host.hpp>

#include "host/core.hpp"

namespace fpgacm::host {

Result<> check_qp(const QpOptions& options);

/// Sets the session's endpoint from `options`, and leaves in them only what a driver may keep: the
/// read depths lowered to the adapter's, and no QueuePair, which would hold the Host alive.
/// It opens the app, if there is one.
Result<> equip(Core& core, Session& session, ConnectOptions& options);
/// The same, and an XRC target's first SRQ goes ahead of the private data.
Result<> equip(Core& core, Session& session, AcceptOptions& options);
/// Undoes either, whether or not it failed.
void unequip(Core& core, Session& session);

/// Rejects a request with what its sender may be told of `error`, and gives that back.
Error refuse(Core& core, Session& session, Error error);

}  // namespace fpgacm::host
