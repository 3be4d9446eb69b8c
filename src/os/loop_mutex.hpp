// The mutex of an event loop that threads share, as leader and followers. Of those that must wait
// for something, one is the watcher and sleeps on the descriptors; the others follow it, and look
// again each time that it has woken.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>

#include "os/fork.hpp"
#include "os/sleep.hpp"
#include "os/waker.hpp"

namespace fpgacm::os {

class LoopMutex {
 public:
  // For std::lock_guard. It is recursive, and fair, so that a thread that serves a flood cannot
  // shut the others out.
  void lock();
  void unlock();
  /// In a forked child those two do nothing: the holder may be a thread that is not there.
  [[nodiscard]] bool is_inherited() const { return origin_.is_inherited(); }

  /// Needs no lock, and is safe in a signal handler. The watcher and its followers then look again.
  void wake() noexcept;
  /// How often `wake` has been called. It wraps.
  [[nodiscard]] std::uint32_t wakes() const { return wakes_; }
  /// Readable after `wake`, until `watch` or `clear`.
  [[nodiscard]] int descriptor() const { return waker_.descriptor(); }

  // The rest need the lock. Those that sleep release it meanwhile.

  [[nodiscard]] bool has_watcher() const { return watching_; }
  /// As `wait_readable`, while there is no other watcher. Ends too when another thread has held
  /// the lock, since that may have changed what there is to wait for.
  Woken watch(std::span<const int> descriptors, Time deadline);
  /// Sleeps until the watcher has woken, or until the deadline.
  void follow(Time deadline);
  /// Sleeps for that long, whatever happens.
  void rest(Duration span);
  /// In place of a `watch` that is not needed: lets the followers and all who wait have the lock.
  void yield();
  /// How often a watcher has woken.
  [[nodiscard]] std::uint64_t watches() const { return watches_; }
  /// Has the watcher look again.
  void notify();
  void clear() const;

 private:
  using Inner = std::unique_lock<std::mutex>;

  void ring() noexcept;
  void acquire(Inner& inner, unsigned depth);
  unsigned release();

  Origin origin_;
  Waker waker_;
  std::atomic<std::uint32_t> wakes_ = 0;
  /// Counted ahead of each write to the waker, so that at 0 no system call need clear it.
  mutable std::atomic<std::uint32_t> uncleared_ = 0;
  bool watching_ = false;
  bool notified_ = false;

  std::mutex mutex_;  // Guards what follows, and is never held for long.
  std::condition_variable unlocked_;
  std::condition_variable watcher_woke_;
  std::thread::id holder_;
  unsigned depth_ = 0;
  std::uint64_t next_ticket_ = 0;
  std::uint64_t served_ticket_ = 0;
  std::uint64_t watches_ = 0;
};

}  // namespace fpgacm::os
