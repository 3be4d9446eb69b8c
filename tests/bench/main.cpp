// Runs the benchmarks, then sets each beside its peer and its target.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/bench.hpp"

namespace fpgacm::bench {
namespace {

/// Ahead of the cause, in the label of a run that threw. The library's own field for that has
/// another name in each version.
constexpr std::string_view kFailed = "failed: ";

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
    {"a register on udp: time / a bare round trip's", "registers/ours", "registers/bare",
     Bound::kAtMost, 2},
    {"  microseconds", "registers/ours:us"},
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
    {"stream on udp, MTU 9000: rate / TCP's", "streams/pattern/9000/0:MB_a_second",
     "streams/tcp/9000/0:MB_a_second", Bound::kAtLeast, 0.9},
    {"  a file, with its CRC", "streams/file/9000/0:MB_a_second", "streams/tcp/9000/0:MB_a_second",
     Bound::kAtLeast, 0.8},
    {"  the pattern, with 1 ms of round trip", "streams/pattern/9000/1:MB_a_second",
     "streams/tcp/9000/1:MB_a_second", Bound::kAtLeast, 0.8},
    {"  a file, with 1 ms of round trip", "streams/file/9000/1:MB_a_second",
     "streams/tcp/9000/1:MB_a_second", Bound::kAtLeast, 0.8},
    {"  the pattern, with 10 ms of round trip", "streams/pattern/9000/10:MB_a_second",
     "streams/tcp/9000/10:MB_a_second", Bound::kAtLeast, 0.7},
    {"stream on udp, MTU 1500: rate / TCP's", "streams/pattern/1500/0:MB_a_second",
     "streams/tcp/1500/0:MB_a_second", Bound::kAtLeast, 0.7},
    {"  a file, with its CRC", "streams/file/1500/0:MB_a_second", "streams/tcp/1500/0:MB_a_second",
     Bound::kAtLeast, 0.6},
    {"  the pattern, with 1 ms of round trip", "streams/pattern/1500/1:MB_a_second",
     "streams/tcp/1500/1:MB_a_second", Bound::kAtLeast, 0.6},
    {"  a file, with 1 ms of round trip", "streams/file/1500/1:MB_a_second",
     "streams/tcp/1500/1:MB_a_second", Bound::kAtLeast, 0.6},
    {"  the pattern, with 10 ms of round trip", "streams/pattern/1500/10:MB_a_second",
     "streams/tcp/1500/10:MB_a_second", Bound::kAtLeast, 0.7},
    {"as a board sends, MTU 9000: CPU / a bare loop's", "board/both/9000/0:paced_cpu_s_a_GB",
     "board/both/9000/0:bare_cpu_s_a_GB", Bound::kAtMost, 1.3},
    {"  the slower one's pace / the faster one's", "board/both/9000/0:pace_match", nullptr,
     Bound::kAtLeast, 0.95},
    {"  that pace, MB/s", "board/both/9000/0:paced_MB_a_second"},
    {"  at full speed, MB/s", "board/both/9000/0:MB_a_second"},
    {"  at full speed, CPU seconds a GB", "board/both/9000/0:cpu_s_a_GB"},
    {"as a board sends, MTU 1500: CPU / a bare loop's", "board/both/1500/0:paced_cpu_s_a_GB",
     "board/both/1500/0:bare_cpu_s_a_GB", Bound::kAtMost, 1.3},
    {"  the slower one's pace / the faster one's", "board/both/1500/0:pace_match", nullptr,
     Bound::kAtLeast, 0.95},
    {"  that pace, MB/s", "board/both/1500/0:paced_MB_a_second"},
    {"  at full speed, MB/s", "board/both/1500/0:MB_a_second"},
    {"  at full speed, CPU seconds a GB", "board/both/1500/0:cpu_s_a_GB"},
    {"a 16 KiB chunk on verbs: CPU / a bare loop's", "verbs/ours:ns", "verbs/bare:ns",
     Bound::kAtMost, 2},
    {"  ns, of the 1,311 that 100 Gb/s leaves", "verbs/ours:ns"},
    {"  the bare loop's ns", "verbs/bare:ns"},
    {"overrun reader: rate / that with credits", "overrun/free/9000/0:MB_a_second",
     "overrun/credits/9000/0:MB_a_second", Bound::kAtLeast, 0.9},
    {"  what it was offered / what it can take", "overrun/free/9000/0:offered"},
    {"16 boards: receiver's CPU a byte / with one", "sixteen/boards/9000/0:cpu_s_a_GB",
     "sixteen/one/9000/0:cpu_s_a_GB", Bound::kAtMost, 1.1},
    {"Python: CPU a byte / C++'s", "python/python/9000/0:cpu_s_a_GB",
     "python/cpp/9000/0:cpu_s_a_GB", Bound::kAtMost, 1.1},
    {"frames of 256 bytes: rate / that as bytes", "frames/cpp/9000/0:MB_a_second",
     "frames/cpp_bytes/9000/0:MB_a_second", Bound::kAtLeast, 0.8},
    {"  through NumPy", "frames/numpy/9000/0:MB_a_second", "frames/python_bytes/9000/0:MB_a_second",
     Bound::kAtLeast, 0.8},
    {"--record, MTU 9000: time / that without", "record/with/9000/0", "record/without/9000/0",
     Bound::kAtMost, 1.5},
    {"  MTU 1500", "record/with/1500/0", "record/without/1500/0", Bound::kAtMost, 1.5},
    {"  only writing as much: time / that without", "record/write/9000/0", "record/without/9000/0"},
    {"recording: rate / the slower of the next two", "recording/disk/9000/0:of_slower", nullptr,
     Bound::kAtLeast, 0.9},
    {"  dd with a final sync, MB/s", "recording/disk/9000/0:dd_MB_a_second"},
    {"  the stream to /dev/null, MB/s", "recording/disk/9000/0:null_MB_a_second"},
    {"open_run: time / that for a tenth", "runs/hours/30", "runs/hours/3", Bound::kAtMost, 12},
    {"  memory / that for a tenth", "runs/hours/30:MiB", "runs/hours/3:MiB", Bound::kAtMost, 1.2},
    {"  seconds, for 30 hours", "runs/hours/30"},
    {"an inlet's ACK on udp: median, microseconds", "acks/sleeping/1500/0:median_us"},
    {"  99.9th percentile", "acks/sleeping/1500/0:p999_us"},
    {"  median, with a worker that spins", "acks/spinning/1500/0:median_us"},
    {"  99.9th percentile", "acks/spinning/1500/0:p999_us"},
    {"  median, of a bare socket's answer", "acks/bare/1500/0:median_us"},
    {"  99.9th percentile", "acks/bare/1500/0:p999_us"},
});

class Figures final : public benchmark::ConsoleReporter {
 public:
  Figures() : ConsoleReporter(OO_None) {}

  void ReportRuns(const std::vector<Run>& runs) override {
    std::vector<Run> shown;
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration && !keep(run)) continue;
      if (run.repetitions <= 1 || run.aggregate_name == "median") shown.push_back(run);
    }
    ConsoleReporter::ReportRuns(shown);
  }

  /// One for each run, in their order. Empty if it was not chosen.
  [[nodiscard]] std::vector<double> samples(const std::string& figure) const {
    const auto found = samples_.find(figure);
    return found == samples_.end() ? std::vector<double>{} : found->second;
  }

  /// Whether any run of the figure's benchmark has.
  [[nodiscard]] bool has_failed(const std::string& figure) const {
    return failures_.contains(figure.substr(0, figure.find(':')));
  }
  /// The cause for each run that failed, by its benchmark's name.
  [[nodiscard]] const std::multimap<std::string, std::string>& failures() const {
    return failures_;
  }

 private:
  bool keep(const Run& run) {
    std::string name = run.run_name.function_name;
    if (!run.run_name.args.empty()) name += '/' + run.run_name.args;
    if (run.report_label.starts_with(kFailed)) {
      failures_.emplace(name, run.report_label.substr(kFailed.size()));
      return false;
    }
    samples_[name].push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
    for (const auto& [counter, value] : run.counters) {
      samples_[fmt::format("{}:{}", name, counter)].push_back(value);
    }
    return true;
  }

  std::map<std::string, std::vector<double>> samples_;
  std::multimap<std::string, std::string> failures_;
};

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

// Each run is divided by the peer's run of the same number.
std::string range_of(std::vector<double> samples, const std::vector<double>& divisors) {
  samples.resize(std::min(samples.size(), divisors.size()));
  if (samples.size() < 2) return "";
  std::ranges::transform(samples, divisors, samples.begin(), std::divides{});
  const auto [least, most] = std::ranges::minmax(samples);
  return fmt::format("{:.2f} to {:.2f}", least, most);
}

// False if the row missed its target, or has no figure because it failed.
bool print(const Row& row, const Figures& figures) {
  const bool is_ratio = row.divided_by != nullptr;
  if (figures.has_failed(row.figure) || (is_ratio && figures.has_failed(row.divided_by))) {
    fmt::print("{:<48}{:>9}\n", row.words, "FAILED");
    return false;
  }
  const auto samples = figures.samples(row.figure);
  const auto divisors =
      is_ratio ? figures.samples(row.divided_by) : std::vector(samples.size(), 1.0);
  if (samples.empty() || divisors.empty()) return true;
  const double value = median(samples) / median(divisors);
  fmt::print("{:<48}{:>9.2f}   {:<19}", row.words, value, range_of(samples, divisors));
  const bool at_least = row.bound == Bound::kAtLeast;
  const bool met =
      row.bound == Bound::kNone || (at_least ? value >= row.target : value <= row.target);
  if (row.bound != Bound::kNone) {
    fmt::print(" at {} {}: {}", at_least ? "least" : "most", row.target, met ? "met" : "MISSED");
  }
  fmt::print("\n");
  return met;
}

int run(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  Figures figures;
  if (benchmark::RunSpecifiedBenchmarks(&figures) == 0) return 2;
  fmt::print("\n{:<48}{:>9}   {}\n", "", "Median", "Range");
  bool met = figures.failures().empty();
  for (const Row& row : kRows) met = print(row, figures) && met;
  for (const auto& [name, cause] : figures.failures()) fmt::print("{} FAILED: {}\n", name, cause);
  return met ? 0 : 1;
}

}  // namespace

benchmark::internal::Benchmark* add_benchmark(const std::string& name,
                                              std::function<void(benchmark::State&)> body) {
  return benchmark::RegisterBenchmark(
      name.c_str(), [body = std::move(body)](benchmark::State& state) {
        try {
          body(state);
        } catch (const std::exception& error) {
          state.SetLabel(fmt::format("{}{}", kFailed, error.what()));
          state.SkipWithError(error.what());
          // The library wants each run to have had as many iterations, even one that never began.
          static_cast<void>(state.KeepRunning());
        }
      });
}

}  // namespace fpgacm::bench

int main(int argc, char** argv) {
  try {
    return fpgacm::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 2;
  }
}
