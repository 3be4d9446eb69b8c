// A design's CM message against the model's: which fields are dictated, and which are its own.
#pragma once

#include <optional>
#include <string>

#include "mad/header.hpp"
#include "mad/packet.hpp"

namespace fpgacm::hdl {

/// The first departure, with both values; empty if there is none.
using Departure = std::optional<std::string>;

/// The depths in a `model` REP are upper bounds, and a CA GUID of zero stands for any.
Departure compare_dictated(const mad::Mad& model, const mad::Mad& design);
/// For a repeated message, in which nothing is free.
Departure compare_all(const mad::Mad& first, const mad::Mad& again);
/// Both paths are as the design sees them.
Departure compare_addresses(const Path& model, const Path& design);
/// Of a packet to QP 1.
Departure check_envelope(const mad::Packet& packet);

}  // namespace fpgacm::hdl
