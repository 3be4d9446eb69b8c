#include "tools/trace/read/text/lines.hpp"

#include <algorithm>

#include "text/format.hpp"
#include "tools/trace/read/reader.hpp"

namespace fpgacm::trace {

Result<std::optional<std::string_view>> LineReader::next(Input& input) {
  std::size_t size = 0;
  Bytes ahead = input.peek(1);
  if (ahead.empty()) return std::optional<std::string_view>{};
  for (;; ahead = input.peek(size + 1)) {
    const bool ended = size == ahead.size();
    size = std::find_if(ahead.begin() + size, ahead.end(),
                        [](auto c) { return c == '\n' || c == '\r'; }) -
           ahead.begin();
    if (size > kMaxRecord) {
      return text::invalid_argument(
          fmt::format("line {} is longer than the limit of {} bytes", number_ + 1, kMaxRecord));
    }
    if (ended || size < ahead.size()) break;
  }
  // The second half of a CR LF reads as an empty line, but is not counted as one.
  if (size > 0 || ahead[0] != '\n' || !after_return_) ++number_;
  after_return_ = size < ahead.size() && ahead[size] == '\r';
  input.skip(std::min(size + 1, ahead.size()));
  return std::optional{chars_of(ahead.first(size))};
}

}  // namespace fpgacm::trace
