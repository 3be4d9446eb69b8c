// JSON traces: objects one a line, or spread over lines or in an array, as jq leaves them.
#include <algorithm>

#include "text/format.hpp"
#include "tools/trace/json_trace.hpp"
#include "tools/trace/read/source.hpp"

namespace fpgacm::trace {
namespace {

constexpr int kMaxDepth = 16;

// Finds where an object ends, a byte at a time.
class Nesting {
 public:
  void take(std::uint8_t c) {
    if (std::exchange(escaped_, false)) return;
    if (c == '"') in_string_ = !in_string_;
    escaped_ = in_string_ && c == '\\';
    if (in_string_) return;
    if (c == '{' || c == '[') ++depth_;
    if (c == '}' || c == ']') --depth_;
  }
  [[nodiscard]] int depth() const { return depth_; }

 private:
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

class JsonSource final : public Source {
 public:
  using Source::Source;

 private:
  bool advance() override {
    const Bytes ahead = input().peek(1);
    if (ahead.empty())
      return is_in_array_ && fail(fmt::format("its array is cut short at line {}", line_));
    if (ahead[0] == '[' || ahead[0] == ']') is_in_array_ = ahead[0] == '[';
    if (ahead[0] == '{') return read_object();
    if (std::string_view{" \t\r\n[],"}.find(static_cast<char>(ahead[0])) ==
        std::string_view::npos) {
      return fail(fmt::format("line {} has '{}' where an object should start", line_,
                              text::escape(ahead.first(1))));
    }
    consume(ahead.first(1));
    return true;
  }

  bool read_object() {
    Nesting nesting;
    std::size_t size = 0;
    do {
      const Bytes ahead = input().peek(size + 1);
      if (ahead.size() == size)
        return fail(fmt::format("the object at line {} is cut short", line_));
      nesting.take(ahead[size++]);
      if (size > kMaxRecord || nesting.depth() > kMaxDepth) {
        return fail(
            fmt::format("the object at line {} is beyond the limits of {} bytes and {} levels",
                        line_, kMaxRecord, kMaxDepth));
      }
    } while (nesting.depth() > 0);
    const Bytes object = input().peek(size).first(size);
    const auto message = parse_message({reinterpret_cast<const char*>(object.data()), size}, mad_,
                                       options().needs_data);
    if (!message)
      return fail(fmt::format("line {}: {}", line_, message.error().cause),
                  message.error().next_step);
    if (*message) yield_message(**message);
    consume(object);
    return true;
  }

  void consume(Bytes bytes) {
    line_ += std::count(bytes.begin(), bytes.end(), '\n');
    input().skip(bytes.size());
  }

  std::uint64_t line_ = 1;
  bool is_in_array_ = false;
  mad::Mad mad_{};
};

}  // namespace

std::unique_ptr<Source> json_source(Input input, const ReadOptions& options) {
  return std::make_unique<JsonSource>(std::move(input), options);
}

}  // namespace fpgacm::trace
