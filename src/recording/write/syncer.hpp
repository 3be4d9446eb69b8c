// The thread that takes a recording to the disk, so that the one which reads the ring need not
// wait for it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "recording/write/indexed_file.hpp"

namespace fpgacm::recording {

/// Data that has been written, and the index's lines about it.
struct Checkpoint {
  enum class Next : std::uint8_t { kMore, kOtherFile, kNothing };

  std::shared_ptr<IndexedFile> file;
  std::uint64_t file_size = 0;
  std::uint64_t new_bytes = 0;
  std::string lines;
  Next next = Next::kMore;
  std::string first_bytes{};  ///< Of the file, in its last checkpoint.
};

class Syncer {
 public:
  Syncer();
  Syncer(const Syncer&) = delete;
  Syncer& operator=(const Syncer&) = delete;
  ~Syncer();

  /// It waits only while the disk is far behind, which bounds the page cache and the open files.
  /// The error is that of an earlier checkpoint, after which the index vouches for nothing more.
  Result<> add(Checkpoint checkpoint);
  /// Waits until all is on the disk.
  Result<> drain();
  [[nodiscard]] std::uint64_t synced() const { return synced_; }

 private:
  void run();

  std::mutex mutex_;              ///< It guards the four below.
  std::deque<Checkpoint> queue_;  ///< The first is being synced.
  std::uint64_t backlog_ = 0;
  Result<> health_;
  bool is_ending_ = false;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> synced_ = 0;
  std::thread thread_;
};

}  // namespace fpgacm::recording
