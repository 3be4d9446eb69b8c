// Programs that a test starts, reads and stops.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "os/descriptor.hpp"

namespace fpgacm::test {

using Arguments = std::vector<std::string>;

/// Only bounds a test that has gone wrong, so it is generous.
inline constexpr std::chrono::seconds kPatience{60};

/// The program's path, from PATH or the sbin folders; empty if it is not installed.
std::string find_program(const std::string& name);

std::vector<std::string> lines_of(const std::string& text);

struct Launch {
  Arguments arguments;
  std::vector<std::string> environment;  ///< NAME=VALUE, on top of our own.
  std::string folder;                    ///< The working directory; empty for our own.
};

struct Outcome {
  int status = -1;  ///< The exit status, or 128 plus the signal that ended it.
  std::string out;
  std::string err;
};

/// Killed when it is destroyed, or when the test program dies.
class Process {
 public:
  /// Throws if the program is not installed.
  explicit Process(const Launch& launch);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// The next line of standard output that holds `text`. Empty at the deadline or the output's end.
  std::optional<std::string> wait_for_line(std::string_view text,
                                           std::chrono::milliseconds patience = kPatience);
  void signal(int number) const;
  /// As when a reader such as head(1) has had enough.
  void close_output() { out_.reset(); }

  /// Waits for the end, and kills the process at the deadline. The outcome has all that it wrote.
  Outcome finish(std::chrono::milliseconds patience = kPatience);
  Outcome stop(int signal_number = SIGTERM);

 private:
  using Clock = std::chrono::steady_clock;

  bool read_some(Clock::time_point deadline);

  pid_t pid_ = -1;
  os::Descriptor out_;
  os::Descriptor err_;
  Outcome outcome_;
  std::size_t next_line_ = 0;
};

inline Outcome run(const Launch& launch) { return Process{launch}.finish(); }

}  // namespace fpgacm::test
