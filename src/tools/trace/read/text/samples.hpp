// The values of signals in one row of a logic analyser's export.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tools/trace/read/text/bus.hpp"

namespace fpgacm::trace {

enum class Radix : std::uint8_t { kUnstated, kHex, kBinary, kOctal, kUnsigned, kSigned, kOther };

Radix radix_named(std::string_view cell);

struct Sample {
  /// A bit that the analyser or the simulator shows as X or Z.
  static constexpr std::uint8_t kUnknown = 2;

  [[nodiscard]] bool is_set(std::size_t bit = 0) const {
    return bit < bits.size() && bits[bit] == 1;
  }
  /// Empty if one of them is unknown.
  [[nodiscard]] std::optional<std::uint8_t> number(std::size_t low, std::size_t width) const;

  std::vector<std::uint8_t> bits;  ///< From the least significant.
};

struct Row {
  /// No bits, for a signal that the bus lacks.
  [[nodiscard]] Result<Sample> read(const Signal& signal) const;

  std::span<const std::string_view> cells;
  std::span<const Radix> radixes;  ///< One for each cell.
};

}  // namespace fpgacm::trace
