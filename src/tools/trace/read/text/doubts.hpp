// Reasons to think that text which reads as hex is something else: a table, decimal, or a log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

#include "tools/trace/read/text/hex_line.hpp"

namespace fpgacm::trace {

/// Positions count all the bytes that the lines have given.
class Doubts {
 public:
  void add(const HexLine& line, std::string_view text, std::uint64_t number,
           std::uint64_t position);
  void forget_before(std::uint64_t position);

  /// True once a line that passed for a title has a message behind its words.
  [[nodiscard]] bool hides_message() const { return hides_message_; }
  /// Why these bytes cannot be trusted, if they cannot.
  [[nodiscard]] std::optional<Error> of_bytes(std::uint64_t position, std::size_t size) const;
  /// What the text seems to be, given that it has failed as hex.
  [[nodiscard]] std::optional<Error> of_all() const;

 private:
  struct Signs {
    void add(Signs more) { *this = {of_hex || more.of_hex, of_no_padding || more.of_no_padding}; }
    [[nodiscard]] bool seem_decimal() const { return of_no_padding && !of_hex; }

    bool of_hex = false;
    bool of_no_padding = false;
  };
  struct Line {
    std::uint64_t position = 0;
    std::uint64_t end = 0;
    Signs signs;
    bool is_row = false;  ///< Of a table.
    bool has_spare_bits = false;
  };

  std::deque<Line> lines_;
  std::string last_widths_;
  unsigned lines_alike_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t first_row_ = 0;
  std::uint64_t first_with_spare_bits_ = 0;
  Signs all_;
  bool hides_message_ = false;
  std::optional<Error> log_;
};

}  // namespace fpgacm::trace
