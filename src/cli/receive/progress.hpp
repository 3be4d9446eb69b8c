// How each board's stream is going.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <fpgacm/recorder.hpp>

#include "cli/output.hpp"
#include "mad/timing.hpp"

namespace fpgacm::cli {

/// With --json, an event a second for each stream. Otherwise a row for each on standard error:
/// rewritten on a terminal, and elsewhere ever more seldom.
class Progress {
 public:
  Progress(Output& output, std::span<const Recorder* const> recorders);

  [[nodiscard]] Time next_due() const { return last_ + period_; }
  void show_if_due();

 private:
  struct Row {
    std::string words;
    bool is_well = true;
  };

  void print_events() const;
  void log_rows(const std::vector<Row>& rows);
  static void draw_rows(std::vector<Row> rows);
  std::vector<Row> rows_after(Duration elapsed);

  Output& output_;
  std::span<const Recorder* const> recorders_;
  bool on_terminal_;
  Duration period_;
  Time last_;
  std::vector<std::uint64_t> last_bytes_;
};

}  // namespace fpgacm::cli
