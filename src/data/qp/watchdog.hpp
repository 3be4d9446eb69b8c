// Decides that a peer has died. It does no I/O: its owner sends the probes.
#pragma once

#include <cstdint>
#include <utility>

#include "mad/timing.hpp"

namespace fpgacm::data {

/// It looks four times in its limit. Each look that finds no sign of life asks for a probe, and the
/// third in a row gives up. So a peer always has half the limit to answer, however late the looks
/// come, and one that dies is found within the limit.
class Watchdog {
 public:
  enum class Finding : std::uint8_t { kAlive, kSilent, kDead };

  Watchdog(Duration limit, Time now) : limit_(limit), due_(after(now, limit / kLooksInALimit)) {}

  [[nodiscard]] Duration limit() const { return limit_; }
  [[nodiscard]] Time next_look() const { return due_; }

  /// At `next_look`. `signs` is a count that goes on changing for as long as the peer answers.
  Finding look(Time now, std::uint64_t signs) {
    due_ = after(now, limit_ / kLooksInALimit);
    silent_looks_ = std::exchange(signs_, signs) == signs ? silent_looks_ + 1 : 0;
    if (silent_looks_ == 0) return Finding::kAlive;
    return silent_looks_ < kSilentLooksOfTheDead ? Finding::kSilent : Finding::kDead;
  }

 private:
  static constexpr int kLooksInALimit = 4;
  static constexpr unsigned kSilentLooksOfTheDead = 3;

  Duration limit_;
  Time due_;
  std::uint64_t signs_ = 0;
  unsigned silent_looks_ = 0;
};

}  // namespace fpgacm::data
