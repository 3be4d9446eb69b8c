// The real clock, and sleeping by it.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "mad/timing.hpp"

namespace fpgacm::os {

Time steady_now();

/// For poll(2). It rounds up: waking early would only make the caller spin.
int poll_timeout(Time deadline);

enum class Woken : std::uint8_t { kReadable, kDeadline, kSignal };

/// Sleeps until a descriptor is readable or `deadline` has passed; negative ones are skipped.
Woken wait_readable(std::span<const int> descriptors, Time deadline);

/// What stands in for `wait_readable`, for an owner that has a lock to let go of or more to watch.
using Sleeper = std::function<Woken(std::span<const int>, Time)>;

}  // namespace fpgacm::os
