// SIDR through our own CM.
#pragma once

#include <memory>
#include <vector>

#include "host/backend/driver.hpp"
#include "host/backend/lookups.hpp"

namespace fpgacm::host {

/// `offers` is borrowed, and may change between calls.
std::unique_ptr<Lookups> make_engine_lookups(const Environment& environment,
                                             const std::vector<mad::SidrOffer>& offers,
                                             std::uint64_t seed);

}  // namespace fpgacm::host
