// Runs a command line that the user gave, such as that of --on-connect.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <fpgacm/error.hpp>

#include "mad/timing.hpp"
#include "os/descriptor.hpp"

namespace fpgacm::cli {

struct ShellCommand {
  /// Gets each line without its newline, and a very long one in parts. Escape it to print it.
  using OnLine = std::function<void(std::string_view)>;

  std::string name;  ///< For errors: "--on-connect".
  std::string text;  ///< For /bin/sh. What comes from a board belongs in `environment`.
  std::map<std::string, std::string> environment;  ///< On top of our own.
  Duration timeout{};
  OnLine on_output;
  OnLine on_error_output;
  bool outlasts_stop = false;             ///< For one that tidies up.
  std::function<void(pid_t)> on_start{};  ///< Gets its process group.
};

/// Any thread may call it. The command has no input, and none of our descriptors or signal
/// settings. At its timeout or a request to stop it is killed, with all that it started. A status
/// other than 0 is an error. What it leaves in the background runs on, and its output is discarded.
Result<> run_in_shell(const ShellCommand& command);

/// A shell that waits, and runs the command with no output if this process dies while this exists:
/// of SIGKILL, or of a crash.
class LastWill {
 public:
  /// It first kills the process group `running`, unless that is 0.
  static Result<std::unique_ptr<LastWill>> leave(ShellCommand command, pid_t running);
  LastWill(const LastWill&) = delete;
  LastWill& operator=(const LastWill&) = delete;
  ~LastWill();

 private:
  LastWill(pid_t shell, os::Descriptor lifeline) : shell_(shell), lifeline_(std::move(lifeline)) {}

  pid_t shell_;
  os::Descriptor lifeline_;  ///< The shell's input, which ends when we do.
};

}  // namespace fpgacm::cli
