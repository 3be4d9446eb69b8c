// The packets of a port and of its data ports, on their way to one file.
//
// One mutex guards all of it, which also keeps cause ahead of effect. The writing thread never
// holds that during a write, and every wait for that thread ends if the file stalls.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "os/fork.hpp"
#include "port/record/capture_file.hpp"

namespace fpgacm::port {

class CaptureQueue {
 public:
  /// Small enough to be in the processor's cache still when the kernel copies it.
  static constexpr std::size_t kBufferSize = 256 << 10;
  static constexpr std::size_t kMostBuffers = 128;

  using Lock = std::unique_lock<std::mutex>;
  enum class WhenFull : std::uint8_t { kWait, kStopRecording };

  /// Without a thread, `flush` writes. What is queued is written when the last owner goes, or if
  /// the file has stalled, by `finish_captures`. In a forked child the queue does nothing.
  static Result<std::shared_ptr<CaptureQueue>> start(CaptureFile file, mad::Link link,
                                                     bool has_thread);
  CaptureQueue(CaptureFile file, mad::Link link, bool has_thread);

  /// If it finds no room, recording stops for good, and later packets are only counted.
  [[nodiscard]] Lock lock_with_room(WhenFull when_full);
  void add(const Lock& held, Time time, const mad::Packet& packet);
  void add_frame(const Lock& held, Time time, const Path& path, Bytes frame);

  /// Starts to write what has been added.
  void flush();
  /// Also gives an idle file a moment to take it, so that it is there if the program is killed.
  void flush_and_linger();
  /// An error once a packet is lost to the file. Until then it waits only a moment for the file.
  Result<> health();
  /// Waits for every packet so far, and long for a file that lacks none, until `must_hurry`.
  Result<> finish_writing(const std::function<bool()>& must_hurry);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool is_recording() const { return !failure_ && !has_overflowed_; }
  [[nodiscard]] bool has_room() const;
  CaptureRecords* open_buffer(const Lock& held);
  [[nodiscard]] bool has_stalled_for(Duration time) const;
  [[nodiscard]] Result<> outcome(bool has_stalled) const;
  bool await_write(Lock& held, Duration patience);
  bool await_all(Lock& held);
  void write_oldest(Lock& held);
  void write_until_closed();
  void close();

  const os::Origin origin_;
  const mad::Link link_;
  const bool has_thread_;
  const std::string path_;
  std::optional<CaptureFile> file_;
  std::thread thread_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_written_;
  std::deque<CaptureRecords> queued_;  ///< All but the last are full.
  std::vector<CaptureRecords> spare_;
  std::optional<Clock::time_point> writing_since_;
  std::uint64_t added_ = 0;    ///< Records.
  std::uint64_t written_ = 0;  ///< Of those, or given up after a failure.
  std::uint64_t missed_ = 0;   ///< Packets that were not added.
  std::optional<Error> failure_;
  bool has_overflowed_ = false;
  bool is_closed_ = false;
};

/// Finishes each capture of this process that is open or was closed unfinished, as `exit` does.
Result<> finish_captures(const std::function<bool()>& must_hurry);

}  // namespace fpgacm::port
