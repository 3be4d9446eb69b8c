// Telling who a board is. It is the answer to a lookup, so nothing is kept.
#pragma once

#include <cstdint>

#include "fpga_ref/data/rules.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "mad/control.hpp"

namespace fpgacm::ref {

/// A SIDR_REP must name a queue pair. This is the last number that one may have.
inline constexpr Qpn kIdentityQpn{0xff'fffe};

bool asks_identity(const mad::Datagram& request);
/// For a request that asks it.
mad::Datagram answer_identity(const mad::Datagram& request, const mad::Identity& identity);

// Each of these adds what one part of the device knows.

/// Of the responder that serves all but the registers.
void describe(const Responder& responder, mad::Identity& identity);
void describe(const DataCounters& counters, mad::Identity& identity);
void describe_stream(const Slot& slot, mad::Identity& identity);

}  // namespace fpgacm::ref
