#include "cli/receive/stream_report.hpp"

#include <sys/stat.h>

#include <chrono>
#include <map>
#include <mutex>
#include <utility>

#include "cli/reports/amounts.hpp"
#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "judge/finding.hpp"
#include "os/sleep.hpp"
#include "recording/index/utc.hpp"
#include "recording/words.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

/// A log in words tells of so many gaps of a board in this time.
constexpr std::uint64_t kMostGapLines = 20;
constexpr Duration kGapLinesPeriod = std::chrono::minutes{10};
/// Each recorder on a disk finds it low, and all at about the same time.
constexpr Duration kSameDiskWarning = std::chrono::minutes{10};

/// Whether it is this board that speaks for the disk of that file.
bool speaks_for_disk(std::uint64_t number, const std::string& file) {
  struct Speaker {
    std::uint64_t number = 0;
    Time until{};
  };
  static std::mutex mutex;
  static std::map<dev_t, Speaker> speakers;
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return true;
  const std::scoped_lock lock{mutex};
  Speaker& speaker = speakers[status.st_dev];
  if (speaker.number != number && os::steady_now() < speaker.until) return false;
  speaker = {number, os::steady_now() + kSameDiskWarning};
  return true;
}

text::Json& add_totals(text::Json& json, const StreamTotals& totals) {
  text::Json counters;
  for (const Counter& counter : totals.counters) counters.add(counter.name, counter.value);
  json.add("connection", totals.connection).add("peer", totals.peer);
  json.add("proof", totals.status.stream.proof);
  return add_losses(json, totals.status.stream).add("counters", counters);
}

}  // namespace

const char* proof_in_words(Proof proof) {
  if (proof == Proof::kWhole) return "nothing lost";
  return proof == Proof::kUpToLastByte ? "no gap up to the last byte"
                                       : "an adapter cannot show whether all has arrived";
}

void report_received(Output& output, const StreamTotals& totals, bool names_peer) {
  const RecorderStatus& status = totals.status;
  const StreamStatus& stream = status.stream;
  text::Json json = event("received").add("bytes", status.bytes);
  std::string words = fmt::format(
      "received {} bytes{}{} in {}", status.bytes,
      stream.has_frames ? " (" + judge::counted(stream.frames, "frame") + ")" : "",
      stream.proof == Proof::kWhole ? " by RDMA WRITE" : "", text::duration(status.elapsed));
  const std::string losses = recording::losses_in_words(stream);
  // The CRC is of the last connection's whole stream, and so of the file only if that is all of it.
  if (stream.crc32 && losses.empty()) {
    const std::string crc = fmt::format("{:#010x}", *stream.crc32);
    json.add("crc32", crc);
    if (names_peer) words += " from " + to_string(totals.peer);
    words += fmt::format("; CRC-32 {} is the sender's", crc);
  } else {
    words += fmt::format(" from {}; {}", to_string(totals.peer),
                         losses.empty() ? proof_in_words(stream.proof) : losses);
  }
  output.result(add_totals(json, totals), words, Priority::kFinal);
}

text::Json& add_gap(text::Json& json, const Gap& gap, std::uint64_t file_offset) {
  json.add("cause", gap.cause).add("offset", gap.offset).add("length", gap.length);
  json.add("file_offset", file_offset).add("why", gap.why);
  return gap.frames > 0 ? json.add("frames", gap.frames) : json;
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

void StreamReport::tell(const Recorder& recorder, const RecorderEvent& news) {
  using Kind = RecorderEvent::Kind;
  switch (news.kind) {
    case Kind::kConnected: return tell_connected(recorder);
    case Kind::kGap: return tell_gap(recorder, news);
    case Kind::kDiskLow: return tell_disk_low(recorder, news);
    case Kind::kFile:
      return log(recorder, event_of(recorder, "file").add("file", news.file),
                 fmt::format("writing to '{}'", text::escape(news.file)));
    case Kind::kWaiting:
      if (run_.output.is_json())
        run_.output.print(event_of(recorder, "waiting").add("why", news.words));
      break;
    case Kind::kNote: break;
  }
  Output::note(news.words);
}

void StreamReport::tell_connected(const Recorder& recorder) {
  const std::optional<ConnectionInfo> info = recorder.info();
  if (!info) return;
  const bool is_only = !std::exchange(has_connected_, true) && !run_.several;
  if (is_only) report_port(run_.output, run_.host.port());
  if (run_.options.inlet && !run_.verbose && !run_.output.is_json()) {
    const QpAttributes& qp = info->qp;
    const std::string source =
        qp.type == QpType::kRc ? fmt::format(" from the board's QPN {}", qp.dest_qp_num) : "";
    return log(recorder, {},
               fmt::format("connection {} established: {}{} to our QPN {}", number_, qp.type,
                           source, qp.qp_num));
  }
  if (is_only || run_.verbose || run_.output.is_json())
    return report_connected(run_.output, number_, *info, run_.options.receive.connect);
  log(recorder, {},
      fmt::format("connection {} established: {} with GUID {}", number_, info->qp.type,
                  info->remote_ca_guid));
}

void StreamReport::tell_gap(const Recorder& recorder, const RecorderEvent& news) {
  const bool is_in_index = !news.file.empty();
  if (is_in_index && !run_.output.is_json() && !has_room_for_gap(recorder)) return;
  text::Json json = event_of(recorder, "gap");
  add_gap(json, news.gap, news.file_offset);
  if (is_in_index) json.add("file", news.file);
  log(recorder, json,
      fmt::format("{} (at byte {} of the file)",
                  recording::gap_in_words(news.gap, recorder.status().stream.free_running),
                  news.file_offset));
}

bool StreamReport::has_room_for_gap(const Recorder& recorder) {
  if (const Time now = os::steady_now(); now >= recent_gaps_end_) {
    recent_gaps_ = 0;
    recent_gaps_end_ = now + kGapLinesPeriod;
  }
  if (recent_gaps_ == kMostGapLines)
    log(recorder, {}, "more gaps follow, which for now are only counted; the index has each");
  return ++recent_gaps_ <= kMostGapLines;
}

void StreamReport::tell_disk_low(const Recorder& recorder, const RecorderEvent& news) {
  if (!speaks_for_disk(number_, news.file)) return;
  Output::note(news.words);
  if (!run_.output.is_json()) return;
  text::Json json = event("disk_low").add("file", news.file).add("why", news.words);
  if (const auto room = recorder.status().disk_free) json.add("free_bytes", *room);
  run_.output.print(json);
}

void StreamReport::tell_success(const Recorder& recorder) {
  const RecorderStatus status = recorder.status();
  const StreamStatus& stream = status.stream;
  report_received(run_.output, totals_of(recorder), run_.several);
  if (run_.flags.verify_pattern && (stream.has_frames ? stream.frames : status.bytes) > 0) {
    run_.output.words(
        fmt::format("verified: every {}{} is the pattern's", stream.has_frames ? "frame" : "byte",
                    stream.gaps + stream.breaks == 0 ? "" : " that arrived"),
        Priority::kFinal);
  }
  if (run_.flags.bytes > status.bytes && !run_.flags.duration && !stop_requested()) {
    Output::note(fmt::format("the stream of {} ended before --bytes was reached",
                             to_string(recorder.peer())));
  }
}

void StreamReport::tell_incomplete(const Recorder& recorder) {
  if (!has_connected_ || !run_.output.is_json()) return;
  const RecorderStatus status = recorder.status();
  text::Json json = event("incomplete").add("bytes", status.bytes);
  if (!status.file.empty()) json.add("file", status.file);
  run_.output.print(add_totals(json, totals_of(recorder)), Priority::kFinal);
}

void StreamReport::tell_failure(const Recorder& recorder, const Error& error) {
  if (!run_.several) return;
  run_.output.result(
      event_of(recorder, "failed").add("error", json_of(error)),
      fmt::format("{} {}: connection {} failed: {}", rounded_time(recording::utc_now()),
                  to_string(recorder.peer()), number_, words_of(error)),
      Priority::kFinal);
}

void StreamReport::tell_goodbye(const Result<>& closed) {
  if (closed) return report_disconnected(run_.output, number_);
  Output::note(words_of(closed.error()));
}

void StreamReport::log(const Recorder& recorder, const text::Json& json, const std::string& words) {
  run_.output.result(json, fmt::format("{} {}: {}", rounded_time(recording::utc_now()),
                                       to_string(recorder.peer()), words));
}

text::Json StreamReport::event_of(const Recorder& recorder, std::string_view name) const {
  return event(name).add("connection", number_).add("peer", recorder.peer());
}

StreamTotals StreamReport::totals_of(const Recorder& recorder) const {
  return {number_, recorder.peer(), recorder.status(), recorder.counters()};
}

}  // namespace fpgacm::cli
