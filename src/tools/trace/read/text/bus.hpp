// The stream buses among a logic analyser's columns: AXI4-Stream and Avalon-ST.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fpgacm/error.hpp>

namespace fpgacm::trace {

/// A signal may be one column, or a column for each bit or each slice.
struct Signal {
  struct Column {
    std::size_t index = 0;
    std::size_t low = 0;
    std::size_t width = 0;  ///< 0 if its name does not say.
  };

  explicit operator bool() const { return !columns.empty(); }

  std::string name;
  std::vector<Column> columns;
};

struct Bus {
  enum Part : std::uint8_t { kData, kValid, kLast, kReady, kKeep, kEmpty, kFirst, kParts };

  std::array<Signal, kParts> signals;
  bool is_avalon = false;  ///< Its first byte is then in the top bits of a word.
};

inline constexpr std::size_t kWidestBus = 4096;

/// Whether a signal of that name can be part of a bus that is `wanted`. None means any.
bool may_be_of_bus(std::string_view name, std::span<const std::string> wanted);

/// By the columns' names. None if no column is a bus's data; kIncomplete if none is whole.
Result<std::vector<Bus>> find_buses(std::span<const std::string_view> names,
                                    std::span<const std::string> wanted);

bool is_named_as_clock(std::string_view name);

/// The name of a signal, in lower case and without its range of bits.
std::string plain_name(std::string_view column);

}  // namespace fpgacm::trace
