// One line of hex text, in any of the ways that tools and people write it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fpgacm::trace {

struct HexLine {
  [[nodiscard]] bool is_sound() const { return bad_word.empty() && !has_half_a_byte; }

  std::optional<std::uint64_t> offset;  ///< Of a dump's line.
  std::vector<std::uint8_t> bytes;      ///< Each word with its most significant byte first.
  std::vector<std::uint8_t> reversed;   ///< Each word the other way round.
  bool repeats = false;                 ///< A dump's "*": the line above, up to the next offset.
  bool jumps = false;                   ///< A $readmemh address that does not follow on.
  std::string bad_word;                 ///< Set if the line is data with a mistake in it.
  bool has_half_a_byte = false;         ///< It is a packet with a digit too few or too many.

  // Signs that the line may not be what it is taken for.
  bool is_surely_hex = false;   ///< It has a 0x, an offset, or a digit from a to f.
  bool could_be_od = false;     ///< Its offset has seven octal digits.
  bool is_unpadded = false;     ///< A word has an odd number of digits.
  bool is_odd_packet = false;   ///< One of those is as long as a packet.
  bool has_odd_word = false;    ///< Beside words that keep their leading zeros, one lacks them.
  std::string word_widths;      ///< Of words that differ in width, a character for each.
  bool has_spare_bits = false;  ///< A word keeps its leading zeros, and is not whole bytes.
  bool ends_in_hex = false;     ///< It gave no bytes, but would as a line of a log.
  std::vector<std::uint8_t> in_title;  ///< It gave no bytes, but has these among its words.
};

/// How wide words are, when some may lack their leading zeros.
class WordWidth {
 public:
  /// In digits, for the next word.
  std::size_t take(std::string_view digits);
  [[nodiscard]] std::size_t last() const { return digits_; }
  /// Some words have leading zeros, and others lack them.
  [[nodiscard]] bool is_mixed() const { return has_padded_ && unpadded_; }

 private:
  std::size_t digits_ = 0;
  bool unpadded_ = false;
  bool has_padded_ = false;
};

/// A comment, a title or a blank line gives no bytes. A packet may have a label or a remark.
class HexLineParser {
 public:
  HexLine parse(std::string_view pasted);
  /// For text that is said to be bytes in decimal.
  HexLine parse_decimal(std::string_view pasted);
  /// For text that is said to be a log: the hex that follows a colon.
  static HexLine parse_log(std::string_view pasted);
  /// The packets that stand among other words.
  static HexLine parse_labelled(std::string_view line);

 private:
  std::optional<HexLine> parse_dump_line(std::string_view line);
  HexLine parse_words(std::string_view code);
  std::string without_comments(std::string_view line);
  std::string_view without_declaration(std::string_view code);

  bool in_comment_ = false;
  std::size_t offset_digits_ = 0;    ///< Of the line above, if that was a dump's.
  std::size_t declared_digits_ = 0;  ///< Of the elements of the C array that we are in.
  WordWidth width_;
  std::uint64_t address_ = 0;  ///< Of the next word, as $readmemh counts.
};

}  // namespace fpgacm::trace
