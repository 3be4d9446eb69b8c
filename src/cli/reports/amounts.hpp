// Sizes and times, rounded for people.
#pragma once

#include <cstdint>
#include <string>

#include <fpgacm/run.hpp>

namespace fpgacm::cli {

/// "512 B", "1.5 GiB".
std::string rounded_size(std::uint64_t bytes);
/// "2026-03-01T18:00:00Z".
std::string rounded_time(UtcTime time);

}  // namespace fpgacm::cli
