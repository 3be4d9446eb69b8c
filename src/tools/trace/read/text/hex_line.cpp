#include "tools/trace/read/text/hex_line.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "text/parse.hpp"
#include "tools/trace/read/text/carve.hpp"

namespace fpgacm::trace {
namespace {

constexpr auto kNowhere = std::string_view::npos;

constexpr std::size_t kPacketDigits = 40;  // An LRH and a BTH.

constexpr std::string_view kSeparators = " \t,:;{}[]()\"\\";

bool is_hex_digit(char c) { return std::isxdigit(static_cast<unsigned char>(c)) != 0; }

bool is_hex(std::string_view word) {
  return !word.empty() && std::all_of(word.begin(), word.end(), is_hex_digit);
}

bool has_0x(std::string_view word) { return word.starts_with("0x") || word.starts_with("0X"); }

// Without 0x, Verilog's 32'h, C's suffixes and underscores.
std::string digits_of(std::string_view word) {
  if (const std::size_t tick = word.find('\''); tick != kNowhere && tick + 1 < word.size() &&
                                                (word[tick + 1] == 'h' || word[tick + 1] == 'H')) {
    word.remove_prefix(tick + 2);
  } else if (has_0x(word)) {
    word = word.substr(2, word.find_last_not_of("uUlL") - 1);
  }
  std::string digits{word};
  std::erase(digits, '_');
  return digits;
}

// The digits that a Verilog literal such as 32'h1f declares, or 0.
std::size_t literal_digits(std::string_view word) {
  constexpr std::size_t kMostBits = 4096;
  std::size_t bits = 0;
  if (word.find('\'') != kNowhere) std::from_chars(word.data(), word.data() + word.size(), bits);
  return bits <= kMostBits ? bits / 4 : 0;
}

std::uint64_t value_of(std::string_view digits) {
  std::uint64_t value = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  return value;
}

// Hex but for undefined bits, or for one slip.
bool is_nearly_hex(std::string_view digits) {
  const auto good = std::count_if(digits.begin(), digits.end(), is_hex_digit);
  return digits.find_first_not_of("0123456789abcdefABCDEFxXzZ") == kNowhere ||
         (digits.size() > 2 && static_cast<std::size_t>(good) + 1 == digits.size());
}

void append_word(HexLine& line, std::string digits, std::size_t width) {
  digits.insert(0, std::max(width, digits.size()) - digits.size(), '0');
  if (digits.size() % 2 != 0) digits.insert(0, 1, '0');
  const std::size_t start = line.bytes.size();
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    std::from_chars(&digits[i], &digits[i] + 2, line.bytes.emplace_back(), 16);
  }
  line.reversed.insert(line.reversed.end(), line.bytes.rbegin(), line.bytes.rend() - start);
}

// A word as long as a packet is no title, whatever came before it. Gives its first slip, if any.
std::string slip_in_packet(std::string_view digits) {
  constexpr std::ptrdiff_t kMostSlips = 3;
  constexpr std::size_t kContext = 8;
  const auto is_slip = [](char c) { return !is_hex_digit(c); };
  if (digits.size() < kPacketDigits || std::ranges::count_if(digits, is_slip) > kMostSlips)
    return {};
  const auto at = static_cast<std::size_t>(std::ranges::find_if(digits, is_slip) - digits.begin());
  return std::string{digits.substr(at - std::min(at, kContext), 2 * kContext)};
}

// It starts a packet as it stands, so it is no number that has lost its leading zero.
bool lacks_a_digit(const std::string& digits) {
  if (digits.size() % 2 == 0 || digits.size() < kPacketDigits) return false;
  HexLine as_typed;
  append_word(as_typed, digits + '0', 0);
  return carve(as_typed.bytes).has_value();
}

// Such as the 0ff of a memory of nine bits.
bool has_spare_bits(std::string_view digits) {
  return digits.size() % 2 != 0 && digits.size() > 1 && digits.size() < kPacketDigits &&
         digits.front() == '0';
}

// A terminal adds colour codes, and a web page or an e-mail no-break spaces.
std::string without_decoration(std::string_view line) {
  std::string plain;
  while (!line.empty()) {
    std::size_t size = 1;
    if (line.starts_with("\x1b[")) {
      size = std::min(line.find_first_not_of("0123456789;", 2), line.size() - 1) + 1;
    } else if (line.starts_with("\xc2\xa0") || line.starts_with('\xa0')) {
      size = line.front() == '\xa0' ? 1 : 2;
      plain += ' ';
    } else {
      plain += line.front();
    }
    line.remove_prefix(size);
  }
  return plain;
}

// Takes the next word off `rest`. `gap` becomes the number of separators before it.
std::string_view take_word(std::string_view& rest, std::string_view separators, std::size_t& gap) {
  gap = std::min(rest.size(), rest.find_first_not_of(separators));
  rest.remove_prefix(gap);
  const std::string_view word = rest.substr(0, rest.find_first_of(separators));
  rest.remove_prefix(word.size());
  return word;
}

// The words of a dump's line, up to its column of characters, which can look like hex too.
void take_dump_words(std::string_view rest, HexLine& line) {
  constexpr std::size_t kHalfLine = 8;  // Some dumps have a wider gap here.
  std::size_t width = 0;
  for (std::size_t gap = 0;;) {
    const std::string digits = digits_of(take_word(rest, " \t", gap));
    const bool is_right_aligned = gap + digits.size() == width + 1;  // As `xxd -e` ends.
    const bool wide_gap = gap > 2 || (gap == 2 && line.bytes.size() != kHalfLine);
    const bool column_ends = (wide_gap && !is_right_aligned) || digits.size() > width;
    if (!is_hex(digits) || digits.size() % 2 != 0 || (width > 0 && column_ends)) return;
    width = digits.size();
    append_word(line, digits, width);
  }
}

// A run of hex among other words is data if it starts a message. Others may be a hash or an
// address.
void end_run(HexLine& run, HexLine& line) {
  constexpr std::size_t kLongestKept = 128;
  if (2 * run.bytes.size() >= kPacketDigits && (carve(run.bytes) || carve(run.reversed))) {
    line.bytes.insert(line.bytes.end(), run.bytes.begin(), run.bytes.end());
    line.reversed.insert(line.reversed.end(), run.reversed.begin(), run.reversed.end());
  } else if (run.bytes.size() > line.in_title.size() && run.bytes.size() <= kLongestKept) {
    line.in_title = run.bytes;
  }
  run = {};
}

}  // namespace

// An odd number of digits shows that zeros are left out, and a leading zero that they are not.
std::size_t WordWidth::take(std::string_view digits) {
  constexpr std::size_t kWidestWord = 128;  // Anything wider is a stream, and sets no width.
  if (digits.size() % 2 != 0) {
    unpadded_ = true;
  } else if (digits.front() == '0') {
    unpadded_ = false;
    has_padded_ = true;
  }
  if (!unpadded_ || digits_ > kWidestWord) {
    digits_ = digits.size();
  } else if (digits.size() > digits_) {
    digits_ = digits.size() + digits.size() % 2;
  }
  return digits_;
}

HexLine HexLineParser::parse(std::string_view pasted) {
  const std::string plain = without_decoration(pasted);
  const std::string_view line = text::trim(plain);
  if (line == "*" && offset_digits_ > 0) return {.repeats = true};
  if (auto dump = in_comment_ ? std::nullopt : parse_dump_line(line)) return *dump;
  const std::string code = without_comments(line);
  HexLine words = parse_words(without_declaration(code));
  if (code.find('}') != kNowhere) declared_digits_ = 0;
  const bool is_title = words.bytes.empty() && words.is_sound() && !words.jumps;
  // What seems to be a declaration may be a packet with a remark such as "len=62".
  if (is_title || (words.is_sound() && code.find('=') != kNowhere)) {
    HexLine labelled = parse_labelled(code);
    if (is_title || labelled.bytes.size() > words.bytes.size()) words = std::move(labelled);
  }
  if (!words.bytes.empty()) offset_digits_ = 0;
  if (words.bytes.empty()) words.ends_in_hex = parse_log(code).bytes.size() >= 8;
  return words;
}

HexLine HexLineParser::parse_labelled(std::string_view line) {
  static const std::string separators = std::string{kSeparators} + "='<>|.";
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  HexLine found{.is_surely_hex = true};
  HexLine run;
  for (std::size_t gap = 0; !line.empty();) {
    std::string_view word = take_word(line, separators, gap);
    if (word.starts_with('h') || word.starts_with('x')) word.remove_prefix(1);  // 'h01 and \x01.
    const std::string digits = digits_of(word);
    const bool is_bytes = is_hex(digits) && (digits.size() % 2 == 0 || has_0x(word));
    if (!is_bytes || digits.size() >= kPacketDigits) end_run(run, found);
    if (is_bytes) {
      append_word(run, digits, 0);
    } else if (is_hex(digits)) {
      if (lacks_a_digit(digits)) return {.has_half_a_byte = true};
    } else if (std::ranges::all_of(digits, is_alphanumeric)) {
      if (auto slip = slip_in_packet(digits); !slip.empty()) return {.bad_word = std::move(slip)};
    }
  }
  end_run(run, found);
  return found;
}

HexLine HexLineParser::parse_decimal(std::string_view pasted) {
  const std::string code = without_comments(without_decoration(pasted));
  std::string_view rest = without_declaration(code);
  HexLine line{.is_surely_hex = true};
  for (std::size_t gap = 0;;) {
    const std::string_view word = take_word(rest, kSeparators, gap);
    if (word.empty()) break;
    const bool is_title =
        line.bytes.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0;
    if (is_title) return {};
    const auto [end, error] = std::from_chars(word.begin(), word.end(), line.bytes.emplace_back());
    if (end != word.end() || error != std::errc{}) return {.bad_word = std::string{word}};
  }
  line.reversed = line.bytes;
  return line;
}

HexLine HexLineParser::parse_log(std::string_view pasted) {
  const std::string plain = without_decoration(pasted);
  HexLine line{.is_surely_hex = true};
  std::string_view rest = plain;
  for (std::size_t gap = 0; !rest.empty() && line.bytes.empty();) {
    if (take_word(rest, " \t", gap).ends_with(':')) take_dump_words(rest, line);
  }
  return line;
}

std::optional<HexLine> HexLineParser::parse_dump_line(std::string_view line) {
  std::size_t gap = 0;
  std::string_view first = take_word(line, " \t", gap);
  const bool has_colon = first.ends_with(':');
  if (has_colon) first.remove_suffix(1);
  const std::string digits = digits_of(first);
  if (!is_hex(digits) || (digits.size() < 4 && !has_colon) || digits.size() > 16)
    return std::nullopt;
  HexLine dump{.offset = value_of(digits), .is_surely_hex = true};
  dump.could_be_od = digits.size() == 7 && digits.find_first_not_of("01234567") == kNowhere;
  std::string_view ahead = line;
  const std::size_t word_digits = take_word(ahead, " \t", gap).size();
  take_dump_words(line, dump);
  // With no colon, an offset differs from a word by being wider than the words after it.
  const bool marked =
      has_colon || (word_digits < digits.size() && (*dump.offset == 0 || offset_digits_ > 0));
  const bool closes = line.empty() && digits.size() == offset_digits_;
  if (!closes && (!marked || dump.bytes.empty())) return std::nullopt;
  offset_digits_ = digits.size();
  return dump;
}

HexLine HexLineParser::parse_words(std::string_view code) {
  HexLine line;
  std::size_t words = 0;
  WordWidth width = width_;
  std::uint64_t address = address_;
  for (std::size_t gap = 0;; ++words) {
    std::string_view word = take_word(code, kSeparators, gap);
    if (word.empty()) break;
    if (word.front() == '@') {
      const std::uint64_t given = value_of(digits_of(word.substr(1)));
      if (std::exchange(address, given) != given) {
        if (!line.bytes.empty()) return {.bad_word = std::string{word}};
        line.jumps = true;
      }
      continue;
    }
    if (word.front() == 'x' || word.front() == 'X') line.is_surely_hex = true;
    if ((word == "x" || word == "X") && code.starts_with('"')) continue;  // VHDL's x"01".
    if (word.size() == 3 && word.front() == 'x') word.remove_prefix(1);   // A string's \x01.
    const std::string digits = digits_of(word);
    if (!is_hex(digits)) {
      if (auto slip = slip_in_packet(digits); !slip.empty()) return {.bad_word = std::move(slip)};
      const bool in_a_row =
          words > 1 || (words == 0 && is_hex(digits_of(take_word(code, kSeparators, gap))));
      const bool like_data = digits.size() == width.last() && (in_a_row || is_nearly_hex(digits));
      return {.bad_word = like_data || words > 3 ? std::string{word} : ""};
    }
    if (lacks_a_digit(digits)) return {.has_half_a_byte = true};
    const std::size_t inferred = width.take(digits);
    const std::size_t declared = std::max(literal_digits(word), declared_digits_);
    const std::size_t size = line.bytes.size();
    append_word(line, digits, declared > 0 ? declared : inferred);
    ++address;
    line.word_widths += static_cast<char>(line.bytes.size() - size);
    const bool is_marked = digits.size() != word.size();
    if (is_marked || digits.find_first_not_of("0123456789") != kNowhere) line.is_surely_hex = true;
    if (digits.size() % 2 != 0) line.is_unpadded = true;
    line.is_odd_packet = digits.size() % 2 != 0 && digits.size() >= kPacketDigits;
    if (declared_digits_ == 0 && has_spare_bits(digits)) line.has_spare_bits = true;
    if (!is_marked && width.is_mixed()) line.has_odd_word = true;
  }
  if (line.word_widths.find_first_not_of(line.word_widths[0]) == kNowhere) line.word_widths.clear();
  width_ = width;
  address_ = address;
  return line;
}

std::string HexLineParser::without_comments(std::string_view line) {
  std::string code;
  for (; !line.empty(); line.remove_prefix(1)) {
    if (line.starts_with(in_comment_ ? "*/" : "/*")) {
      in_comment_ = !in_comment_;
      line.remove_prefix(1);
      code += ' ';
    } else if (!in_comment_) {
      if (line.starts_with("//") || line.starts_with("--") || line.front() == '#') break;
      code += line.front();
    }
  }
  return code;
}

std::string_view HexLineParser::without_declaration(std::string_view code) {
  const std::size_t equals = code.find('=');
  if (equals == kNowhere) return code;
  const std::string_view declaration = code.substr(0, equals);
  const auto is_of = [&](const std::string& bits) {
    return declaration.find("int" + bits) != kNowhere ||
           declaration.find("u" + bits + " ") != kNowhere;
  };
  declared_digits_ = 0;
  width_ = {};
  for (const std::size_t bits : {16, 32, 64}) {
    if (is_of(std::to_string(bits))) declared_digits_ = bits / 4;
  }
  const bool is_array = code.find_first_of("[{(") != kNowhere;
  return is_array ? code.substr(equals + 1) : std::string_view{};
}

}  // namespace fpgacm::trace
