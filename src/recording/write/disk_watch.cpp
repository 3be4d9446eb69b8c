#include "recording/write/disk_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <utility>

namespace fpgacm::recording {
namespace {

constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr std::array kHorizons{72 * kHour, 16 * kHour, kHour, 10 * kMinute, kMinute};
constexpr Duration kRateWindow = std::chrono::minutes{1};
constexpr Duration kLeastForRate = std::chrono::seconds{3};
/// A fast board fills this much before there is a rate to go by.
constexpr std::uint64_t kLittleRoom = 256 << 20;
/// So many warnings may come at once, and then one in each period.
constexpr int kWarningBurst = 10;
constexpr Duration kWarningPeriod = std::chrono::hours{1};

double in_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }

std::string roughly(double seconds) {
  if (seconds >= 2 * kHour) return fmt::format("{:.0f} hours", seconds / kHour);
  if (seconds >= 2 * kMinute) return fmt::format("{:.0f} minutes", seconds / kMinute);
  return fmt::format("{:.0f} s", seconds);
}

}  // namespace

std::optional<double> DiskWatch::seconds_left(Sample latest) {
  if (older_.time == kNever || latest.free > older_.free) older_ = newer_ = latest;
  if (latest.time - newer_.time >= kRateWindow) older_ = std::exchange(newer_, latest);
  const Duration span = latest.time - older_.time;
  if (span < kLeastForRate) return std::nullopt;
  if (latest.free == older_.free) return std::numeric_limits<double>::infinity();
  return in_seconds(span) * static_cast<double>(latest.free) /
         static_cast<double>(older_.free - latest.free);
}

bool DiskWatch::may_warn(Time now) {
  const Time full_at = std::max(bucket_full_at_, now) + kWarningPeriod;
  if (full_at - now > kWarningBurst * kWarningPeriod) return false;
  bucket_full_at_ = full_at;
  return true;
}

std::optional<std::string> DiskWatch::look(Time now, std::uint64_t free, Remainder remainder) {
  const std::optional<double> left = seconds_left({now, free});
  if (left && told_ > 0 && *left > 2 * kHorizons.at(told_ - 1)) told_ = 0;
  if (free > 2 * kLittleRoom) has_told_of_room_ = false;
  if (remainder.bytes && *remainder.bytes < free) return std::nullopt;
  std::string room = fmt::format("has {} MiB free", free >> 20U);
  if (free < kLittleRoom && !std::exchange(has_told_of_room_, true)) return room;
  if (!left || (remainder.time && in_seconds(*remainder.time) < *left)) return std::nullopt;
  const std::size_t passed =
      std::ranges::count_if(kHorizons, [&](double horizon) { return *left < horizon; });
  if (passed <= told_ || !may_warn(now)) return std::nullopt;
  told_ = passed;
  return fmt::format("{}, and at this rate is full in about {}", room, roughly(*left));
}

}  // namespace fpgacm::recording
