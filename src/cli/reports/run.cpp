#include "cli/reports/run.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <string_view>

#include "cli/receive/stream_report.hpp"
#include "cli/reports/amounts.hpp"
#include "cli/reports/report.hpp"
#include "judge/finding.hpp"
#include "recording/index/utc.hpp"
#include "recording/words.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

std::uint64_t trusted_size(const Run& run) {
  std::uint64_t size = 0;
  for (const RunFile& file : run.files) size += file.size;
  return size;
}

Proof weakest_proof(const Run& run) {
  Proof proof = Proof::kWhole;
  for (const RunConnection& each : run.connections) proof = std::max(proof, each.proof);
  return proof;
}

/// Of a file that has a `wait`.
std::string length_of_wait(const RunFile& file) {
  const auto length = std::chrono::round<std::chrono::seconds>(file.began - file.wait->since);
  return fmt::format("{} s", std::max(length, std::chrono::seconds{}).count());
}

class RunInWords {
 public:
  RunInWords(Output& output, const Run& run) : output_(output), run_(run) {}

  void print(const std::vector<std::string>& damage) {
    output_.line(fmt::format("{}: {} bytes in {}",
                             run_.peer.empty() ? "with no index" : text::escape(run_.peer),
                             trusted_size(run_), judge::counted(run_.files.size(), "file")));
    rows("board", boards());
    if (!run_.peer.empty()) {
      row("time", fmt::format("{} to {}", rounded_time(run_.files.front().began),
                              rounded_time(run_.files.back().ended)));
    }
    rows("wait", waits());
    rows("file", run_.files, [](const RunFile& file) { return file_words(file); });
    rows("gap", run_.gaps, [&](const RunGap& gap) { return gap_words(gap); });
    if (run_.gaps.size() > 1) rows("in all", gap_totals());
    rows("problem", run_.problems);
    rows("damage", damage);
    row("verdict", scope() + (damage.empty() ? verdict() : "damaged"));
  }

 private:
  [[nodiscard]] std::string verdict() const {
    if (!run_.complete()) return "not complete, or not known to be";
    const Proof proof = weakest_proof(run_);
    std::string words =
        proof == Proof::kWhole
            ? fmt::format("{}, and every checksum agrees", run_.part ? "whole" : "complete")
            : fmt::format("every checksum agrees; {}", proof_in_words(proof));
    if (const RunFile& first = run_.files.front(); first.wait)
      words += fmt::format("; it began {} late", length_of_wait(first));
    return words;
  }

  [[nodiscard]] std::string scope() const {
    return run_.part ? fmt::format("file {} of a longer run, checked alone: ", *run_.part) : "";
  }

  [[nodiscard]] std::vector<std::string> waits() const {
    std::vector<std::string> all;
    for (const RunFile& file : run_.files) {
      if (!file.wait) continue;
      all.push_back(fmt::format("{} from {}: {}", length_of_wait(file),
                                rounded_time(file.wait->since), text::escape(file.wait->why)));
    }
    return all;
  }

  void row(std::string_view label, std::string_view words) {
    output_.line(fmt::format("  {:<9}{}", label, words));
  }

  template <class T, class Words = std::identity>
  void rows(std::string_view label, const std::vector<T>& all, const Words& words_of = {}) {
    constexpr std::size_t kAtEachEnd = 10;
    const bool is_long = all.size() > 2 * kAtEachEnd + 1;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (is_long && i == kAtEachEnd) {
        row(label, fmt::format("... {} more, which --json lists", all.size() - 2 * kAtEachEnd));
        i = all.size() - kAtEachEnd;
      }
      row(label, words_of(all[i]));
    }
  }

  /// One for each time that another board, or another version, answered.
  [[nodiscard]] std::vector<std::string> boards() const {
    std::vector<std::string> all;
    std::string last;
    for (const RunConnection& connection : run_.connections) {
      std::string words = connection.proof == Proof::kWhole
                              ? fmt::format("GUID {}", connection.guid)
                              : "with no CM";
      if (!connection.name.empty()) words += ", named " + text::quote(connection.name);
      if (connection.version) words += fmt::format(", version {:#x}", *connection.version);
      if (words == last) continue;
      all.push_back(fmt::format("{}, from {}", words, rounded_time(connection.time)));
      last = words;
    }
    return all;
  }

  static std::string end_words(const RunFile& file) {
    switch (file.end) {
      case RunFile::End::kClean: return "ended cleanly";
      case RunFile::End::kRotated: return "rotated";
      case RunFile::End::kFailed: return "failed: " + text::escape(file.cause);
      case RunFile::End::kOpen: return "is being written";
      case RunFile::End::kUnknown: break;
    }
    return file.has_index ? "has no recorded end" : "has no index";
  }

  static std::string file_words(const RunFile& file) {
    std::string words = fmt::format("{}: {} bytes{}, {}", text::escape(file.path), file.size,
                                    file.has_frames ? " of frames" : "", end_words(file));
    if (file.untrusted > 0)
      words += fmt::format("; trust ends there, ahead of {} more", file.untrusted);
    return words;
  }

  [[nodiscard]] std::string gap_words(RunGap gap) const {
    gap.why = text::escape(gap.why);
    const std::string what =
        gap.cause == Gap::Cause::kBreak || gap.why.empty() || gap.length + gap.frames == 0
            ? recording::gap_in_words(gap, /*runs_free=*/true)
            : fmt::format("{} missing from byte {}: {}", judge::counted(gap.length, "byte"),
                          gap.offset, gap.why);
    return fmt::format("{} {} (at byte {} of {})", rounded_time(gap.time), what,
                       gap.place.file_offset, text::escape(run_.files[gap.place.file].path));
  }

  [[nodiscard]] std::vector<std::string> gap_totals() const {
    struct Total {
      std::uint64_t count = 0;
      std::uint64_t bytes = 0;
      std::uint64_t frames = 0;
    };
    std::map<Gap::Cause, Total> totals;
    for (const RunGap& gap : run_.gaps) {
      Total& total = totals[gap.cause];
      total = {total.count + 1, total.bytes + gap.length, total.frames + gap.frames};
    }
    std::vector<std::string> all;
    for (const auto& [cause, total] : totals) {
      std::string words = fmt::format("{} x {}", total.count, to_string(cause));
      if (total.bytes > 0) words += ", " + judge::counted(total.bytes, "byte");
      if (total.frames > 0) words += ", " + judge::counted(total.frames, "frame");
      all.push_back(words);
    }
    return all;
  }

  Output& output_;
  const Run& run_;
};

/// `told` is by its index. Where that tells none, it is when the file was last written.
std::string time_or_mtime(UtcTime told, const RunFile& file) {
  if (told != UtcTime{}) return utc_string(told);
  constexpr std::time_t kEndOfYear9999 = 253'402'300'799;
  struct stat status {};
  if (stat(file.path.c_str(), &status) != 0) return utc_string(recording::utc_now());
  return utc_string(
      UtcTime{std::chrono::seconds{std::clamp<std::time_t>(status.st_mtime, 0, kEndOfYear9999)}});
}

text::Json wait_event(const Run& run, const RunFile& file) {
  text::Json json = event("wait").add("peer", run.peer).add("why", file.wait->why);
  return json.add("time", utc_string(file.wait->since)).add("ended", utc_string(file.began));
}

text::Json file_event(const Run& run, const RunFile& file) {
  text::Json json = event("file").add("peer", run.peer).add("file", file.path);
  json.add("bytes", file.size).add("untrusted", file.untrusted).add("has_index", file.has_index);
  json.add("end", file.end).add("cause", file.cause);
  json.add("time", time_or_mtime(file.began, file));
  if (file.has_index) json.add("ended", utc_string(file.ended));
  return json;
}

text::Json connection_event(const Run& run, const RunConnection& connection) {
  text::Json json = event("connection").add("peer", run.peer).add("guid", connection.guid);
  json.add("name", connection.name).add("private_data", text::hex(connection.private_data));
  json.add("proof", connection.proof);
  if (connection.version) json.add("version", *connection.version);
  return json.add("file", run.files[connection.place.file].path)
      .add("file_offset", connection.place.file_offset)
      .add("time", utc_string(connection.time));
}

text::Json gap_event(const Run& run, const RunGap& gap) {
  text::Json json = event("gap").add("peer", run.peer);
  return add_gap(json, gap, gap.place.file_offset)
      .add("file", run.files[gap.place.file].path)
      .add("time", utc_string(gap.time));
}

text::Json run_event(const Run& run, const std::vector<std::string>& damage) {
  text::Json json = event("run").add("peer", run.peer).add("ok", run.complete() && damage.empty());
  json.add("proof", weakest_proof(run)).add("bytes", trusted_size(run));
  json.add("files", run.files.size()).add("gaps", run.gaps.size());
  json.add("problems", run.problems).add("damage", damage);
  if (run.part) json.add("part", *run.part);
  return json.add("time", time_or_mtime(run.files.back().ended, run.files.back()));
}

}  // namespace

void report_run(Output& output, const Run& run, const std::vector<std::string>& damage) {
  if (!output.is_json()) return RunInWords{output, run}.print(damage);
  for (const RunFile& file : run.files) {
    if (file.wait) output.print(wait_event(run, file));
    output.print(file_event(run, file));
  }
  for (const RunConnection& each : run.connections) output.print(connection_event(run, each));
  for (const RunGap& gap : run.gaps) output.print(gap_event(run, gap));
  output.print(run_event(run, damage));
}

}  // namespace fpgacm::cli
