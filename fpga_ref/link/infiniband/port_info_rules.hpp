// PortInfo: what a port starts with, and what a subnet manager may change in it.
#pragma once

#include "fpga_ref/link/infiniband/config.hpp"
#include "mad/smp.hpp"

namespace fpgacm::ref {

/// The link has trained, and no subnet manager has spoken yet.
mad::PortInfo first_port_info(const InfiniBandConfig& config);

/// False if any value of a Set is illegal, or is one that this port cannot take.
bool may_set(const mad::PortInfo& now, const mad::PortInfo& wanted);

/// Whether a Set takes the link down, after which it trains again.
bool takes_link_down(const mad::PortInfo& wanted);

/// Copies what is writable, for a Set that `may_set` allows.
void apply_set(mad::PortInfo& now, const mad::PortInfo& wanted);

}  // namespace fpgacm::ref
