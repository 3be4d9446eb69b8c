// A stream of bytes with look-ahead, from a file or memory, unzipped if need be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::trace {

class Input {
 public:
  /// Fills the start of the buffer and says how much; 0 is the end.
  using Read = std::function<Result<std::size_t>(MutableBytes)>;

  explicit Input(Read read) : read_(std::move(read)) {}
  static Result<Input> from_file(const std::string& path);
  static Input from_memory(Bytes bytes);
  static Input gunzip(Input zipped);
  /// Characters beyond ASCII become '?'.
  static Input from_utf16(Input wide, bool big_endian);

  /// At least `size` bytes, unless the input ends first. Valid until the next `peek`.
  Bytes peek(std::size_t size) {
    if (end_ - start_ < size) fill(size);
    return Bytes{buffer_}.subspan(start_, end_ - start_);
  }
  /// Of what `peek` has shown.
  void skip(std::size_t size) {
    start_ += size;
    offset_ += size;
  }

  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Why it ended, if not by reaching its end.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  void fill(std::size_t size);

  Read read_;
  std::vector<std::uint8_t> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::optional<Error> failure_;
};

}  // namespace fpgacm::trace
