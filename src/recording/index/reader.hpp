// Reads an index a line at a time, as far as it can be trusted.
#pragma once

#include <cstdint>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "recording/index/lines.hpp"

namespace fpgacm::recording {

class IndexReader {
 public:
  explicit IndexReader(const std::string& path);

  /// A FileLine comes first, then a ConnectedLine or the end, and `file_offset` never falls. Empty
  /// at the end or at a `fault`.
  std::optional<IndexLine> next();
  /// A last line that was cut short is none: a recorder may be writing it.
  [[nodiscard]] const std::optional<Error>& fault() const { return fault_; }

 private:
  std::optional<std::string_view> next_text();
  [[nodiscard]] bool is_in_order(const IndexLine& line) const;
  void fail(Error cause);

  std::string path_;
  std::ifstream file_;
  std::vector<char> text_;
  LineSeal seal_;
  std::uint64_t line_number_ = 0;
  std::uint64_t lines_given_ = 0;
  std::uint64_t file_offset_ = 0;
  bool has_ended_ = false;
  std::optional<Error> fault_;
};

}  // namespace fpgacm::recording
