// Answering lookups. Nothing is kept: a repeated request gets the same answer again.
#pragma once

#include <optional>
#include <span>

#include "mad/sidr.hpp"

namespace fpgacm::ref {

/// Empty unless `request` is a SIDR_REQ. Give any other MAD to the `Responder`.
std::optional<mad::Datagram> answer_sidr(std::span<const mad::SidrOffer> offers,
                                         const mad::Datagram& request);

}  // namespace fpgacm::ref
