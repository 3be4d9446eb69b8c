// Between time and the ticks that the reference device's parts count.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fpga_ref/config.hpp"
#include "mad/timing.hpp"

namespace fpgacm::data {

class TickClock {
 public:
  TickClock(Duration tick, Time start) : tick_(tick), last_(start) {}

  [[nodiscard]] std::uint32_t tick_ns() const { return static_cast<std::uint32_t>(tick_.count()); }

  /// The whole ticks since the last call. What is left of one counts towards the next.
  ref::Ticks advance(Time now) {
    const std::int64_t elapsed = (now - last_) / tick_;
    last_ += elapsed * tick_;
    return static_cast<ref::Ticks>(std::clamp<std::int64_t>(elapsed, 0, ref::kNeverDue));
  }

  /// For the answer of a `ticks_until_due`.
  [[nodiscard]] Time deadline_in(ref::Ticks ticks) const {
    return ticks == ref::kNeverDue ? kNever : after(last_, ticks * tick_);
  }

 private:
  Duration tick_;
  Time last_;
};

}  // namespace fpgacm::data
