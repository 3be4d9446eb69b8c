// The rate of a flow that has no end. Its figure is the time that a GiB takes.
#pragma once

#include "bench/bench.hpp"

namespace fpgacm::bench {

inline constexpr std::chrono::duration<double> kWarmUp{0.3};
inline constexpr std::chrono::duration<double> kMeasured{0.7};

/// Bytes a second. `take` waits for some more, and returns how many.
double rate_of(auto take) {
  const auto run_for = [&](std::chrono::duration<double> time) {
    const auto start = Clock::now();
    std::size_t bytes = 0;
    while (Clock::now() - start < time) bytes += take();
    return static_cast<double>(bytes) / seconds_since(start);
  };
  run_for(kWarmUp);
  return run_for(kMeasured);
}

inline void report_rate(benchmark::State& state, double bytes_a_second) {
  require(bytes_a_second > 0, "data flows");
  state.SetIterationTime((1U << 30U) / bytes_a_second);
  state.counters["MB_a_second"] = bytes_a_second / 1e6;
}

}  // namespace fpgacm::bench
