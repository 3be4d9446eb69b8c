// Checks what the user has said of a board with no CM, and fills in the defaults.
#pragma once

#include <fpgacm/inlet.hpp>

#include "data/inlet/terms.hpp"

namespace fpgacm::host {

Result<data::InletTerms> inlet_terms(const InletOptions& inlet, const ReceiveOptions& receive,
                                     bool sees_packets);

}  // namespace fpgacm::host
