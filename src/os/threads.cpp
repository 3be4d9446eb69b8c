#include "os/threads.hpp"

#include <chrono>
#include <csignal>
#include <utility>

namespace fpgacm::os {

std::thread start_thread(std::function<void()> work) {
  // A thread starts with its maker's mask.
  sigset_t all;
  sigset_t ours;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &ours);
  std::thread thread{std::move(work)};
  pthread_sigmask(SIG_SETMASK, &ours, nullptr);
  return thread;
}

Alarm::Alarm(Time when, std::function<void()> ring) {
  thread_ = start_thread([when, ring = std::move(ring), cancelled = cancel_.get_future().share()] {
    const std::chrono::steady_clock::time_point due{when};
    if (cancelled.wait_until(due) == std::future_status::timeout) ring();
  });
}

Alarm::~Alarm() {
  cancel_.set_value();
  thread_.join();
}

}  // namespace fpgacm::os
