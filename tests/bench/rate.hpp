// The rate of a flow, and what it costs this process.
#pragma once

#include <cstddef>
#include <ctime>
#include <string>

#include "bench/bench.hpp"

namespace fpgacm::bench {

inline constexpr std::chrono::duration<double> kWarmUp{0.3};
inline constexpr std::chrono::duration<double> kMeasured{0.7};
/// After this, a flow has stalled.
inline constexpr std::chrono::seconds kLongestSilence{5};

/// Of all this process's threads, user and system.
inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Flow {
  double bytes = 0;
  double seconds = 0;
  double cpu_seconds = 0;

  [[nodiscard]] double rate() const { return bytes / seconds; }
};

/// `take` waits for some more bytes, and returns how many. It throws if none come.
Flow take_until(auto take, auto is_done) {
  const auto start = Clock::now();
  const double cpu_start = cpu_seconds();
  std::size_t bytes = take();
  while (!is_done(bytes)) bytes += take();
  return {static_cast<double>(bytes), seconds_since(start), cpu_seconds() - cpu_start};
}

/// Of a flow that has no end.
Flow measure(auto take) {
  const auto run_for = [&](std::chrono::duration<double> time) {
    const auto end = Clock::now() + time;
    return take_until(take, [&](std::size_t /*bytes*/) { return Clock::now() >= end; });
  };
  run_for(kWarmUp);
  return run_for(kMeasured);
}

inline void report_rate(benchmark::State& state, const Flow& flow, const std::string& prefix = "") {
  state.SetIterationTime(flow.seconds);
  state.counters[prefix + "MB_a_second"] = flow.rate() / 1e6;
}

inline void report_rate_and_cpu(benchmark::State& state, const Flow& flow,
                                const std::string& prefix = "") {
  require(flow.bytes > 0, "some bytes came while it was timed");
  report_rate(state, flow, prefix);
  state.counters[prefix + "cpu_s_a_GB"] = flow.cpu_seconds / flow.bytes * 1e9;
}

}  // namespace fpgacm::bench
