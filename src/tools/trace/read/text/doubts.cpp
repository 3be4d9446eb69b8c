#include "tools/trace/read/text/doubts.hpp"

#include "mad/header.hpp"
#include "text/format.hpp"
#include "tools/trace/read/text/carve.hpp"

namespace fpgacm::trace {
namespace {

Error seems_a_table(std::uint64_t line) {
  return text::invalid_argument(
      fmt::format("the words of line {} differ in width, as the columns of a table do, so it is "
                  "not clear which are data",
                  line),
      "Keep the column of data alone, with cut or awk; or write every word at its full width");
}

Error seems_flagged(std::uint64_t line) {
  return text::invalid_argument(
      fmt::format("line {} has a word that is not whole bytes, as if it held a flag such as last "
                  "beside its data",
                  line),
      "Keep the digits of data alone, with cut or awk");
}

Error seems_decimal() {
  return text::invalid_argument(
      "its numbers have no 0x and no digit from a to f, so they may be decimal",
      text::advice("If they are decimal bytes, give {}",
                   text::Advice{OptionId::kTraceFormat, "decimal"}));
}

Error seems_a_log(std::uint64_t line, bool is_little) {
  return text::invalid_argument(
      fmt::format("line {} has other text ahead of its hex, as from a log or a debugger", line),
      text::advice(
          "If the data is what follows a colon, give {}{}",
          text::Advice{OptionId::kTraceFormat, "log"},
          is_little ? text::advice(" and {}", text::Advice{OptionId::kWordOrder, "little"}) : ""));
}

}  // namespace

void Doubts::add(const HexLine& line, std::string_view text, std::uint64_t number,
                 std::uint64_t position) {
  if (line.ends_in_hex) {
    const HexLine words = HexLineParser::parse_log(text);
    const bool is_big = carve(words.bytes).has_value();
    const bool is_little = !is_big && carve(words.reversed);
    hides_message_ = is_big || is_little;
    if (!log_ || hides_message_) log_ = seems_a_log(number, is_little);
  }
  if (line.bytes.empty()) return;
  // Fields that are spaced out by hand differ in width too, but not alike for line after line.
  const bool is_alike = !line.word_widths.empty() && line.word_widths == last_widths_;
  lines_alike_ = is_alike ? lines_alike_ + 1 : 1;
  last_widths_ = line.word_widths;
  const bool is_row = line.has_odd_word || lines_alike_ >= 4;
  if (is_row && first_row_ == 0) first_row_ = number;
  if (line.has_spare_bits && first_with_spare_bits_ == 0) first_with_spare_bits_ = number;
  const Signs signs{line.is_surely_hex, line.is_unpadded};
  all_.add(signs);
  bytes_ += line.bytes.size();
  lines_.push_back({position, position + line.bytes.size(), signs, is_row, line.has_spare_bits});
}

void Doubts::forget_before(std::uint64_t position) {
  while (!lines_.empty() && lines_.front().end <= position) lines_.pop_front();
}

std::optional<Error> Doubts::of_bytes(std::uint64_t position, std::size_t size) const {
  bool has_row = false;
  bool has_spare_bits = false;
  Signs signs;
  for (const Line& line : lines_) {
    if (line.position >= position + size) break;
    has_row = has_row || line.is_row;
    has_spare_bits = has_spare_bits || line.has_spare_bits;
    signs.add(line.signs);
  }
  if (signs.seem_decimal()) return seems_decimal();
  if (has_row) return seems_a_table(first_row_);
  return has_spare_bits ? std::optional{seems_flagged(first_with_spare_bits_)} : std::nullopt;
}

std::optional<Error> Doubts::of_all() const {
  if (log_) return log_;
  if (all_.seem_decimal() && bytes_ >= mad::kMadSize / 2) return seems_decimal();
  if (first_row_ != 0) return seems_a_table(first_row_);
  if (first_with_spare_bits_ != 0) return seems_flagged(first_with_spare_bits_);
  return std::nullopt;
}

}  // namespace fpgacm::trace
