// A Host sends the test pattern to itself, and checks every byte. One thread does both.
#pragma once

#include <cstddef>
#include <cstdint>

#include <fpgacm/host.hpp>

#include "mad/timing.hpp"
#include "tools/doctor/qp_types.hpp"

namespace fpgacm::doctor {

struct Loopback {
  Host& host;
  Gid address;           ///< The Host's own.
  std::uint16_t port;    ///< Of the service to listen on.
  std::size_t window;    ///< The most bytes on their way, so that UC and UD need lose none.
  Milliseconds timeout;  ///< Of each wait.
};

struct Transfer {
  std::uint64_t bytes = 0;
  Duration time{};
  Mtu mtu = Mtu::k256;
};

/// A stream on RC and UC, and messages on XRC and UD. Any loss is an error.
Result<Transfer> transfer(const Loopback& loopback, QpKind kind);

}  // namespace fpgacm::doctor
