// A stream that is recorded to a disk, and a long run that is opened.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "bench/stream_ends.hpp"
#include "recording/index/lines.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::bench {
namespace {

constexpr std::uint64_t kRecordedMiB = 2048;

double megabytes_a_second(const test::Arguments& command) {
  const auto start = Clock::now();
  must(test::run({command}));
  return static_cast<double>(kRecordedMiB << 20U) / 1e6 / seconds_since(start);
}

// All three in each run, since a disk's speed drifts.
void record_to_disk(benchmark::State& state, const Wire& wire) {
  const auto start = Clock::now();
  const auto boards = start_boards(wire, {"--send-pattern"});
  const test::TempFolder folder;
  const auto receive = [](const std::string& path) {
    return megabytes_a_second({FPGACM_PROGRAM, "connect", to_string(Wire::board(0)), "--transport",
                               "udp", "--bind", to_string(Wire::kHost), "--receive", path,
                               "--bytes", fmt::format("{}M", kRecordedMiB)});
  };
  const double discarded = receive("/dev/null");
  const double dd = megabytes_a_second({"dd", "if=/dev/zero", "of=" + folder.file("dd"), "bs=1M",
                                        fmt::format("count={}", kRecordedMiB), "conv=fsync"});
  const double recorded = receive(folder.file("run.bin"));
  require(must(open_run(folder.file("run.bin"))).complete(), "the recording is complete");
  state.counters["null_MB_a_second"] = discarded;
  state.counters["dd_MB_a_second"] = dd;
  state.counters["MB_a_second"] = recorded;
  state.counters["of_slower"] = recorded / std::min(discarded, dd);
  state.SetIterationTime(seconds_since(start));
}

/// Two lines a second, beside a file that takes no room.
void make_run(const std::string& path, std::int64_t hours) {
  constexpr std::uint64_t kBytesALine = 1 << 20;
  std::ofstream index{recording::index_name_for(path)};
  recording::LineSeal seal;
  recording::IndexLine line{.what = recording::FileLine{"run", 0, "192.0.2.7"}};
  const auto add = [&] { index << seal.seal(recording::open_object_of(line)); };
  add();
  line.what = recording::ConnectedLine{1};
  add();
  line.what = recording::SyncedLine{};
  while (line.time.time_since_epoch() < std::chrono::hours{hours}) {
    line.time += Milliseconds{500};
    line.file_offset += kBytesALine;
    add();
  }
  line.what = recording::EndLine{};
  add();
  std::ofstream{path}.close();
  std::filesystem::resize_file(path, line.file_offset);
}

constexpr const char* kOpenRun = R"python(
import fpgacm, re, sys, time
start = time.monotonic()
assert fpgacm.open_run(sys.argv[1]).complete
print(time.monotonic() - start, re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
)python";

void open_long_run(benchmark::State& state) {
  require(!std::string_view{FPGACM_PYTHON_PATH}.empty(), "the Python module is built");
  const test::TempFolder folder;
  make_run(folder.file("run.bin"), state.range(0));
  while (state.KeepRunning()) {
    const auto outcome = must(test::run({{FPGACM_PYTHON, "-c", kOpenRun, folder.file("run.bin")},
                                         {"PYTHONPATH=" FPGACM_PYTHON_PATH}}));
    double seconds = 0;
    double kibibytes = 0;
    std::istringstream{outcome.out} >> seconds >> kibibytes;
    state.SetIterationTime(seconds);
    state.counters["MiB"] = kibibytes / 1024;
  }
}

[[maybe_unused]] const bool kRecordingRows = [] {
  add_on_wire("recording/disk", record_to_disk)->Args({9000, 0});
  add_benchmark("runs/hours", open_long_run)
      ->Apply(timed_by_itself)
      ->Repetitions(kRuns)
      ->Arg(3)
      ->Arg(30);
  return true;
}();

}  // namespace
}  // namespace fpgacm::bench
