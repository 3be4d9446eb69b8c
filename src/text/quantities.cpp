// Sizes and times as people type them.
#include <cctype>
#include <charconv>
#include <limits>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::text {

Result<std::uint64_t> parse_size(std::string_view text) {
  constexpr std::string_view kSuffixes = "KMG";
  std::string_view count = trim(text);
  const std::size_t suffix = count.empty() ? std::string_view::npos
                                           : kSuffixes.find(static_cast<char>(std::toupper(
                                                 static_cast<unsigned char>(count.back()))));
  const std::size_t shift = suffix == std::string_view::npos ? 0 : 10 * (suffix + 1);
  if (shift > 0) count.remove_suffix(1);
  const auto value =
      parse_number(count, "size", 1, std::numeric_limits<std::int64_t>::max() >> shift);
  if (value) return *value << shift;
  return invalid_argument(quote(text) + " is not a size from 1 byte to 2^63",
                          "Write a whole number, which may end in K, M or G, as in 64K or 10G");
}

Result<std::chrono::nanoseconds> parse_seconds(std::string_view text) {
  constexpr double kTenYears = 10 * 365.25 * 24 * 3600;
  const std::string digits{trim(text)};
  const char* const last = digits.data() + digits.size();
  double seconds = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, seconds, std::chars_format::fixed);
  if (error == std::errc{} && end == last && seconds > 0 && seconds <= kTenYears) {
    return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>{seconds});
  }
  return invalid_argument(quote(text) + " is not a number of seconds, above 0 and up to ten years",
                          "Write it with a point and no unit, as in 0.5 or 3600");
}

}  // namespace fpgacm::text
