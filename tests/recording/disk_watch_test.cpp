#include "recording/write/disk_watch.hpp"

#include <gmock/gmock.h>

namespace fpgacm::recording {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// 1 MiB a second, until it is full.
std::vector<std::string> warnings_from(std::uint64_t mebibytes, Remainder remainder = {}) {
  DiskWatch watch;
  std::vector<std::string> warnings;
  for (std::uint64_t used = 0; used < mebibytes; used += 5) {
    const Time now = Time{} + std::chrono::seconds{used};
    if (auto words = watch.look(now, (mebibytes - used) << 20U, remainder))
      warnings.push_back(*words);
  }
  return warnings;
}

TEST(DiskWatch, WarnsAFewTimesAsTheEndNears) {
  EXPECT_THAT(warnings_from(400'000),
              ElementsAre(HasSubstr("72 hours"), HasSubstr("16 hours"), HasSubstr("60 minutes"),
                          HasSubstr("10 minutes"), "has 255 MiB free", HasSubstr("55 s")));
}

TEST(DiskWatch, ARunThatEndsFirstIsNotWarned) {
  EXPECT_THAT(warnings_from(1000, {.bytes = 1000}), ElementsAre());
  EXPECT_THAT(warnings_from(1000, {.time = 1s}), ElementsAre("has 255 MiB free"));
}

}  // namespace
}  // namespace fpgacm::recording
