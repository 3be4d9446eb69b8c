#include "os/doorbell.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <climits>
#include <ctime>

namespace fpgacm::os {

void EventCount::wait(std::uint32_t ticket, std::uint32_t mask, Time deadline) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
  const timespec until{seconds.count(), (deadline - seconds).count()};
  syscall(SYS_futex, &count_, FUTEX_WAIT_BITSET_PRIVATE, ticket,
          deadline == kNever ? nullptr : &until, nullptr, mask);
}

void EventCount::notify(std::uint32_t mask) noexcept {
  const int interrupted_code = errno;
  ++count_;
  syscall(SYS_futex, &count_, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, nullptr, nullptr, mask);
  errno = interrupted_code;
}

int Doorbell::open_descriptor() {
  if (has_descriptor_) return waker_->descriptor();
  if (waker_.emplace().descriptor() < 0) return -1;
  waker_->wake();
  has_descriptor_ = true;
  return waker_->descriptor();
}

void Doorbell::rearm_descriptor(const std::function<bool()>& is_ready) {
  if (!has_descriptor_) return;
  waker_->clear();
  awaits_descriptor_ = true;
  arm(Urgency::kAny);
  if (is_ready()) waker_->wake();
}

}  // namespace fpgacm::os
