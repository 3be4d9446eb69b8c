#include "tools/trace/read/text/samples.hpp"

#include <algorithm>
#include <charconv>

#include "text/format.hpp"

namespace fpgacm::trace {
namespace {

using Bits = std::vector<std::uint8_t>;

bool is_unknown(char digit) {
  return std::string_view{"xXzZuU"}.find(digit) != std::string_view::npos;
}

std::optional<Bits> from_digits(std::string_view digits, unsigned bits_a_digit) {
  Bits bits;
  for (const char* digit = digits.data() + digits.size(); digit-- != digits.data();) {
    unsigned value = 0;
    const bool known = std::from_chars(digit, digit + 1, value, 1 << bits_a_digit).ptr != digit;
    if (!known && !is_unknown(*digit)) return std::nullopt;
    for (unsigned bit = 0; bit < bits_a_digit; ++bit) {
      bits.push_back(known ? value >> bit & 1U : Sample::kUnknown);
    }
  }
  return bits;
}

// Of any length, by long multiplication. A negative number is in two's complement.
std::optional<Bits> from_decimal(std::string_view digits, std::size_t width) {
  const bool negative = digits.starts_with('-');
  Bits bits(width);
  for (const char digit : digits.substr(negative ? 1 : 0)) {
    if (is_unknown(digit)) return Bits(width, Sample::kUnknown);
    if (digit < '0' || digit > '9') return std::nullopt;
    unsigned carry = digit - '0';
    for (std::uint8_t& bit : bits) {
      carry += 10U * bit;
      bit = carry & 1U;
      carry >>= 1U;
    }
    if (carry != 0) return std::nullopt;
  }
  const auto lowest_one = std::ranges::find(bits, 1);
  if (negative && lowest_one != bits.end()) {
    std::for_each(lowest_one + 1, bits.end(), [](std::uint8_t& bit) { bit ^= 1U; });
  }
  return bits;
}

// With no radix row, only the number of digits can say what a cell is.
std::optional<Bits> from_cell(std::string_view cell, Radix radix, std::size_t width) {
  if (cell.starts_with("0x") && cell.size() > 2 && radix <= Radix::kHex) {
    return from_digits(cell.substr(2), 4);
  }
  if (radix == Radix::kUnstated && width > 0 && cell.size() == width) radix = Radix::kBinary;
  if (radix == Radix::kUnstated && (width == 0 || cell.size() == (width + 3) / 4))
    radix = Radix::kHex;
  switch (radix) {
    case Radix::kHex: return from_digits(cell, 4);
    case Radix::kBinary: return from_digits(cell, 1);
    case Radix::kOctal: return from_digits(cell, 3);
    case Radix::kUnsigned:
    case Radix::kSigned: return from_decimal(cell, std::max<std::size_t>(width, 1));
    default:
      return cell == "X" || cell == "x" ? std::optional{Bits(width, Sample::kUnknown)}
                                        : std::nullopt;
  }
}

}  // namespace

Radix radix_named(std::string_view cell) {
  const std::string name = plain_name(cell);
  if (name.ends_with("hex") || name.ends_with("hexadecimal")) return Radix::kHex;
  if (name.ends_with("binary")) return Radix::kBinary;
  if (name.ends_with("octal")) return Radix::kOctal;
  if (name.ends_with("unsigned")) return Radix::kUnsigned;
  return name.ends_with("signed") ? Radix::kSigned : Radix::kOther;
}

std::optional<std::uint8_t> Sample::number(std::size_t low, std::size_t width) const {
  unsigned value = 0;
  for (std::size_t bit = std::min(low + width, bits.size()); bit-- > low;) {
    if (bits[bit] == kUnknown) return std::nullopt;
    value = value << 1U | bits[bit];
  }
  return static_cast<std::uint8_t>(value);
}

Result<Sample> Row::read(const Signal& signal) const {
  Sample sample;
  for (const Signal::Column& column : signal.columns) {
    const std::string_view cell = cells[column.index];
    std::optional<Bits> bits;
    if (!cell.empty() && cell.size() <= kWidestBus) {
      bits = from_cell(cell, radixes[column.index], column.width);
    }
    const std::size_t width = column.width > 0 || !bits ? column.width : bits->size();
    if (!bits || std::count(bits->begin() + std::min(width, bits->size()), bits->end(), 1) > 0) {
      return text::invalid_argument(
          fmt::format("{} is no value of {}, or its radix is not clear", text::quote(cell),
                      text::quote(signal.name)),
          "Export the signal in hex or binary, and do not save the file from a spreadsheet");
    }
    bits->resize(width, bits->back() == Sample::kUnknown ? Sample::kUnknown : 0);
    sample.bits.insert(sample.bits.end(), bits->begin(), bits->end());
  }
  return sample;
}

}  // namespace fpgacm::trace
