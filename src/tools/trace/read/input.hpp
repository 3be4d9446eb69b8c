// A stream of bytes with look-ahead, from a file or memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fpgacm/error.hpp>
#include <fpgacm/ids.hpp>

namespace fpgacm::trace {

class Input {
 public:
  /// Fills the start of the buffer and says how much; 0 is the end.
  using Read = std::function<Result<std::size_t>(MutableBytes)>;

  explicit Input(Read read) : read_(std::move(read)) {}
  /// `before_waiting`, if there is one, is called whenever a pipe or a terminal has run dry.
  static Result<Input> from_file(const std::string& path, std::function<void()> before_waiting);
  /// From where it stands. The descriptor stays the caller's.
  static Result<Input> from_descriptor(int descriptor, std::function<void()> before_waiting = {});
  static Input from_memory(Bytes bytes);
  /// A Filter is made from an Input, and has `read` and `is_dry`.
  template <class Filter>
  static Input through(Input inner) {
    const auto filter = std::make_shared<Filter>(std::move(inner));
    Input input{[filter](MutableBytes out) { return filter->read(out); }};
    input.is_dry_ = [filter] { return filter->is_dry(); };
    return input;
  }
  /// As UTF-8, from text that starts with its byte-order mark.
  static Input from_utf16(Input wide);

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

  [[nodiscard]] bool can_rewind() const { return rewind_ != nullptr; }
  void rewind();

  /// True if more would have to be waited for.
  [[nodiscard]] bool is_dry() const { return start_ == end_ && !ended_ && is_dry_ && is_dry_(); }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  /// Why it ended, if not by reaching its end.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  void fill(std::size_t size);

  Read read_;
  std::function<bool()> is_dry_;
  std::function<void()> rewind_;
  std::vector<std::uint8_t> buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  bool ended_ = false;
  std::optional<Error> failure_;
};

inline std::string_view chars_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace fpgacm::trace
