#include "os/loop_mutex.hpp"

#include <chrono>
#include <utility>
#include <vector>

namespace fpgacm::os {

static_assert(std::atomic<std::uint32_t>::is_always_lock_free, "a signal handler adds to it");

void LoopMutex::lock() {
  if (is_inherited()) return;
  Inner inner{mutex_};
  if (holder_ == std::this_thread::get_id()) {
    ++depth_;
  } else {
    acquire(inner, 1);
  }
}

void LoopMutex::unlock() {
  if (is_inherited()) return;
  notify();
  const Inner inner{mutex_};
  if (--depth_ == 0) release();
}

void LoopMutex::acquire(Inner& inner, unsigned depth) {
  const std::uint64_t ticket = next_ticket_++;
  unlocked_.wait(inner, [&] { return served_ticket_ == ticket; });
  holder_ = std::this_thread::get_id();
  depth_ = depth;
}

/// Returns how deeply the lock was held.
unsigned LoopMutex::release() {
  holder_ = {};
  if (++served_ticket_ != next_ticket_) unlocked_.notify_all();
  return std::exchange(depth_, 0);
}

void LoopMutex::wake() noexcept {
  ++wakes_;
  ring();
}

void LoopMutex::ring() noexcept {
  ++uncleared_;
  waker_.wake();
}

void LoopMutex::notify() {
  if (watching_ && !std::exchange(notified_, true)) ring();
}

// While there is a watcher, the waker is its to clear: it may not have seen it yet.
void LoopMutex::clear() const {
  if (!watching_ && uncleared_ != 0) uncleared_ -= static_cast<std::uint32_t>(waker_.clear());
}

Woken LoopMutex::watch(std::span<const int> descriptors, Time deadline) {
  std::vector<int> all{waker_.descriptor()};
  all.insert(all.end(), descriptors.begin(), descriptors.end());
  watching_ = true;
  Inner inner{mutex_};
  const unsigned depth = release();
  inner.unlock();
  const Woken woken = wait_readable(all, deadline);
  inner.lock();
  acquire(inner, depth);
  watching_ = notified_ = false;
  if (woken == Woken::kReadable) clear();
  ++watches_;
  watcher_woke_.notify_all();
  return woken;
}

void LoopMutex::follow(Time deadline) {
  Inner inner{mutex_};
  const auto has_woken = [this, before = watches_] { return watches_ != before; };
  const unsigned depth = release();
  if (deadline == kNever) {
    watcher_woke_.wait(inner, has_woken);
  } else {
    watcher_woke_.wait_until(inner, std::chrono::steady_clock::time_point{deadline}, has_woken);
  }
  acquire(inner, depth);
}

void LoopMutex::rest(Duration span) {
  Inner inner{mutex_};
  const unsigned depth = release();
  inner.unlock();
  std::this_thread::sleep_for(span);
  inner.lock();
  acquire(inner, depth);
}

void LoopMutex::yield() {
  Inner inner{mutex_};
  ++watches_;
  watcher_woke_.notify_all();
  if (served_ticket_ + 1 != next_ticket_) acquire(inner, release());
}

}  // namespace fpgacm::os
