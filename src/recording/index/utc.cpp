#include "recording/index/utc.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <ctime>
#include <string_view>

namespace fpgacm {
namespace {

constexpr const char* kIsoSeconds = "%Y-%m-%dT%H:%M:%S.";

std::string whole_seconds(UtcTime time, const char* pattern) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> words{};
  return {words.data(), std::strftime(words.data(), words.size(), pattern, &parts)};
}

std::int64_t microseconds_of(UtcTime time) {
  return (time - std::chrono::floor<std::chrono::seconds>(time)).count();
}

}  // namespace

std::string utc_string(UtcTime time) {
  return fmt::format("{}{:06}Z", whole_seconds(time, kIsoSeconds), microseconds_of(time));
}

UtcTime recording::utc_now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

std::string recording::utc_for_name(UtcTime time) {
  return fmt::format("{}{:03}Z", whole_seconds(time, "%Y%m%dT%H%M%S."),
                     microseconds_of(time) / 1000);
}

std::optional<UtcTime> recording::parse_utc(const std::string& words) {
  constexpr std::size_t kDecimals = 6;
  std::tm parts{};
  const char* rest = strptime(words.c_str(), kIsoSeconds, &parts);
  if (rest == nullptr || std::string_view{rest}.size() != kDecimals + 1) return std::nullopt;
  unsigned fraction = 0;
  if (std::string_view{std::from_chars(rest, rest + kDecimals, fraction).ptr} != "Z")
    return std::nullopt;
  return UtcTime{std::chrono::seconds{timegm(&parts)} + std::chrono::microseconds{fraction}};
}

}  // namespace fpgacm
