// What the program prints: results on standard output, all else on standard error.
#pragma once

#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

#include "text/json.hpp"

namespace fpgacm::cli {

/// Nothing is buffered outside `in_one_write`, so a reader of a pipe sees each line at once.
class Output {
 public:
  explicit Output(bool json) : json_(json) {}

  [[nodiscard]] bool is_json() const { return json_; }

  /// Prints the one or the other.
  void result(const text::Json& json, std::string_view words);
  /// Left out of JSON output.
  void words(std::string_view lines);
  void line(std::string_view line);
  /// Many lines, each with its newline, written at once and without a copy.
  void batch(std::string_view lines);
  /// The lines that `work` prints share a system call. It must not sleep.
  template <class Work>
  auto in_one_write(Work work) {
    gathering_ = true;
    auto result = work();
    gathering_ = false;
    flush();
    return result;
  }
  void error(const Error& error);
  /// From now on results go to standard error too, since a file named "-" has standard output.
  static void leave_standard_output();
  /// As in an error, the API's names become flags.
  static void note(std::string_view line);
  /// On a terminal's standard error, in place of the last. Any other output wipes it first.
  static void status_line(std::string_view line);

  /// An error once standard output has failed. A command that runs for long should then end.
  [[nodiscard]] Result<> health() const;
  /// The reader has left, as head(1) does, which needs no message.
  [[nodiscard]] bool reader_left() const;

 private:
  void flush();
  /// Does nothing after the first failure, which `health` reports.
  void write(std::string_view text);

  bool json_;
  bool gathering_ = false;
  std::string unwritten_;
  int failure_ = 0;
};

/// `code`, `cause` and `next_step`, and for a REJ its `reason` and data.
text::Json json_of(const Error& error);

/// Keeps a file that we open from taking the number of a standard stream that was closed.
void reserve_standard_streams();

}  // namespace fpgacm::cli
