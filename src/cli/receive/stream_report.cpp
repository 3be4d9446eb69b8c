#include "cli/receive/stream_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "cli/reports/report.hpp"
#include "judge/finding.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

constexpr Duration kTerminalPeriod = std::chrono::milliseconds{100};
constexpr Duration kLogPeriod = std::chrono::seconds{1};

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / (1U << 20U); }

text::Json stream_event(std::string_view name, const Saved& saved) {
  return event(name).add("connection", saved.connection).add("peer", saved.peer);
}

text::Json& add_losses(text::Json& json, const StreamStatus& status) {
  if (status.has_frames) {
    json.add("frames", status.frames)
        .add("dropped_frames", status.dropped_frames)
        .add("lost_frames", status.lost_frames);
  }
  return json.add("gaps", status.gaps)
      .add("lost_bytes", status.lost_bytes)
      .add("breaks", status.breaks);
}

std::string bytes_and_frames(std::uint64_t bytes, std::uint64_t frames) {
  if (frames == 0) return judge::counted(bytes, "byte");
  if (bytes == 0) return judge::counted(frames, "frame");
  return fmt::format("{} (at least {})", judge::counted(bytes, "byte"),
                     judge::counted(frames, "frame"));
}

/// Empty if there were none.
std::string losses_in_words(const StreamStatus& status) {
  std::string words;
  if (status.gaps > 0) {
    words =
        fmt::format("{} lost in {}",
                    bytes_and_frames(status.lost_bytes, status.dropped_frames + status.lost_frames),
                    judge::counted(status.gaps, "gap"));
  }
  if (status.breaks > 0)
    words += (words.empty() ? "" : ", ") + judge::counted(status.breaks, "break");
  return words;
}

text::Json& add_totals(text::Json& json, const Saved& saved, const Stream& stream) {
  text::Json counters;
  for (const Counter& counter : stream.counters()) counters.add(counter.name, counter.value);
  json.add("connection", saved.connection).add("peer", saved.peer);
  return add_losses(json, stream.status()).add("counters", counters);
}

const char* fate_of(const Gap& gap, bool runs_free) {
  if (gap.cause == Gap::Cause::kOverrun) return "overwritten in the ring";
  if (gap.cause == Gap::Cause::kDropped) return "dropped by the board";
  if (gap.length == 0) return "lost, or cut short";
  return runs_free ? "lost on the way, or dropped by the board" : "dropped by the board";
}

std::string progress_line(std::span<const Progress::Row> rows, std::uint64_t bytes, double rate) {
  StreamStatus all{.size = 0};
  std::uint64_t fullest = 0;
  for (const auto& [saved, status] : rows) {
    all.size = all.size && status.size ? std::optional{*all.size + *status.size} : std::nullopt;
    all.gaps += status.gaps;
    all.lost_bytes += status.lost_bytes;
    all.dropped_frames += status.dropped_frames;
    all.lost_frames += status.lost_frames;
    all.breaks += status.breaks;
    fullest = std::max(fullest, 100 * status.ring_fill / status.ring_size);
  }
  const std::string losses = losses_in_words(all);
  return fmt::format("receiving: {:.1f}{} MiB, {:.1f} MiB/s, ring {}% full, {}", mebibytes(bytes),
                     all.size ? fmt::format(" of {:.1f}", mebibytes(*all.size)) : "", rate, fullest,
                     losses.empty() ? "no gap so far" : losses);
}

}  // namespace

void report_stream_gap(Output& output, const Saved& saved, const Gap& gap, bool runs_free) {
  text::Json json = stream_event("gap", saved);
  json.add("cause", gap.cause).add("offset", gap.offset).add("length", gap.length);
  json.add("file_offset", saved.bytes).add("why", gap.why);
  if (gap.frames > 0) json.add("frames", gap.frames);
  const bool is_one = (gap.length > 0 ? gap.length : gap.frames) == 1;
  const std::string what =
      gap.cause == Gap::Cause::kBreak
          ? fmt::format("a break at byte {}, since {}", gap.offset, gap.why)
          : fmt::format("{} from byte {} {} {}", bytes_and_frames(gap.length, gap.frames),
                        gap.offset, is_one ? "was" : "were", fate_of(gap, runs_free));
  output.result(json, fmt::format("{}: {} (at byte {} of the file)", to_string(saved.peer), what,
                                  saved.bytes));
}

void report_received(Output& output, const Saved& saved, const Stream& stream) {
  const StreamStatus status = stream.status();
  text::Json json = event("received").add("bytes", saved.bytes);
  std::string words =
      fmt::format("received {} bytes{} by RDMA WRITE in {}", saved.bytes,
                  status.has_frames ? " (" + judge::counted(status.frames, "frame") + ")" : "",
                  text::duration(saved.elapsed));
  const std::string losses = losses_in_words(status);
  // The CRC is of the last connection's whole stream, and so of the file only if that is all of it.
  if (status.crc32 && losses.empty()) {
    const std::string crc = fmt::format("{:#010x}", *status.crc32);
    json.add("crc32", crc);
    words += fmt::format("; CRC-32 {} is the sender's", crc);
  } else {
    words += fmt::format(" from {}; {}", to_string(saved.peer),
                         losses.empty() ? "nothing lost" : losses);
  }
  output.result(add_totals(json, saved, stream), words, Priority::kFinal);
}

void report_incomplete(Output& output, const Saved& saved, const Stream& stream,
                       const std::optional<std::string>& kept) {
  if (!output.is_json()) return;
  text::Json json = event("incomplete").add("bytes", saved.bytes);
  if (kept) json.add("file", *kept);
  output.result(add_totals(json, saved, stream), {}, Priority::kFinal);
}

Error incomplete_transfer(Error failure, const Saved& saved, const StreamStatus& status,
                          bool names_peer) {
  const std::string losses = losses_in_words(status);
  const bool was_cut = failure.code != ErrorCode::kIncomplete;
  failure.cause = fmt::format("the transfer{} {} {}{} bytes{}: {}",
                              names_peer ? " from " + to_string(saved.peer) : "",
                              was_cut ? "was cut after" : "is not complete, with", saved.bytes,
                              status.size ? fmt::format(" of {}", *status.size) : "",
                              was_cut && !losses.empty() ? " (" + losses + ")" : "", failure.cause);
  return failure;
}

Progress::Progress(Output& output)
    : output_(output),
      on_terminal_(!output.is_json() && isatty(STDERR_FILENO) != 0),
      period_(on_terminal_ ? kTerminalPeriod : kLogPeriod),
      last_(os::steady_now()) {}

void Progress::show(Time now, std::span<const Row> rows) {
  std::uint64_t bytes = 0;
  for (const Row& row : rows) bytes += row.saved.bytes;
  const double rate =
      mebibytes(bytes - last_bytes_) / std::chrono::duration<double>(now - last_).count();
  last_ = now;
  last_bytes_ = bytes;
  if (rows.empty()) return;
  if (!output_.is_json()) {
    const std::string line = progress_line(rows, bytes, rate);
    return on_terminal_ ? Output::status_line(line) : Output::note(line, Priority::kProgress);
  }
  for (const auto& [saved, status] : rows) {
    text::Json json = stream_event("progress", saved);
    json.add("bytes", saved.bytes).add("connected", status.connected);
    if (status.size) json.add("size", *status.size);
    json.add("ring_size", status.ring_size).add("ring_fill", status.ring_fill);
    output_.result(add_losses(json, status), {}, Priority::kProgress);
  }
}

}  // namespace fpgacm::cli
