#include "recording/write/disk_watch.hpp"

#include <gmock/gmock.h>

namespace fpgacm::recording {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// 1 MiB a second, until it is full. `others` gives the MiB that other programs hold.
std::vector<std::string> warnings_from(std::uint64_t mebibytes, Remainder remainder = {},
                                       std::uint64_t (*others)(std::uint64_t second) = nullptr) {
  DiskWatch watch;
  std::vector<std::string> warnings;
  for (std::uint64_t used = 0; used < mebibytes; used += 5) {
    const Time now = Time{} + std::chrono::seconds{used};
    const std::uint64_t taken = used + (others != nullptr ? others(used) : 0);
    const std::uint64_t free = mebibytes - std::min(mebibytes, taken);
    if (auto words = watch.look(now, free << 20U, remainder)) warnings.push_back(*words);
  }
  return warnings;
}

TEST(DiskWatch, WarnsAFewTimesAsTheEndNears) {
  EXPECT_THAT(warnings_from(400'000),
              ElementsAre(HasSubstr("72 hours"), HasSubstr("16 hours"), HasSubstr("60 minutes"),
                          HasSubstr("10 minutes"), "has 255 MiB free", HasSubstr("55 s")));
}

TEST(DiskWatch, ABurstSilencesNoLaterWarning) {
  const auto removed = [](std::uint64_t second) -> std::uint64_t {
    return second == 5 ? 99'000 : 0;
  };
  const auto kept = [](std::uint64_t second) -> std::uint64_t { return second >= 5 ? 99'000 : 0; };
  EXPECT_THAT(warnings_from(400'000, {}, removed),
              ElementsAre(HasSubstr("15 s"), HasSubstr("72 hours"), HasSubstr("16 hours"),
                          HasSubstr("60 minutes"), HasSubstr("10 minutes"), "has 255 MiB free",
                          HasSubstr("55 s")));
  EXPECT_THAT(warnings_from(400'000, {}, kept), testing::Contains(HasSubstr("16 hours")));
}

TEST(DiskWatch, BurstsMakeNoFlood) {
  const auto each_minute_for_a_day = [](std::uint64_t second) -> std::uint64_t {
    return second < 86'400 && second % 60 == 5 ? 99'000 : 0;
  };
  const std::vector<std::string> warnings = warnings_from(400'000, {}, each_minute_for_a_day);
  EXPECT_LE(warnings.size(), 10U + 24 + 6);
  EXPECT_THAT(warnings, testing::Contains(HasSubstr("16 hours")));
}

TEST(DiskWatch, ARunThatEndsFirstIsNotWarned) {
  EXPECT_THAT(warnings_from(1000, {.bytes = 1000}), ElementsAre());
  EXPECT_THAT(warnings_from(1000, {.time = 1s}), ElementsAre("has 255 MiB free"));
}

}  // namespace
}  // namespace fpgacm::recording
