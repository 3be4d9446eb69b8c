// Text a line at a time, whatever ends its lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tools/trace/read/input.hpp"

namespace fpgacm::trace {

class LineReader {
 public:
  /// Empty at the end. The line lasts until the input is next used. One that is longer than
  /// `kMaxRecord` is an error.
  Result<std::optional<std::string_view>> next(Input& input);
  /// Of the last line, from 1.
  [[nodiscard]] std::uint64_t number() const { return number_; }

 private:
  std::uint64_t number_ = 0;
  bool after_return_ = false;
};

}  // namespace fpgacm::trace
