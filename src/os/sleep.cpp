#include "os/sleep.hpp"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <vector>

namespace fpgacm::os {

int poll_timeout(Time deadline) {
  if (deadline == kNever) return -1;
  const Time now = steady_now();
  if (deadline <= now) return 0;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
  return static_cast<int>(std::min<std::int64_t>(left.count(), INT_MAX));
}

Time steady_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

Woken wait_readable(std::span<const int> descriptors, Time deadline) {
  std::vector<pollfd> watched;
  for (const int fd : descriptors) {
    if (fd >= 0) watched.push_back({.fd = fd, .events = POLLIN});
  }
  const int ready = ::poll(watched.data(), watched.size(), poll_timeout(deadline));
  if (ready < 0) return Woken::kSignal;
  return ready > 0 ? Woken::kReadable : Woken::kDeadline;
}

}  // namespace fpgacm::os
