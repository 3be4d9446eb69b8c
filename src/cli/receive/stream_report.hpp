// What the program says of a stream: its connections, files and gaps, and its end.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fpgacm/recorder.hpp>

#include "cli/options/inlet.hpp"
#include "cli/options/receive.hpp"
#include "cli/output.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

/// What the streams of one run share.
struct Acquisition {
  Host& host;
  const ReceiveFlags& flags;
  const InletFlags& inlet;
  RecordOptions options;
  Output& output;
  bool several = false;
  bool verbose = false;
  std::optional<feroce::ControlOptions> feroce{};
};

/// What one stream came to.
struct StreamTotals {
  std::uint64_t connection = 0;
  Peer peer;
  RecorderStatus status;
  std::vector<Counter> counters;
};

void report_received(Output& output, const StreamTotals& totals, bool names_peer = false);

/// What is known of a stream that had no gap.
const char* proof_in_words(Proof proof);

text::Json& add_gap(text::Json& json, const Gap& gap, std::uint64_t file_offset);
text::Json& add_losses(text::Json& json, const StreamStatus& status);

/// For the recorder's own thread.
class StreamReport {
 public:
  /// `number` is that of its connection in what is printed.
  StreamReport(const Acquisition& run, std::uint64_t number) : run_(run), number_(number) {}

  void tell(const Recorder& recorder, const RecorderEvent& news);
  void tell_success(const Recorder& recorder);
  void tell_incomplete(const Recorder& recorder);
  void tell_failure(const Recorder& recorder, const Error& error);
  /// The verdict stands, so a board that is gone by now is no failure.
  void tell_goodbye(const Result<>& closed);

 private:
  void tell_connected(const Recorder& recorder);
  void tell_gap(const Recorder& recorder, const RecorderEvent& news);
  void tell_disk_low(const Recorder& recorder, const RecorderEvent& news);
  /// False if a log in words has had enough of them for now.
  bool has_room_for_gap(const Recorder& recorder);
  void log(const Recorder& recorder, const text::Json& json, const std::string& words);
  [[nodiscard]] StreamTotals totals_of(const Recorder& recorder) const;
  [[nodiscard]] text::Json event_of(const Recorder& recorder, std::string_view name) const;

  const Acquisition& run_;
  const std::uint64_t number_;
  bool has_connected_ = false;
  std::uint64_t recent_gaps_ = 0;
  Time recent_gaps_end_{};
};

}  // namespace fpgacm::cli
