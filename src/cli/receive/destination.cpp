#include "cli/receive/destination.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "cli/signals.hpp"
#include "os/sleep.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

bool takes_our_messages(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || S_ISCHR(file.st_mode)) return false;
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int stream) {
    struct stat ours {};
    return fstat(stream, &ours) == 0 && ours.st_dev == file.st_dev && ours.st_ino == file.st_ino;
  });
}

}  // namespace

Result<Destination> Destination::open(const std::string& path, bool overwrite,
                                      Milliseconds timeout) {
  if (path != "-" && takes_our_messages(path)) {
    return text::invalid_argument(
        text::quote(path) + " also takes our messages, which would be mixed into the data",
        "To feed a program, give --receive -");
  }
  auto file = recording::OutputFile::create(
      path, overwrite ? recording::Existing::kReplace : recording::Existing::kRefuse);
  if (!file) return file.error();
  Destination destination;
  destination.file_ = std::move(*file);
  destination.timeout_ = timeout;
  return destination;
}

// A reader may stall for any time, but it must not prevent a stop. So from then on no write to a
// pipe may block: each waits for room first, and is no longer than the room that it then has.
Result<> Destination::write(Bytes& bytes) {
  if (!file_) bytes = {};
  for (bool is_full = false; !bytes.empty();) {
    const bool is_stopping = file_->is_direct() && stop_requested();
    if (is_stopping && !await_room(os::steady_now() + timeout_)) {
      return Error{ErrorCode::kCancelled, "interrupted, and the reader takes no more"};
    }
    if (is_full && !is_stopping && !await_room(kNever)) continue;
    const auto written = file_->write_some(
        is_stopping ? bytes.first(std::min<std::size_t>(bytes.size(), PIPE_BUF)) : bytes);
    if (!written) return written.error();
    is_full = *written == 0 && file_->is_direct();
    bytes = bytes.subspan(*written);
  }
  return {};
}

/// With no deadline, a signal ends it.
bool Destination::await_room(Time deadline) const {
  pollfd room{.fd = file_->descriptor(), .events = POLLOUT};
  for (;;) {
    const int ready = ::poll(&room, 1, os::poll_timeout(deadline));
    if (ready >= 0 || deadline == kNever) return ready > 0;
  }
}

Result<> Destination::commit() { return file_ ? file_->commit() : Result<>{}; }

}  // namespace fpgacm::cli
