#include "os/turns.hpp"

#include <chrono>
#include <utility>
#include <vector>

namespace fpgacm::os {

static_assert(std::atomic<std::uint32_t>::is_always_lock_free, "a signal handler adds to it");

void Turns::lock() {
  Inner inner{mutex_};
  if (holder_ == std::this_thread::get_id()) {
    ++depth_;
  } else {
    take(inner, 1);
  }
}

void Turns::unlock() {
  stir();
  const Inner inner{mutex_};
  if (--depth_ == 0) give_up();
}

void Turns::take(Inner& inner, unsigned depth) {
  const std::uint64_t ticket = next_ticket_++;
  turn_ended_.wait(inner, [&] { return served_ticket_ == ticket; });
  holder_ = std::this_thread::get_id();
  depth_ = depth;
}

/// Returns how deeply the turn was held.
unsigned Turns::give_up() {
  holder_ = {};
  if (++served_ticket_ != next_ticket_) turn_ended_.notify_all();
  return std::exchange(depth_, 0);
}

void Turns::wake() noexcept {
  ++wakes_;
  waker_.wake();
}

void Turns::stir() {
  if (watching_ && !std::exchange(stirred_, true)) waker_.wake();
}

// While there is a watcher, the waker is its to clear: it may not have seen it yet.
void Turns::clear() const {
  if (!watching_) waker_.clear();
}

Woken Turns::watch(std::span<const int> descriptors, Time deadline) {
  std::vector<int> all{waker_.descriptor()};
  all.insert(all.end(), descriptors.begin(), descriptors.end());
  watching_ = true;
  Inner inner{mutex_};
  const unsigned depth = give_up();
  inner.unlock();
  const Woken woken = wait_readable(all, deadline);
  inner.lock();
  take(inner, depth);
  watching_ = stirred_ = false;
  if (woken == Woken::kReadable) waker_.clear();
  ++watches_;
  watcher_woke_.notify_all();
  return woken;
}

void Turns::follow(Time deadline) {
  Inner inner{mutex_};
  const auto has_woken = [this, before = watches_] { return watches_ != before; };
  const unsigned depth = give_up();
  if (deadline == kNever) {
    watcher_woke_.wait(inner, has_woken);
  } else {
    watcher_woke_.wait_until(inner, std::chrono::steady_clock::time_point{deadline}, has_woken);
  }
  take(inner, depth);
}

void Turns::rest(Duration span) {
  Inner inner{mutex_};
  const unsigned depth = give_up();
  inner.unlock();
  std::this_thread::sleep_for(span);
  inner.lock();
  take(inner, depth);
}

void Turns::give_way() {
  Inner inner{mutex_};
  ++watches_;
  watcher_woke_.notify_all();
  if (served_ticket_ + 1 != next_ticket_) take(inner, give_up());
}

}  // namespace fpgacm::os
