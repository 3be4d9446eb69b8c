// What the program says of streams: their gaps, their progress and their ends.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <fpgacm/stream.hpp>

#include "cli/output.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

/// How far one stream has been saved.
struct Saved {
  std::uint64_t connection = 0;
  Peer peer;
  std::uint64_t bytes = 0;
  Duration elapsed{};
};

void report_stream_gap(Output& output, const Saved& saved, const Gap& gap, bool runs_free);
void report_received(Output& output, const Saved& saved, const Stream& stream);
/// For scripts: the counts of a stream that has failed, and the file that its data is `kept` in.
void report_incomplete(Output& output, const Saved& saved, const Stream& stream,
                       const std::optional<std::string>& kept);
/// The same for people, around the cause.
Error incomplete_transfer(Error failure, const Saved& saved, const StreamStatus& status,
                          bool names_peer);

/// With --json, an event a second for each stream. Otherwise a line for them all on standard error:
/// rewritten on a terminal, and elsewhere one a second.
class Progress {
 public:
  struct Row {
    Saved saved;
    StreamStatus status;
  };

  explicit Progress(Output& output);

  [[nodiscard]] Time next_due() const { return last_ + period_; }
  void show(Time now, std::span<const Row> rows);

 private:
  Output& output_;
  bool on_terminal_;
  Duration period_;
  Time last_;
  std::uint64_t last_bytes_ = 0;
};

}  // namespace fpgacm::cli
