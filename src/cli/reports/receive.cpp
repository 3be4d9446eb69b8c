#include "cli/reports/receive.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "cli/reports/report.hpp"
#include "cli/signals.hpp"
#include "host/api/access.hpp"
#include "host/core.hpp"
#include "text/format.hpp"

namespace fpgacm::cli {
namespace {

using Clock = std::chrono::steady_clock;

double mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / (1U << 20U); }

// On standard error: one line that is rewritten on a terminal, and otherwise a line a second.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (terminal_ && shown_) std::fputs("\r\x1b[K", stderr);
  }

  void update(std::uint64_t received, std::uint64_t size) {
    const Clock::time_point now = Clock::now();
    if (now - last_ < (terminal_ ? Milliseconds{100} : Milliseconds{1000})) return;
    last_ = now;
    shown_ = true;
    const double rate = mebibytes(received) / std::chrono::duration<double>(now - start_).count();
    const std::string line = fmt::format("receiving: {:.1f} of {:.1f} MiB, {:.1f} MiB/s",
                                         mebibytes(received), mebibytes(size), rate);
    std::fputs((terminal_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
  }

  [[nodiscard]] Duration elapsed() const { return Clock::now() - start_; }

 private:
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_ = start_;
};

}  // namespace

Result<> check_destination(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || S_ISCHR(file.st_mode)) return {};
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat ours {};
    if (fstat(stream, &ours) == 0 && ours.st_dev == file.st_dev && ours.st_ino == file.st_ino) {
      return text::invalid_argument(
          text::quote(path) + " also takes our messages, which would be mixed into the data",
          "To feed a program, give a named pipe, or in bash --receive >(PROGRAM)");
    }
  }
  return {};
}

Result<Reception> Reception::prepare(Host& host, ConnectOptions& options) {
  const auto qp = host.create_qp();
  if (!qp) return qp.error();
  const host::Turn turn = host::Access::core(host)->turn();
  const auto stream = data::StreamReceiver::prepare(*host::Access::endpoint(*qp));
  if (!stream) return stream.error();
  options.qp.queue_pair = *qp;
  const auto record = stream->request_data();
  options.private_data.insert(options.private_data.begin(), record.begin(), record.end());
  return Reception{*qp, *stream};
}

Result<> Reception::run(const Connection& connection, const data::StreamReceiver::Sink& sink,
                        Milliseconds patience) {
  if (auto begun = stream_.begin(connection.info().private_data); !begun) return begun;
  Progress progress;
  // The slot is not freed until the sink has had it, and the sink must not hold up the Host.
  const auto take = [&](const Completion& completion) -> Result<> {
    if (auto kept = sink(stream_.bytes_of(completion)); !kept) return kept;
    const host::Turn turn = host::Access::core(qp_)->turn();
    return stream_.take(completion, [](Bytes) { return Result<>{}; });
  };
  while (!stream_.done()) {
    if (stop_requested()) return cut_short(connection, {ErrorCode::kCancelled, "interrupted"});
    const auto completion = qp_.wait(patience);
    const Result<> taken = completion ? take(*completion) : completion.error();
    if (!taken) return cut_short(connection, taken.error());
    progress.update(stream_.received(), stream_.size());
  }
  elapsed_ = progress.elapsed();
  return {};
}

Error Reception::cut_short(const Connection& connection, Error cause) const {
  const bool explained = cause.code == ErrorCode::kProtocol || cause.code == ErrorCode::kSystem;
  if (connection.state() == Connection::State::kClosed && !explained) {
    cause = {ErrorCode::kDisconnected, "the peer disconnected", "See its log, and connect again"};
  }
  cause.cause = fmt::format("the transfer was cut after {} of {} bytes: {}", stream_.received(),
                            stream_.size(), cause.cause);
  return cause;
}

void Reception::report(Output& output) const {
  const std::string crc = fmt::format("{:#010x}", stream_.crc());
  output.result(event("received").add("bytes", stream_.size()).add("crc32", crc),
                fmt::format("received {} bytes by RDMA WRITE in {}; CRC-32 {} is the sender's",
                            stream_.size(), text::duration(elapsed_), crc));
}

}  // namespace fpgacm::cli
