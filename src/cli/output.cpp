#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "cli/signals.hpp"
#include "recording/index/utc.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

// Returns 0 or an errno.
int write_all(int fd, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = ::write(fd, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN && !stop_requested()) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR || stop_requested()) {  // A stalled reader must not prevent a stop.
      return errno;
    }
  }
  return 0;
}

constexpr std::string_view kWipeBelow = "\x1b[J";

std::string back_to_first_of(std::size_t lines) {
  return lines > 1 ? fmt::format("\r\x1b[{}A", lines - 1) : "\r";
}

std::string with_time(text::Json json) {
  return json.add("time", utc_string(recording::utc_now())).str();
}

std::atomic<int> results_descriptor = STDOUT_FILENO;
std::atomic<int> results_failure = 0;

// Held while a line is written or queued. It guards the three below.
std::mutex printing;
std::size_t status_lines_shown = 0;
// Null until `never_block`. One queue serves both if they lead to one place, to keep their order.
std::shared_ptr<LineQueue> results_queue;
std::shared_ptr<LineQueue> notes_queue;

// Results end at their first failure, which `health` reports. True if this was it.
bool write_now(int fd, std::string_view text) {
  if (fd != results_descriptor) {
    write_all(fd, text);
    return false;
  }
  if (results_failure != 0) return false;
  const int failure = write_all(fd, text);
  if (failure != 0) results_failure = failure;
  return failure != 0;
}

bool send(int fd, std::string_view text, Priority priority) {
  const auto& queue = fd == results_descriptor ? results_queue : notes_queue;
  if (queue) return queue->push(fd, text, priority);
  write_now(fd, text);
  return true;
}

void print_to(int fd, std::string_view text, Priority priority) {
  const std::scoped_lock lock{printing};
  if (const std::size_t shown = std::exchange(status_lines_shown, 0); shown > 0)
    send(STDERR_FILENO, back_to_first_of(shown).append(kWipeBelow), Priority::kFinal);
  if (!text.empty()) send(fd, text, priority);
}

bool lead_to_one_place(int first, int second) {
  unsigned first_terminal = 0;
  unsigned second_terminal = 0;
  // /dev/tty is another file than the terminal that it stands for.
  if (isatty(first) != 0 && isatty(second) != 0 && ioctl(first, TIOCGDEV, &first_terminal) == 0 &&
      ioctl(second, TIOCGDEV, &second_terminal) == 0) {
    return first_terminal == second_terminal;
  }
  struct stat one {};
  struct stat other {};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

std::string dropped_line(std::uint64_t lines, bool json) {
  if (json) return with_time(text::Json{}.add("event", "lines_dropped").add("lines", lines)) + '\n';
  return fmt::format("fpgacm: dropped {} line{} here, since the reader had stalled\n", lines,
                     lines == 1 ? "" : "s");
}

Result<std::shared_ptr<LineQueue>> start_queue(int fd, bool json, Output::OnFailure on_failure) {
  const auto write = [on_failure](int to, std::string_view text) {
    // The command may be asleep, and a signal ends every kind of wait.
    if (write_now(to, text) && on_failure == Output::OnFailure::kRequestStop && !stop_requested())
      ::kill(::getpid(), SIGTERM);
  };
  return LineQueue::start(
      {write, [=](std::uint64_t lines) { write(fd, dropped_line(lines, json)); }});
}

// What is printed later is written at once, unless the reader has stalled.
void finish(std::shared_ptr<LineQueue>& queue) {
  const std::scoped_lock lock{printing};
  if (!queue) return;
  if (!queue->close(stop_requested)) {
    if (queue == results_queue) results_failure = EINTR;
    return;
  }
  if (notes_queue == queue) notes_queue.reset();
  queue.reset();
}

}  // namespace

Result<> Output::never_block(OnFailure on_failure) const {
  const std::scoped_lock lock{printing};
  if (results_queue) return {};
  const auto results = start_queue(results_descriptor, json_, on_failure);
  if (!results) return results.error();
  results_queue = notes_queue = *results;
  if (lead_to_one_place(results_descriptor, STDERR_FILENO)) return {};
  const auto notes = start_queue(STDERR_FILENO, false, on_failure);
  if (!notes) return notes.error();
  notes_queue = *notes;
  return {};
}

void Output::finish_results() { finish(results_queue); }

void Output::finish_notes() {
  // A queue that serves both and is still there has had its time.
  if (notes_queue != results_queue) finish(notes_queue);
}

void Output::line(std::string_view line, Priority priority) {
  print_to(results_descriptor, std::string{line} + '\n', priority);
}

void Output::batch(std::string_view lines) {
  print_to(results_descriptor, lines, Priority::kNormal);
}

void Output::print(text::Json json, Priority priority) {
  line(live_ ? with_time(std::move(json)) : json.str(), priority);
}

void Output::result(const text::Json& json, std::string_view words, Priority priority) {
  return json_ ? print(json, priority) : line(words, priority);
}

void Output::words(std::string_view lines, Priority priority) {
  if (!json_) line(lines, priority);
}

void Output::leave_standard_output() { results_descriptor = STDERR_FILENO; }

void Output::progress_line(std::string_view line) {
  print_to(STDERR_FILENO, std::string{line} + '\n', Priority::kProgress);
}

void Output::status_lines(std::span<const std::string> lines) {
  if (lines.empty()) return print_to(STDERR_FILENO, {}, Priority::kStatus);
  const std::scoped_lock lock{printing};
  const std::string text = fmt::format("{}{}{}", back_to_first_of(status_lines_shown),
                                       fmt::join(lines, "\x1b[K\n"), kWipeBelow);
  if (send(STDERR_FILENO, text, Priority::kStatus)) status_lines_shown = lines.size();
}

void Output::note(std::string_view line, Priority priority) {
  print_to(STDERR_FILENO, fmt::format("fpgacm: {}\n", line), priority);
}

void Output::error(const Error& error) {
  const std::string next_step = next_step_of(error, Spelling::kCommandLine);
  note(next_step.empty() ? error.cause : error.cause + "\n  " + next_step, Priority::kFinal);
  if (!json_) return;
  print(text::Json{}.add("event", "error").add("error", json_of(error)), Priority::kFinal);
}

Result<> Output::health() const {
  const int failure = results_failure;
  if (failure == 0) return {};
  if (failure != EINTR) return text::system_error("cannot write to standard output", failure);
  return Error{ErrorCode::kCancelled,
               "interrupted, and the reader of standard output takes no more"};
}

bool Output::reader_left() const { return results_failure == EPIPE; }

std::string words_of(const Error& error) { return to_string(error, Spelling::kCommandLine); }

text::Json json_of(const Error& error) {
  text::Json json;
  json.add("code", to_string(error.code))
      .add("cause", error.cause)
      .add("next_step", next_step_of(error, Spelling::kCommandLine));
  if (const auto& rejection = error.rejection) {
    json.add("reason", static_cast<unsigned>(rejection->reason))
        .add("additional_info", text::hex(rejection->additional_info))
        .add("private_data", text::hex(rejection->private_data));
  }
  return json;
}

void reserve_standard_streams() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    // Read-only, so that writing to it still fails.
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", O_RDONLY) < 0) return;
  }
}

}  // namespace fpgacm::cli
