// Plain sockets on the wire, for what a stream is set beside.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <vector>

#include "bench/rate.hpp"
#include "bench/wire.hpp"
#include "mad/frame.hpp"

namespace fpgacm::bench {

void set_option(const os::Descriptor& socket, int level, int name, const auto& value) {
  require(::setsockopt(socket.get(), level, name, &value, sizeof value) == 0, "an option is set");
}

/// On port 4791. A receive gives up after `kLongestSilence`.
os::Descriptor bound_socket(const os::Descriptor& network, int type, const Gid& address);

/// For sendmmsg or recvmmsg, each with a buffer of its own.
struct Messages {
  explicit Messages(std::size_t count);

  std::vector<mad::Octets<mad::kMaxFrameSize>> buffers;
  std::vector<iovec> pieces;
  std::vector<mmsghdr> headers;
};

/// One TCP stream to the host's side, which does nothing with its data. Both ends are in this
/// process, so only the rate has meaning.
Flow tcp_flow(const Wire& wire);

}  // namespace fpgacm::bench
