// What the program prints: results on standard output, all else on standard error.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

#include "cli/line_queue.hpp"
#include "text/json.hpp"

namespace fpgacm::cli {

/// Any thread may print, and lines never mix. A reader of a pipe sees each line at once. A call
/// waits for a reader that is behind, until `never_block`.
class Output {
 public:
  explicit Output(bool json) : json_(json) {}

  [[nodiscard]] bool is_json() const { return json_; }
  /// See `Command::is_live`.
  [[nodiscard]] bool is_live() const { return live_; }
  void set_live(bool live) { live_ = live; }

  enum class OnFailure : std::uint8_t { kGoOn, kRequestStop };
  /// For a command that moves data, before it starts a thread. From now on lines are queued, and
  /// those that do not fit are dropped by their Priority, and counted. `on_failure` is for when
  /// standard output fails.
  Result<> never_block(OnFailure on_failure) const;
  /// Writes what is queued, once no other thread prints. A request to stop ends its wait for a
  /// stalled reader.
  static void finish_results();
  static void finish_notes();

  /// If live, it adds the `time`.
  void print(text::Json json, Priority priority = Priority::kNormal);
  /// Prints the one or the other.
  void result(const text::Json& json, std::string_view words,
              Priority priority = Priority::kNormal);
  /// Left out of JSON output.
  void words(std::string_view lines, Priority priority = Priority::kNormal);
  void line(std::string_view line, Priority priority = Priority::kNormal);
  /// Many lines, each with its newline, written at once and without a copy.
  void batch(std::string_view lines);
  /// Never dropped.
  void error(const Error& error);
  /// From now on results go to standard error too, since a file named "-" has standard output.
  static void leave_standard_output();
  static void note(std::string_view line, Priority priority = Priority::kNormal);
  /// On standard error, and not marked as a note or an error is.
  static void progress_line(std::string_view line);
  /// On a terminal's standard error, in place of the last. Any other output wipes them first, so
  /// they must fit on the screen.
  static void status_lines(std::span<const std::string> lines);

  /// An error once standard output has failed. A command that runs for long should then end.
  [[nodiscard]] Result<> health() const;
  /// The reader has left, as head(1) does.
  [[nodiscard]] bool reader_left() const;

 private:
  bool json_;
  bool live_ = true;
};

/// Its cause and its next step, which names options as flags.
std::string words_of(const Error& error);
/// `code`, `cause` and `next_step`, and for a REJ its `reason` and data.
text::Json json_of(const Error& error);

/// Keeps a file that we open from taking the number of a standard stream that was closed.
void reserve_standard_streams();

}  // namespace fpgacm::cli
