// Says when a disk will be full, from how fast its free room falls: so it counts every writer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "mad/timing.hpp"

namespace fpgacm::recording {

/// What is known to be left of a run.
struct Remainder {
  std::optional<std::uint64_t> bytes{};
  std::optional<Duration> time{};
};

class DiskWatch {
 public:
  /// A warning, each time that the end has come much nearer, unless the run ends before it. They
  /// start over once it has moved well away.
  std::optional<std::string> look(Time now, std::uint64_t free, Remainder remainder);

 private:
  struct Sample {
    Time time = kNever;
    std::uint64_t free = 0;
  };

  /// Empty if it is too early to say, and infinite if the room is not falling.
  std::optional<double> seconds_left(Sample latest);
  /// Takes one from a token bucket, since a disk that others use in bursts would warn without end.
  bool may_warn(Time now);

  Sample older_;  ///< From one to two windows ago, once the run is that old.
  Sample newer_;
  std::size_t told_ = 0;  ///< How many of the horizons.
  Time bucket_full_at_{};
  bool has_told_of_room_ = false;
};

}  // namespace fpgacm::recording
