#include "cli/reports/amounts.hpp"

#include <string_view>

#include "text/format.hpp"

namespace fpgacm::cli {

std::string rounded_size(std::uint64_t bytes) {
  constexpr std::string_view kPrefixes = "KMGTPE";
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double count = static_cast<double>(bytes) / 1024;
  std::size_t prefix = 0;
  for (; prefix + 1 < kPrefixes.size() && count >= 999.95; ++prefix) count /= 1024;
  return fmt::format("{:.1f} {}iB", count, kPrefixes[prefix]);
}

std::string rounded_time(UtcTime time) {
  const std::string exact = utc_string(time);
  return exact.substr(0, exact.find('.')) + 'Z';
}

}  // namespace fpgacm::cli
