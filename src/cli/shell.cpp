#include "cli/shell.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>
#include <utility>
#include <vector>

#include "cli/signals.hpp"
#include "os/descriptor.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

/// Neither the command's end nor a request to stop makes a descriptor readable.
constexpr Duration kLookAtShell = std::chrono::milliseconds{10};
/// From SIGTERM to SIGKILL: `fpgacm write` uses it to say goodbye to its board.
constexpr Duration kTimeToTidyUp = std::chrono::milliseconds{300};

/// One of the command's two outputs.
class LinePipe {
 public:
  explicit LinePipe(ShellCommand::OnLine on_line) : on_line_(std::move(on_line)) {}

  /// Gives the end to write to, or none.
  os::Descriptor open() {
    std::array<int, 2> ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pipe_ = os::Descriptor{ends[0]};
    return os::Descriptor{ends[1]};
  }

  [[nodiscard]] int descriptor() const { return pipe_.get(); }

  /// Takes as much as a pipe holds, and never waits.
  void read() {
    std::vector<char> bytes(kPipeSize);
    const ssize_t count = ::read(pipe_.get(), bytes.data(), bytes.size());
    if (count == 0) pipe_.reset();
    for (ssize_t i = 0; i < count; ++i) {
      const char byte = bytes[static_cast<std::size_t>(i)];
      if (byte != '\n') line_ += byte;
      if (byte == '\n' || line_.size() == kLongestLine) on_line_(std::exchange(line_, {}));
    }
  }

  void finish() {
    read();
    if (pipe_) read();  // Its end, unless a child of the command has it still.
    if (!line_.empty()) on_line_(line_);
  }

 private:
  static constexpr std::size_t kPipeSize = 64U << 10U;
  static constexpr std::size_t kLongestLine = 4096;

  ShellCommand::OnLine on_line_;
  os::Descriptor pipe_;
  std::string line_;
};

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string ours = *entry;
    if (!added.contains(ours.substr(0, ours.find('=')))) all.push_back(ours);
  }
  for (const auto& [name, value] : added) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// `streams` are its input and its two outputs, of which a negative one is /dev/null. Its process
/// group has the number that this returns.
Result<pid_t> spawn_shell(const ShellCommand& command, const std::array<int, 3>& streams) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int number = 0; const int stream : streams) {
    if (stream < 0) {
      posix_spawn_file_actions_addopen(&files, number++, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_adddup2(&files, stream, number++);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  sigset_t signals;
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&settings, &signals);
  posix_spawnattr_setflags(&settings,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words{"sh", "-c", command.text};
  std::vector<std::string> environment = environment_with(command.environment);
  pid_t shell = -1;
  const int failure = posix_spawn(&shell, "/bin/sh", &files, &settings, pointers_to(words).data(),
                                  pointers_to(environment).data());
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (failure != 0) return text::system_error("cannot run " + command.name, failure);
  return shell;
}

Result<pid_t> spawn_shell(const ShellCommand& command, LinePipe& output, LinePipe& errors) {
  const os::Descriptor to_output = output.open();
  const os::Descriptor to_errors = errors.open();
  if (!to_output || !to_errors) return text::system_error("cannot run " + command.name, errno);
  return spawn_shell(command, {-1, to_output.get(), to_errors.get()});
}

void reap(pid_t shell) {
  while (waitpid(shell, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// A child in the background would die of SIGPIPE at its next line, and it may outlive us. So its
/// pipe gets a reader that lasts as long as it does.
void discard_rest(const LinePipe& pipe) {
  if (pipe.descriptor() < 0) return;
  fcntl(pipe.descriptor(), F_SETFL, 0);
  ShellCommand reader;
  reader.text = "exec 3<&0; cat <&3 &";
  if (const auto shell = spawn_shell(reader, {pipe.descriptor(), -1, -1})) reap(*shell);
}

// The shell is reaped last, so that no other process can have been given its number.
void kill_group(pid_t shell) {
  kill(-shell, SIGTERM);
  std::this_thread::sleep_for(kTimeToTidyUp);
  kill(-shell, SIGKILL);
  reap(shell);
}

Result<> outcome_of_status(const std::string& name, int status) {
  if (status == 0) return {};
  return Error{ErrorCode::kSystem,
               WIFEXITED(status)
                   ? fmt::format("{} ended with status {}", name, WEXITSTATUS(status))
                   : fmt::format("{} was ended by signal {}", name, WTERMSIG(status))};
}

Result<> await_shell(const ShellCommand& command, pid_t shell, LinePipe& output, LinePipe& errors) {
  const Time deadline = os::steady_now() + command.timeout;
  const auto is_stopped = [&] { return stop_requested() && !command.outlasts_stop; };
  while (!is_stopped() && os::steady_now() < deadline) {
    os::wait_readable(std::array{output.descriptor(), errors.descriptor()},
                      os::steady_now() + kLookAtShell);
    output.read();
    errors.read();
    int status = 0;
    const pid_t ended = waitpid(shell, &status, WNOHANG);
    if (ended < 0) return text::system_error("cannot wait for " + command.name, errno);
    if (ended > 0) return outcome_of_status(command.name, status);
  }
  kill_group(shell);
  if (is_stopped()) return Error{ErrorCode::kCancelled, command.name + " was interrupted"};
  return Error{ErrorCode::kTimedOut, fmt::format("{} was killed, since it still ran after {}",
                                                 command.name, text::duration(command.timeout))};
}

}  // namespace

Result<> run_in_shell(const ShellCommand& command) {
  LinePipe output{command.on_output};
  LinePipe errors{command.on_error_output};
  const Result<pid_t> shell = spawn_shell(command, output, errors);
  if (!shell) return shell.error();
  if (command.on_start) command.on_start(*shell);
  Result<> outcome = await_shell(command, *shell, output, errors);
  output.finish();
  errors.finish();
  discard_rest(output);
  discard_rest(errors);
  return outcome;
}

Result<std::unique_ptr<LastWill>> LastWill::leave(ShellCommand command, pid_t running) {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return text::system_error("cannot run " + command.name, errno);
  const os::Descriptor input{ends[0]};
  os::Descriptor lifeline{ends[1]};
  command.environment["FPGACM_COMMAND"] = command.text;
  command.text = fmt::format(R"(read -r _; {}exec timeout -s KILL {} sh -c "$FPGACM_COMMAND")",
                             running > 0 ? fmt::format("kill -s KILL -- -{}; ", running) : "",
                             std::chrono::ceil<std::chrono::seconds>(command.timeout).count());
  const Result<pid_t> shell = spawn_shell(command, {input.get(), -1, -1});
  if (!shell) return shell.error();
  return std::unique_ptr<LastWill>{new LastWill{*shell, std::move(lifeline)}};
}

LastWill::~LastWill() {
  kill(shell_, SIGKILL);
  reap(shell_);
}

}  // namespace fpgacm::cli
