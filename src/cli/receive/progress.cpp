#include "cli/receive/progress.hpp"

#include <fmt/ranges.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "cli/receive/stream_report.hpp"
#include "cli/reports/amounts.hpp"
#include "cli/reports/report.hpp"
#include "judge/finding.hpp"
#include "os/sleep.hpp"
#include "recording/index/utc.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

constexpr Duration kTerminalPeriod = std::chrono::milliseconds{250};
constexpr Duration kFirstLogPeriod = std::chrono::seconds{1};
constexpr Duration kLongestLogPeriod = std::chrono::minutes{10};

bool can_rewrite_rows() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view{kind} != "dumb");
}

/// A serial line does not know its size.
winsize terminal_size() {
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  if (size.ws_row == 0) size.ws_row = 24;
  if (size.ws_col == 0) size.ws_col = 80;
  return size;
}

/// What matters most is first, since a narrow terminal cuts the rest.
std::string brief_losses(const StreamStatus& stream) {
  std::vector<std::string> parts;
  if (stream.gaps > 0) parts.push_back(judge::counted(stream.gaps, "gap"));
  if (stream.breaks > 0) parts.push_back(judge::counted(stream.breaks, "break"));
  if (stream.lost_bytes > 0) parts.push_back(rounded_size(stream.lost_bytes) + " lost");
  if (const std::uint64_t frames = stream.dropped_frames + stream.lost_frames; frames > 0)
    parts.push_back(judge::counted(frames, "frame") + " lost");
  return parts.empty() ? "no gap so far" : fmt::to_string(fmt::join(parts, ", "));
}

std::string status_in_words(const RecorderStatus& status, std::uint64_t rate) {
  const StreamStatus& stream = status.stream;
  if (stream.connections == 0) return to_string(status.state);
  return fmt::format("{:<12} {:>9}{} {:>9}/s  ring {:>3}%  {}", to_string(status.state),
                     rounded_size(status.bytes),
                     stream.size ? " of " + rounded_size(*stream.size) : "", rounded_size(rate),
                     100 * stream.ring_fill / std::max<std::uint64_t>(stream.ring_size, 1),
                     brief_losses(stream));
}

bool goes_well(const RecorderStatus& status) {
  using State = RecorderStatus::State;
  return (status.state == State::kRecording || status.state == State::kDone) &&
         status.stream.gaps + status.stream.breaks == 0;
}

}  // namespace

Progress::Progress(Output& output, std::span<const Recorder* const> recorders)
    : output_(output),
      recorders_(recorders),
      on_terminal_(!output.is_json() && can_rewrite_rows()),
      period_(on_terminal_ ? kTerminalPeriod : kFirstLogPeriod),
      last_(os::steady_now()),
      last_bytes_(recorders.size()) {}

void Progress::show_if_due() {
  const Time now = os::steady_now();
  if (now < next_due()) return;
  const Duration elapsed = now - std::exchange(last_, now);
  if (output_.is_json()) return print_events();
  return on_terminal_ ? draw_rows(rows_after(elapsed)) : log_rows(rows_after(elapsed));
}

void Progress::print_events() const {
  std::uint64_t number = 0;
  for (const Recorder* recorder : recorders_) {
    ++number;
    const RecorderStatus status = recorder->status();
    const StreamStatus& stream = status.stream;
    text::Json json = event("progress").add("connection", number).add("peer", recorder->peer());
    json.add("state", status.state).add("bytes", status.bytes).add("synced", status.synced);
    json.add("connected", stream.connected);
    if (stream.size) json.add("size", *stream.size);
    json.add("ring_size", stream.ring_size).add("ring_fill", stream.ring_fill);
    output_.print(add_losses(json, stream), Priority::kProgress);
  }
}

void Progress::log_rows(const std::vector<Row>& rows) {
  const std::string time = rounded_time(recording::utc_now());
  for (const Row& row : rows) Output::progress_line(fmt::format("{} {}", time, row.words));
  period_ = std::min(2 * period_, kLongestLogPeriod);
}

// A row that wrapped, or scrolled off the top, could not be wiped.
void Progress::draw_rows(std::vector<Row> rows) {
  const winsize size = terminal_size();
  const std::size_t room = std::max<std::size_t>(size.ws_row, 2) - 1;
  if (rows.size() > room) {
    std::stable_partition(rows.begin(), rows.end(), [](const Row& row) { return !row.is_well; });
    const std::size_t hidden = rows.size() - room + 1;
    rows.resize(room);
    rows.back().words = fmt::format("and {} more boards", hidden);
  }
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const Row& row : rows) lines.push_back(row.words.substr(0, size.ws_col - 1U));
  Output::status_lines(lines);
}

std::vector<Progress::Row> Progress::rows_after(Duration elapsed) {
  std::size_t width = 0;
  for (const Recorder* each : recorders_) width = std::max(width, to_string(each->peer()).size());
  std::vector<Row> rows;
  for (std::size_t i = 0; i < recorders_.size(); ++i) {
    const RecorderStatus status = recorders_[i]->status();
    const std::uint64_t before = std::exchange(last_bytes_[i], status.bytes);
    const double rate = static_cast<double>(status.bytes - std::min(before, status.bytes)) /
                        std::chrono::duration<double>(elapsed).count();
    rows.push_back({fmt::format("{:<{}}  {}", to_string(recorders_[i]->peer()), width,
                                status_in_words(status, static_cast<std::uint64_t>(rate))),
                    goes_well(status)});
  }
  return rows;
}

}  // namespace fpgacm::cli
