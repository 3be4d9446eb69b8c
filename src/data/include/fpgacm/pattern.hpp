// The test pattern, as `--send-pattern` and our RTL send it: 64-bit little-endian counters, from 0.
// `offset` is the place of the first byte in the pattern, and need not be a multiple of eight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <fpgacm/ids.hpp>

namespace fpgacm {

void fill_pattern(std::uint64_t offset, MutableBytes out);
/// The index of the first byte that is not the pattern's.
std::optional<std::size_t> find_pattern_fault(std::uint64_t offset, Bytes bytes);
std::uint8_t pattern_byte(std::uint64_t offset);

}  // namespace fpgacm
