// What a stream is set beside: plain sockets that do nothing with their data. Each gives the bytes
// a second that reach the host's side of the wire.
#pragma once

#include "bench/wire.hpp"

namespace fpgacm::bench {

double tcp_rate(const Wire& wire);

/// Datagrams of the sizes that a stream has, of which only `payload` bytes each count. Nothing is
/// acknowledged. With `offload` the kernel segments and joins them, as it does for fpgacm.
double bare_udp_rate(const Wire& wire, std::size_t payload, bool offload);

}  // namespace fpgacm::bench
