#include "recording/write/pipe_sink.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <filesystem>
#include <thread>

#include "os/sleep.hpp"
#include "recording/files.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

constexpr Milliseconds kLookForStop{50};

/// A reader that leaves must fail our write, and not end the user's program.
ssize_t write_without_sigpipe(int pipe, Bytes bytes) {
  sigset_t sigpipe{};
  sigset_t before{};
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &sigpipe, &before);
  const ssize_t count = ::write(pipe, bytes.data(), bytes.size());
  const int error_number = errno;
  const timespec no_wait{};
  if (count < std::ssize(bytes)) sigtimedwait(&sigpipe, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = error_number;
  return count;
}

class PipeSink final : public Sink {
 public:
  PipeSink(std::string path, Milliseconds timeout, const std::atomic<bool>& is_stopping, Tell tell)
      : path_(std::move(path)),
        timeout_(timeout),
        is_stopping_(is_stopping),
        tell_(std::move(tell)) {}

  /// A named pipe with no reader yet is left closed.
  Result<> try_to_open() {
    file_ = os::Descriptor{path_ == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : ::open(path_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
    if (file_) return {};
    const bool has_no_reader = errno == ENXIO;
    const Error error = text::invalid_argument(cannot_write().cause);
    std::error_code absent;
    return has_no_reader && std::filesystem::is_fifo(path_, absent) ? Result<>{} : error;
  }

  Result<> open() override {
    constexpr int kLooksBeforeTelling = 20;
    for (int looks = 0; !file_; looks += looks <= kLooksBeforeTelling ? 1 : 0) {
      if (is_stopping_)
        return Error{ErrorCode::kCancelled, "interrupted before " + name() + " had a reader"};
      if (looks == kLooksBeforeTelling)
        tell_({RecorderEvent::Kind::kWaiting, "waiting for a reader of " + name()});
      std::this_thread::sleep_for(kLookForStop);
      if (auto opened = try_to_open(); !opened) return opened;
    }
    return {};
  }

  // Standard output is not ours to make non-blocking. So after a stop each write waits for room
  // first, and is no longer than the room that it then has.
  Result<> write(Bytes bytes) override {
    while (!bytes.empty()) {
      const bool is_stopping = is_stopping_;
      if (is_stopping && !await(POLLOUT, timeout_))
        return Error{ErrorCode::kCancelled, "interrupted, and the reader takes no more"};
      const std::size_t most = is_stopping ? PIPE_BUF : SIZE_MAX;
      const ssize_t taken =
          write_without_sigpipe(file_.get(), bytes.first(std::min(bytes.size(), most)));
      if (taken < 0 && errno != EINTR && errno != EAGAIN) return cannot_write();
      if (taken <= 0) {
        static_cast<void>(await(POLLOUT, kLookForStop));
        continue;
      }
      count(taken);
      bytes = bytes.subspan(taken);
    }
    return {};
  }

  [[nodiscard]] bool discards() const override { return false; }

  Result<> finish(Result<> outcome) override {
    if (outcome && was_deserted()) {
      outcome = Error{ErrorCode::kSystem,
                      "the reader of " + (path_ == "-" ? "standard output" : name()) +
                          " ended before the stream did, so what it held may be lost",
                      "Ctrl-C stops every program of a pipeline: signal only this one, or give the "
                      "stream an end"};
    }
    file_.reset();  // Its reader need not wait for the other boards.
    return outcome;
  }

 private:
  // A reader that counts its bytes may leave before our end. One that got our signal is dying.
  [[nodiscard]] bool was_deserted() const {
    constexpr Milliseconds kToDie{200};
    struct stat file {};
    if (fstat(file_.get(), &file) != 0 || !S_ISFIFO(file.st_mode) || written() == 0) return false;
    if (!await(POLLERR, is_stopping_ ? kToDie : Milliseconds{})) return false;
    int unread = 0;
    return is_stopping_ || (ioctl(file_.get(), FIONREAD, &unread) == 0 && unread > 0);
  }

  [[nodiscard]] bool await(short events, Milliseconds timeout) const {
    const Time deadline =
        after(os::steady_now(), std::min<Milliseconds>(timeout, std::chrono::hours{24}));
    pollfd wanted{.fd = file_.get(), .events = events};
    for (;;) {
      const int ready = ::poll(&wanted, 1, os::poll_timeout(deadline));
      if (ready >= 0 || errno != EINTR) return ready > 0;
    }
  }

  [[nodiscard]] std::string name() const { return text::quote(path_); }
  [[nodiscard]] Error cannot_write() const {
    return file_error("write", path_ == "-" ? "standard output" : path_);
  }

  const std::string path_;
  const Milliseconds timeout_;
  const std::atomic<bool>& is_stopping_;
  const Tell tell_;
  os::Descriptor file_;
};

}  // namespace

bool is_pipe_or_device(const std::string& path) {
  struct stat file {};
  return path == "-" || (stat(path.c_str(), &file) == 0 && !S_ISREG(file.st_mode));
}

Result<std::unique_ptr<Sink>> make_pipe_sink(const std::string& path, Milliseconds timeout,
                                             const std::atomic<bool>& is_stopping, Tell tell) {
  auto sink = std::make_unique<PipeSink>(path, timeout, is_stopping, std::move(tell));
  if (auto opened = sink->try_to_open(); !opened) return opened.error();
  return std::unique_ptr<Sink>{std::move(sink)};
}

}  // namespace fpgacm::recording
