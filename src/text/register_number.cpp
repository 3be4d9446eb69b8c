#include "text/register_number.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::text {
namespace {

enum class Flaw : std::uint8_t { kNoNumber, kBareHex, kLeadingZero, kTooWide };

Expected<std::uint64_t, Flaw> read_number(std::string_view text, unsigned bits) {
  std::string digits = lower_case(trim(text));
  const bool is_hex = digits.starts_with("0x");
  if (is_hex) digits.erase(0, 2);
  if (digits.empty() || digits.front() == '_' || digits.back() == '_' ||
      digits.find_first_not_of("0123456789abcdef_") != std::string::npos) {
    return Flaw::kNoNumber;
  }
  std::erase(digits, '_');
  if (!is_hex && digits.find_first_of("abcdef") != std::string::npos) return Flaw::kBareHex;
  if (!is_hex && digits.size() > 1 && digits.front() == '0') return Flaw::kLeadingZero;
  std::uint64_t value = 0;
  const auto read =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, is_hex ? 16 : 10);
  if (read.ec != std::errc{} || (bits < 64 && value >> bits != 0)) return Flaw::kTooWide;
  return value;
}

Error error_for(Flaw flaw, std::string_view subject, unsigned bits) {
  if (flaw == Flaw::kTooWide)
    return invalid_argument(fmt::format("{} does not fit in {} bits", subject, bits));
  if (flaw == Flaw::kLeadingZero) {
    return invalid_argument(fmt::format("{} has a leading zero", subject),
                            "Write hex after 0x, and decimal without leading zeros");
  }
  return invalid_argument(
      fmt::format("{} is {}", subject, flaw == Flaw::kBareHex ? "not decimal" : "not a number"),
      "Write hex after 0x, as 0x40 or 0x0000_0040, or else decimal");
}

}  // namespace

Result<std::uint64_t> parse_register_number(std::string_view text, std::string_view what,
                                            unsigned bits) {
  const auto number = read_number(text, bits);
  if (number) return *number;
  return error_for(number.error(), fmt::format("the {} {}", what, quote(text)), bits);
}

std::string address(std::uint64_t value) { return hex_number(value, 8); }

Result<std::optional<std::uint64_t>> key_from_environment() {
  const char* text = std::getenv("FPGACM_KEY");  // NOLINT(concurrency-mt-unsafe): we set none.
  if (text == nullptr || *text == '\0') return std::optional<std::uint64_t>{};
  const auto number = read_number(text, 64);
  if (number) return std::optional{*number};
  return error_for(number.error(), "FPGACM_KEY", 64);
}

}  // namespace fpgacm::text
