// Seeded requests for a port in a given state: most are sound, and the rest have a fault or two.
#pragma once

#include "fpga_ref/link/infiniband/subnet_agent.hpp"
#include "rtl/circuits.hpp"

namespace fpgacm::board {

/// These end at the ICRC.
Buffer random_smp(Dice& dice, const ref::PortSettings& port);
Buffer random_general_mad(Dice& dice, const ref::PortSettings& port);

/// A Get, for performance management.
mad::Mad counters_query(std::uint16_t attribute);

Buffer without_vcrc(Bytes frame);

}  // namespace fpgacm::board
