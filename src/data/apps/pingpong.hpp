// The traffic of `ibv_rc_pingpong`: the two sides take turns to SEND, the client first.
#pragma once

#include "data/apps/app.hpp"

namespace fpgacm::data {

/// It finishes after that many messages each way.
AppFactory pingpong(Role role, const PingpongOptions& options);

}  // namespace fpgacm::data
