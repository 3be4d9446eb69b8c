// A descriptor that any thread, or a signal handler, can make readable.
#pragma once

#include <sys/eventfd.h>

#include <cerrno>

#include "os/descriptor.hpp"

namespace fpgacm::os {

class Waker {
 public:
  /// Negative if the process had no descriptor left.
  [[nodiscard]] int descriptor() const { return event_.get(); }

  void wake() const noexcept {
    const int interrupted_code = errno;  // A signal handler must leave errno as it found it.
    eventfd_write(event_.get(), 1);
    errno = interrupted_code;
  }

  /// Gives how many wakes it has undone.
  eventfd_t clear() const {  // NOLINT(modernize-use-nodiscard): few callers count them.
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
    return count;
  }

 private:
  Descriptor event_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)};
};

}  // namespace fpgacm::os
