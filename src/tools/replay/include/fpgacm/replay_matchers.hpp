// Matchers for GoogleTest, which your test must link.
//
//   EXPECT_THAT("capture.pcap", fpgacm::ReplaysAs(fpgacm::Side::kDevice));
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <ostream>

#include <fpgacm/replay.hpp>
#include <fpgacm/text.hpp>

namespace fpgacm {
namespace detail {

// NOLINTBEGIN(readability-identifier-naming): GoogleTest's names.
struct ReplayMatcher {
  using is_gtest_matcher = void;

  bool MatchAndExplain(const std::filesystem::path& file, std::ostream* why) const {
    // After a mismatch GoogleTest asks again, and by then the implementation has moved on.
    if (!last || last_file != file) {
      last = implementation != nullptr ? replay_file(file.string(), side, *implementation)
                                       : replay_file(file.string(), side);
      last_file = file;
      // Saying "no match" is not enough: under Not(), a mistyped path would pass.
      if (!*last) ADD_FAILURE() << "cannot replay " << file << ": " << to_string(last->error());
    }
    const Result<Replay>& replay = *last;
    if (replay && !replay->difference) return true;
    if (why != nullptr)
      *why << (replay ? to_string(*replay->difference) : to_string(replay.error()));
    return false;
  }
  void DescribeTo(std::ostream* out) const { *out << "replays as " << to_string(side); }
  void DescribeNegationTo(std::ostream* out) const {
    *out << "does not replay as " << to_string(side);
  }

  Side side = Side::kDevice;
  Implementation* implementation = nullptr;
  mutable std::filesystem::path last_file{};
  mutable std::optional<Result<Replay>> last{};
};

}  // namespace detail

/// Matches the path of a trace that replays with no difference. One that cannot be replayed at all
/// fails the test, even under `Not`.
inline detail::ReplayMatcher ReplaysAs(Side side) { return {side}; }
inline detail::ReplayMatcher ReplaysAs(Side side, Implementation& implementation) {
  return {side, &implementation};
}
// NOLINTEND(readability-identifier-naming)

}  // namespace fpgacm
