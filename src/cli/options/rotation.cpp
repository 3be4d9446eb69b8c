#include "cli/options/rotation.hpp"

#include <array>
#include <chrono>
#include <utility>

#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::cli {

Result<Rotation> parse_rotation(std::string_view value) {
  constexpr std::array<std::pair<std::string_view, int>, 3> kSecondsIn{
      {{"s", 1}, {"min", 60}, {"h", 3600}}};
  const std::string_view word = text::trim(value);
  for (const auto& [unit, seconds] : kSecondsIn) {
    if (!word.ends_with(unit)) continue;
    const auto count = text::parse_seconds(word.substr(0, word.size() - unit.size()));
    if (!count) break;
    if (*count > std::chrono::nanoseconds{std::chrono::years{10}} / seconds) break;
    return Rotation{std::chrono::ceil<Milliseconds>(*count * seconds)};
  }
  const auto size = text::parse_size(word);
  if (!size) {
    return text::invalid_argument(
        text::quote(value) + " is neither a size nor a time of up to ten years",
        "Write a size as in 500M or 1G, or a time as in 600s, 10min or 1h");
  }
  if (!word.ends_with('m')) return Rotation{*size};
  return text::invalid_argument(text::quote(value) + " could be minutes or MiB",
                                fmt::format("Write {0}min for the time, or {0}M for the size",
                                            word.substr(0, word.size() - 1)));
}

}  // namespace fpgacm::cli
