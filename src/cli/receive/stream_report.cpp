#include "cli/receive/stream_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "cli/reports/report.hpp"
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
  return json.add("gaps", status.gaps)
      .add("lost_bytes", status.lost_bytes)
      .add("breaks", status.breaks);
}

std::string losses_in_words(const StreamStatus& status) {
  std::string words = status.gaps == 0
                          ? "nothing lost"
                          : fmt::format("{} bytes lost in {} gaps", status.lost_bytes, status.gaps);
  if (status.breaks == 0) return words;
  const std::string breaks =
      fmt::format("{} break{}", status.breaks, status.breaks == 1 ? "" : "s");
  return status.gaps == 0 ? breaks : words + ", " + breaks;
}

std::string progress_line(std::span<const Progress::Row> rows, std::uint64_t bytes, double rate) {
  StreamStatus all{.size = 0};
  std::uint64_t fullest = 0;
  for (const auto& [saved, status] : rows) {
    all.size = all.size && status.size ? std::optional{*all.size + *status.size} : std::nullopt;
    all.gaps += status.gaps;
    all.lost_bytes += status.lost_bytes;
    all.breaks += status.breaks;
    fullest = std::max(fullest, 100 * status.ring_fill / status.ring_size);
  }
  return fmt::format("receiving: {:.1f}{} MiB, {:.1f} MiB/s, ring {}% full, {}", mebibytes(bytes),
                     all.size ? fmt::format(" of {:.1f}", mebibytes(*all.size)) : "", rate, fullest,
                     losses_in_words(all));
}

}  // namespace

void report_stream_gap(Output& output, const Saved& saved, const Gap& gap) {
  text::Json json = stream_event("gap", saved);
  json.add("cause", gap.cause).add("offset", gap.offset).add("length", gap.length);
  json.add("file_offset", saved.bytes).add("why", gap.why);
  const std::string what =
      gap.cause == Gap::Cause::kBreak
          ? fmt::format("a break at byte {}, since {}; reconnecting", gap.offset, gap.why)
          : fmt::format(
                "{} bytes from byte {} were {}", gap.length, gap.offset,
                gap.cause == Gap::Cause::kLost ? "lost on the way" : "overwritten in the ring");
  output.result(json, fmt::format("{}: {} (at byte {} of the file)", to_string(saved.peer), what,
                                  saved.bytes));
}

void report_received(Output& output, const Saved& saved, const Stream& stream) {
  const StreamStatus status = stream.status();
  text::Json json = event("received").add("bytes", saved.bytes);
  std::string words = fmt::format("received {} bytes by RDMA WRITE in {}", saved.bytes,
                                  text::duration(saved.elapsed));
  // The CRC is of the last connection's whole stream, and so of the file only if that is all of it.
  if (status.crc32 && status.breaks == 0 && stream.ended() && status.bytes == saved.bytes) {
    const std::string crc = fmt::format("{:#010x}", *status.crc32);
    json.add("crc32", crc);
    words += fmt::format("; CRC-32 {} is the sender's", crc);
  } else {
    words += fmt::format(" from {}; {}", to_string(saved.peer), losses_in_words(status));
  }
  text::Json counters;
  for (const Counter& counter : stream.counters()) counters.add(counter.name, counter.value);
  json.add("connection", saved.connection).add("peer", saved.peer);
  output.result(add_losses(json, status).add("counters", counters), words);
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
    return on_terminal_ ? Output::status_line(line) : Output::note(line);
  }
  for (const auto& [saved, status] : rows) {
    text::Json json = stream_event("progress", saved);
    json.add("bytes", saved.bytes).add("connected", status.connected);
    if (status.size) json.add("size", *status.size);
    json.add("ring_size", status.ring_size).add("ring_fill", status.ring_fill);
    output_.result(add_losses(json, status), {});
  }
}

}  // namespace fpgacm::cli
