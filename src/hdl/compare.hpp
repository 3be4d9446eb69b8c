// A design's CM message against the model's, in what only the model knows. src/judge has the rules.
#pragma once

#include <optional>
#include <string>

#include "mad/header.hpp"
#include "mad/packet.hpp"

namespace fpgacm::hdl {

/// The first departure, with both values; empty if there is none.
using Departure = std::optional<std::string>;

/// What the design's parameters and state decide: its CA GUID, where zero stands for any, whether
/// it takes an alternate path, and why it rejects.
Departure compare_decisions(const mad::Mad& model, const mad::Mad& design);
/// Both paths are as the design sees them.
Departure compare_addresses(const Path& model, const Path& design);
/// Of a packet to QP 1.
Departure compare_envelope(const mad::Packet& packet);

}  // namespace fpgacm::hdl
