// The traffic of `ibv_rc_pingpong`: the two sides take turns to SEND, the client first.
#pragma once

#include <cstdint>

#include "apps/app.hpp"

namespace fpgacm::data {

struct PingpongOptions {
  std::uint32_t size = 4096;
  std::uint32_t iterations = 1000;
};

/// It finishes after that many messages each way.
AppFactory pingpong(Role role, const PingpongOptions& options);

}  // namespace fpgacm::data
