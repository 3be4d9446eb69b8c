// Runs the benchmarks, then sets each beside its peer and its target.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include "bench/bench.hpp"

namespace fpgacm::bench {
namespace {

enum class Bound : std::uint8_t { kNone, kAtLeast, kAtMost };

// A figure is a benchmark's time, or after a colon one of its counters.
struct Row {
  const char* words;
  const char* figure;
  const char* divided_by = nullptr;
  Bound bound = Bound::kNone;
  double target = 0;
};

constexpr auto kRows = std::to_array<Row>({
    {"1,000 connections, native: rate / cmtime's", "connections/native/cmtime/1000",
     "connections/native/ours/1000", Bound::kAtLeast, 1},
    {"  again, with the same queue pairs", "connections/native/cmtime/1000",
     "connections/native/reuse/1000", Bound::kAtLeast, 1.5},
    {"  one alone: time / cmtime's", "connections/native/ours_warm/1:connect_ms",
     "connections/native/cmtime_warm/1:connect_ms", Bound::kAtMost, 1},
    {"  the same, with the emulator's translation", "connections/native/ours/1:connect_ms",
     "connections/native/cmtime/1:connect_ms"},
    {"1,000 connections, RoCE: rate / cmtime's", "connections/roce/cmtime/1000",
     "connections/roce/ours/1000"},
    {"  again, with the same queue pairs", "connections/roce/cmtime/1000",
     "connections/roce/reuse/1000", Bound::kAtLeast, 1.5},
    {"  one alone: time / cmtime's", "connections/roce/ours_warm/1:connect_ms",
     "connections/roce/cmtime_warm/1:connect_ms", Bound::kAtMost, 1},
    {"  the same, with the emulator's translation", "connections/roce/ours/1:connect_ms",
     "connections/roce/cmtime/1:connect_ms"},
    {"device on udp: rate / a bare responder's", "handshakes/bare", "handshakes/ours",
     Bound::kAtLeast, 0.7},
    {"  its CPU time / the bare one's", "handshakes/ours:cpu_us", "handshakes/bare:cpu_us"},
    {"decode: speed / tshark's", "decode/tshark", "decode/ours", Bound::kAtLeast, 25},
    {"  MiB", "decode/ours:MiB", nullptr, Bound::kAtMost, 32},
    {"explain: speed / tshark's", "explain/tshark", "explain/ours", Bound::kAtLeast, 20},
    {"  memory / that for a tenth of the packets", "explain/ours:MiB", "explain/tenth:MiB",
     Bound::kAtMost, 1.2},
    {"replay: time / that for a tenth", "replay/long", "replay/tenth", Bound::kAtMost, 12},
    {"header and PathRecord: speed / libibmad's", "codec/libibmad", "codec/ours", Bound::kAtLeast,
     5},
    {"engine: a handshake, 100,000 open / 1,000", "engine/open/100000", "engine/open/1000",
     Bound::kAtMost, 2},
    {"  closing one at random, the same ratio", "engine/open/100000:teardown_ns",
     "engine/open/1000:teardown_ns"},
    {"  bytes a connection", "engine/open/100000:bytes", nullptr, Bound::kAtMost, 1024},
    {"  allocations", "engine/open/100000:allocations", nullptr, Bound::kAtMost, 0},
    {"1,000 connections to one GUID: queries", "paths/ours:queries", nullptr, Bound::kAtMost, 1},
    {"stream on udp, MTU 9000: rate / TCP's", "streams/tcp/9000/0", "streams/ours/9000/0",
     Bound::kAtLeast, 0.6},
    {"  / bare UDP's", "streams/bare/9000/0", "streams/ours/9000/0", Bound::kAtLeast, 0.7},
    {"  / bare UDP's with no offload", "streams/plain/9000/0", "streams/ours/9000/0"},
    {"  / TCP's, with 1 ms of round trip", "streams/tcp/9000/1", "streams/ours/9000/1",
     Bound::kAtLeast, 0.7},
    {"  / TCP's, with 10 ms of round trip", "streams/tcp/9000/10", "streams/ours/9000/10",
     Bound::kAtLeast, 0.7},
    {"stream on udp, MTU 1500: rate / TCP's", "streams/tcp/1500/0", "streams/ours/1500/0",
     Bound::kAtLeast, 0.3},
    {"  / bare UDP's", "streams/bare/1500/0", "streams/ours/1500/0", Bound::kAtLeast, 0.7},
    {"  / bare UDP's with no offload", "streams/plain/1500/0", "streams/ours/1500/0"},
    {"  / TCP's, with 1 ms of round trip", "streams/tcp/1500/1", "streams/ours/1500/1",
     Bound::kAtLeast, 0.7},
    {"  / TCP's, with 10 ms of round trip", "streams/tcp/1500/10", "streams/ours/1500/10",
     Bound::kAtLeast, 0.7},
    {"stream to Python: rate / C++'s", "streams/ours/9000/0", "streams/python/9000/0",
     Bound::kAtLeast, 0.9},
    {"16 boards together: rate / one's", "streams/ours/9000/0", "streams/sixteen/9000/0",
     Bound::kAtLeast, 0.9},
    {"stream on verbs: rate / ib_write_bw's", "verbs/perftest", "verbs/ours", Bound::kAtLeast, 0.9},
});

class Figures final : public benchmark::ConsoleReporter {
 public:
  Figures() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    std::vector<Run> shown;
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration) keep(run);
      if (run.repetitions <= 1 || run.aggregate_name == "median") shown.push_back(run);
    }
    ConsoleReporter::ReportRuns(shown);
  }

  [[nodiscard]] std::optional<double> median(const std::string& name) const {
    const auto found = samples_.find(name);
    if (found == samples_.end()) return std::nullopt;
    std::vector<double> samples = found->second;
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2];
  }

  [[nodiscard]] bool skipped_any() const { return skipped_; }

 private:
  void keep(const Run& run) {
    if (run.real_accumulated_time == 0) {
      skipped_ = true;
      return;
    }
    std::string name = run.run_name.function_name;
    if (!run.run_name.args.empty()) name += '/' + run.run_name.args;
    samples_[name].push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
    for (const auto& [counter, value] : run.counters) {
      samples_[fmt::format("{}:{}", name, counter)].push_back(value);
    }
  }

  std::map<std::string, std::vector<double>> samples_;
  bool skipped_ = false;
};

// False if the row missed its target.
bool print(const Row& row, const Figures& figures) {
  const auto figure = figures.median(row.figure);
  const auto divisor = row.divided_by != nullptr ? figures.median(row.divided_by) : 1.0;
  if (!figure || !divisor) {
    fmt::print("{:<46}{:>9}\n", row.words, "not run");
    return true;
  }
  const double value = *figure / *divisor;
  fmt::print("{:<46}{:>9.2f}", row.words, value);
  const bool at_least = row.bound == Bound::kAtLeast;
  const bool met =
      row.bound == Bound::kNone || (at_least ? value >= row.target : value <= row.target);
  if (row.bound != Bound::kNone) {
    fmt::print("   at {} {}: {}", at_least ? "least" : "most", row.target, met ? "met" : "MISSED");
  }
  fmt::print("\n");
  return met;
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  Figures figures;
  if (benchmark::RunSpecifiedBenchmarks(&figures) == 0) return 2;
  fmt::print("\n");
  bool met = !figures.skipped_any();
  for (const Row& row : kRows) met = print(row, figures) && met;
  return met ? 0 : 1;
}

}  // namespace
}  // namespace fpgacm::bench

int main(int argc, char** argv) {
  try {
    return fpgacm::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 2;
  }
}
