// Datagrams that no socket ever sees.
#pragma once

#include <cstdint>

namespace fpgacm::port {

/// UDP datagrams that this machine's kernel has dropped for their checksum, from any sender.
std::uint64_t bad_udp_checksums();

}  // namespace fpgacm::port
