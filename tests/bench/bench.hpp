// What the benchmarks share. Each is named ROW/SIDE, and main.cpp holds the rows to their targets.
#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>

#include "support/must.hpp"
#include "support/process.hpp"

namespace fpgacm::bench {

using Clock = std::chrono::steady_clock;

/// Each figure is the median of this many runs.
inline constexpr int kRuns = 5;

/// A benchmark whose work went wrong has no figure, so every check throws.
inline void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string{"not so: "} + what);
}

/// Registers a benchmark. If it throws, its rows fail with that cause, and the others go on.
benchmark::internal::Benchmark* add_benchmark(const std::string& name,
                                              std::function<void(benchmark::State&)> body);

using test::must;

inline test::Outcome must(test::Outcome outcome) {
  if (outcome.status != 0) throw std::runtime_error(outcome.out + outcome.err);
  return outcome;
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// For work that is done once a run, and gives its own time to `SetIterationTime`.
inline void timed_by_itself(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
}

}  // namespace fpgacm::bench
