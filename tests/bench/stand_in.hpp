// An adapter that costs next to nothing, with one queue pair. This program replaces the functions
// that libibverbs exports, and its inline ones call the stand-in as their provider.
#pragma once

#include <cstdint>

namespace fpgacm::bench::stand_in {

/// Of its one device. Opening that makes it as new.
inline constexpr const char* kName = "stand_in";
inline constexpr std::uint32_t kChunkSize = 16 << 10;

/// This many more WRITEs with immediate data have come, numbered from 0. Each takes a receive. No
/// byte is written, as none passes through the processor with a real adapter.
void arrive(std::uint32_t chunks);

}  // namespace fpgacm::bench::stand_in
