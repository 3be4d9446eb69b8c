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

}  // namespace fpgacm::os
