// How a thread that makes things wakes one that waits for them, with no lock, and with no system
// call unless one does wait.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "mad/timing.hpp"
#include "os/waker.hpp"

namespace fpgacm::os {

/// A futex that many doorbells share, so that a thread can wait for any of them.
class EventCount {
 public:
  static constexpr std::uint32_t kAll = ~0U;

  /// Take it before you look for what you wait for.
  [[nodiscard]] std::uint32_t ticket() const { return count_.load(); }
  /// Sleeps until a `notify` with one of the bits of `mask`, unless there has been any since the
  /// ticket was taken. It may return early.
  void wait(std::uint32_t ticket, std::uint32_t mask, Time deadline);
  /// Safe in a signal handler.
  void notify(std::uint32_t mask) noexcept;
  /// One bit, and the next at each call.
  std::uint32_t next_mask() { return 1U << next_bit_++ % 32; }

 private:
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<std::uint32_t> next_bit_ = 0;
};

class Doorbell {
 public:
  /// What a waiter wants to be woken for, and what a ring is.
  enum class Urgency : std::uint8_t { kUrgent = 1, kAny = 3 };

  explicit Doorbell(EventCount& events) : events_(events), mask_(events.next_mask()) {}

  [[nodiscard]] std::uint32_t mask() const { return mask_; }
  /// Asks for one wake. Then look once more, and only then wait.
  void arm(Urgency wanted) { armed_.fetch_or(static_cast<std::uint8_t>(wanted)); }
  /// After making something.
  void ring(bool is_urgent) {
    // Not a plain load: either this sees the waiter, or the waiter sees what was made.
    const std::uint8_t armed = armed_.fetch_or(0);
    if (armed == 0 || (!is_urgent && armed != static_cast<std::uint8_t>(Urgency::kAny))) return;
    armed_ = 0;
    events_.notify(mask_);
    if (awaits_descriptor_.exchange(false)) waker_->wake();
  }

  /// For a waiter in poll(2). It is readable until `rearm_descriptor`. One thread at a time may
  /// call this; it is negative if the process has no descriptor left.
  int open_descriptor();
  /// Makes it unreadable until the next ring, unless `is_ready` shows that one has been missed.
  void rearm_descriptor(const std::function<bool()>& is_ready);

 private:
  EventCount& events_;
  std::uint32_t mask_;
  std::atomic<std::uint8_t> armed_ = 0;
  std::optional<Waker> waker_;
  std::atomic<bool> has_descriptor_ = false;
  std::atomic<bool> awaits_descriptor_ = false;
};

}  // namespace fpgacm::os
