#include "cli/receive/metrics.hpp"

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "cli/output.hpp"
#include "os/sleep.hpp"
#include "os/threads.hpp"
#include "recording/files.hpp"
#include "recording/index/utc.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

constexpr Duration kMetricsPeriod = std::chrono::seconds{1};
constexpr std::string_view kMetricsMark = "# TYPE fpgacm_state gauge";

/// No label needs escaping: each is an address, or a name of our own.
class Exposition {
 public:
  explicit Exposition(std::span<const Recorder* const> recorders) {
    for (const Recorder* each : recorders)
      boards_.push_back({to_string(each->peer()), each->status(), each->counters()});
  }

  void add_states() {
    using State = RecorderStatus::State;
    begin("state", "1 for the state that the board's recorder is in.");
    for (const Board& board : boards_) {
      for (const State state : {State::kWaiting, State::kStarting, State::kRecording,
                                State::kReconnecting, State::kDone, State::kFailed}) {
        sample(board, board.status.state == state ? 1 : 0,
               fmt::format(R"(,state="{}")", to_string(state)));
      }
    }
  }

  void add(std::string_view name, std::string_view help, const auto& value_of) {
    begin(name, help);
    for (const Board& board : boards_) {
      if (const std::optional<std::uint64_t> value = value_of(board.status)) sample(board, *value);
    }
  }

  void add_counters() {
    begin("stream_statistic", "The stream's and its queue pairs' counters, by name.");
    for (const Board& board : boards_) {
      for (const Counter& counter : board.counters)
        sample(board, counter.value, fmt::format(R"(,name="{}")", counter.name));
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct Board {
    std::string peer;
    RecorderStatus status;
    std::vector<Counter> counters;
  };

  void begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP fpgacm_{0} {1}\n# TYPE fpgacm_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  void sample(const Board& board, std::uint64_t value, std::string_view labels = {}) {
    text_ += fmt::format("fpgacm_{}{{peer=\"{}\"{}}} {}\n", name_, board.peer, labels, value);
  }

  std::vector<Board> boards_;
  std::string_view name_;
  std::string text_;
};

std::string metrics_of(std::span<const Recorder* const> recorders) {
  using Status = const RecorderStatus&;
  const auto now =
      static_cast<std::uint64_t>(recording::utc_now().time_since_epoch() / std::chrono::seconds{1});
  Exposition all{recorders};
  all.add_states();
  all.add("updated_timestamp_seconds", "When this was written.", [&](Status) { return now; });
  all.add("saved_bytes_total", "Bytes written.", [](Status s) { return s.bytes; });
  all.add("synced_bytes_total", "Bytes on the disk and in an index.",
          [](Status s) { return s.synced; });
  all.add("files_total", "Files begun.", [](Status s) { return s.files; });
  all.add("disk_free_bytes", "Room on the file's disk.", [](Status s) { return s.disk_free; });
  all.add("connections_total", "Connections established.",
          [](Status s) { return s.stream.connections; });
  all.add("breaks_total", "Connections that failed.", [](Status s) { return s.stream.breaks; });
  all.add("gaps_total", "Gaps, not counting breaks.", [](Status s) { return s.stream.gaps; });
  all.add("lost_bytes_total", "Bytes in gaps.", [](Status s) { return s.stream.lost_bytes; });
  all.add("frames_total", "Whole frames received.", [](Status s) { return s.stream.frames; });
  all.add("dropped_frames_total", "Frames that the board dropped.",
          [](Status s) { return s.stream.dropped_frames; });
  all.add("lost_frames_total", "Frames lost or cut after that.",
          [](Status s) { return s.stream.lost_frames; });
  all.add("ring_size_bytes", "The ring's size.", [](Status s) { return s.stream.ring_size; });
  all.add("ring_fill_bytes", "Bytes that wait in the ring.",
          [](Status s) { return s.stream.ring_fill; });
  all.add_counters();
  return all.text();
}

}  // namespace

Result<> check_metrics_file(const std::string& path) {
  struct stat file {};
  if (path == "-" || (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode))) {
    return text::invalid_argument(
        fmt::format("--metrics needs a regular file, and {} is not one", text::quote(path)),
        "Name a file that ends in .prom, in the textfile collector's folder");
  }
  return recording::check_report(path, kMetricsMark);
}

MetricsFile::~MetricsFile() {
  ending_.wake();
  if (thread_.joinable()) thread_.join();
}

Result<> MetricsFile::start() {
  if (path_.empty()) return {};
  if (ending_.descriptor() < 0) return text::system_error("cannot keep --metrics", EMFILE);
  if (auto written = write(); !written) return written;
  thread_ = os::start_thread([this] { keep_current(); });
  return {};
}

Result<> MetricsFile::write() const {
  if (auto replaceable = check_metrics_file(path_); !replaceable) return replaceable;
  const auto file = recording::OutputFile::create(path_);
  return file ? (*file)->finish_with(metrics_of(recorders_)) : file.error();
}

void MetricsFile::keep_current() const {
  bool was_written = true;
  for (bool is_last = false; !is_last;) {
    is_last = os::wait_readable(std::array{ending_.descriptor()},
                                os::steady_now() + kMetricsPeriod) == os::Woken::kReadable;
    const Result<> written = write();
    if (!written && was_written) Output::note("--metrics is out of date: " + written.error().cause);
    was_written = static_cast<bool>(written);
  }
}

}  // namespace fpgacm::cli
