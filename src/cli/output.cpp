#include "cli/output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <utility>

#include "cli/flags.hpp"
#include "cli/signals.hpp"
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

bool status_line_is_shown = false;
int results_descriptor = STDOUT_FILENO;

void wipe_status_line() {
  if (std::exchange(status_line_is_shown, false)) write_all(STDERR_FILENO, "\r\x1b[K");
}

}  // namespace

void Output::line(std::string_view line) {
  unwritten_.append(line) += '\n';
  if (!gathering_) flush();
}

void Output::batch(std::string_view lines) {
  flush();
  write(lines);
}

void Output::flush() {
  write(unwritten_);
  unwritten_.clear();
}

void Output::write(std::string_view text) {
  wipe_status_line();
  if (failure_ == 0) failure_ = write_all(results_descriptor, text);
}

void Output::result(const text::Json& json, std::string_view words) {
  line(json_ ? json.str() : words);
}

void Output::words(std::string_view lines) {
  if (!json_) line(lines);
}

void Output::leave_standard_output() { results_descriptor = STDERR_FILENO; }

void Output::status_line(std::string_view line) {
  if (line.empty()) return wipe_status_line();
  write_all(STDERR_FILENO, fmt::format("\r{}\x1b[K", line));
  status_line_is_shown = true;
}

void Output::note(std::string_view line) {
  wipe_status_line();
  write_all(STDERR_FILENO, fmt::format("fpgacm: {}\n", with_flags(line)));
}

void Output::error(const Error& error) {
  note(error.next_step.empty() ? error.cause : error.cause + "\n  " + error.next_step);
  if (json_) line(text::Json{}.add("event", "error").add("error", json_of(error)).str());
}

Result<> Output::health() const {
  if (failure_ == 0) return {};
  return text::system_error("cannot write to standard output", failure_);
}

bool Output::reader_left() const { return failure_ == EPIPE; }

text::Json json_of(const Error& error) {
  text::Json json;
  json.add("code", to_string(error.code))
      .add("cause", with_flags(error.cause))
      .add("next_step", with_flags(error.next_step));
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
