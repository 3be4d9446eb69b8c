#include "cli/receive/destination.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>

#include "cli/signals.hpp"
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

Result<Destination> Destination::open(const std::string& path, Milliseconds patience) {
  if (path != "-" && takes_our_messages(path)) {
    return text::invalid_argument(
        text::quote(path) + " also takes our messages, which would be mixed into the data",
        "To feed a program, give --receive -");
  }
  auto file = data::OutputFile::create(path);
  if (!file) return file.error();
  Destination destination;
  destination.file_ = std::move(*file);
  destination.patience_ = patience;
  return destination;
}

Result<> Destination::write(Bytes bytes) {
  if (!file_) return {};
  return file_->is_direct() ? write_to_pipe(bytes) : file_->write(bytes);
}

// A reader may stall for any time, but it must not prevent a stop. So from then on no write may
// block: each waits for room first, and is no longer than the room that a pipe then has for sure.
Result<> Destination::write_to_pipe(Bytes bytes) {
  for (bool full = false; !bytes.empty();) {
    const bool stopping = stop_requested();
    pollfd room{.fd = file_->descriptor(), .events = POLLOUT};
    if (stopping || full) {
      const int ready = ::poll(&room, 1, stopping ? static_cast<int>(patience_.count()) : -1);
      if (ready == 0)
        return Error{ErrorCode::kCancelled, "interrupted, and the reader takes no more"};
      if (ready < 0) continue;
    }
    const auto written = file_->write_some(
        stopping ? bytes.first(std::min<std::size_t>(bytes.size(), PIPE_BUF)) : bytes);
    if (!written) return written.error();
    full = *written == 0;
    bytes = bytes.subspan(*written);
  }
  return {};
}

Result<> Destination::commit() { return file_ ? file_->commit() : Result<>{}; }

Error Destination::keep(Error failure) {
  if (const auto kept = file_ ? file_->keep() : std::nullopt) {
    failure.cause +=
        "; what arrived is in " + ("'" + text::escape(*kept) + "'");  // Whole, however long.
  }
  return failure;
}

}  // namespace fpgacm::cli
