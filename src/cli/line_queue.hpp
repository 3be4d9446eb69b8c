// Lines on their way to a reader that may stall.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <fpgacm/error.hpp>

namespace fpgacm::cli {

/// What becomes of a line while its reader is behind.
enum class Priority : std::uint8_t {
  kStatus,    ///< Skipped, and not counted: the next one replaces it anyway.
  kProgress,  ///< The first to be dropped.
  kNormal,    ///< Dropped once the queue is full.
  kFinal,     ///< Never dropped, so there must be few.
};

/// A bounded queue, and a thread that writes it out. Any thread may call it.
class LineQueue {
 public:
  static constexpr std::size_t kProgressLimit = 64U << 10U;
  static constexpr std::size_t kLimit = 4U << 20U;

  /// Both are called on the queue's thread, which takes no signals.
  struct Sink {
    /// May block for ever.
    std::function<void(int fd, std::string_view text)> write;
    /// Called where in the order the lines would have been.
    std::function<void(std::uint64_t lines)> report_dropped;
  };

  /// The thread shares the queue until `close`, since a blocked write cannot be called back.
  static Result<std::shared_ptr<LineQueue>> start(Sink sink);

  /// Never waits for the reader. False if the text was dropped.
  bool push(int fd, std::string_view text, Priority priority);
  /// Waits until all is written, and ends the thread. Once `in_a_hurry`, it returns false instead
  /// when the reader has taken nothing for a second.
  bool close(const std::function<bool()>& in_a_hurry);

 private:
  /// One write: whole lines, and no more than a pipe takes atomically unless one line is longer.
  struct Batch {
    std::uint64_t dropped_before = 0;
    int fd = -1;
    std::string text;
  };

  void run(const Sink& sink);

  std::mutex mutex_;
  std::condition_variable pushed_;
  std::condition_variable written_;
  std::deque<Batch> batches_;
  std::size_t bytes_ = 0;
  std::uint64_t dropped_ = 0;  ///< Since the last line that was queued.
  std::uint64_t writes_ = 0;
  bool closing_ = false;
  bool finished_ = false;
};

}  // namespace fpgacm::cli
