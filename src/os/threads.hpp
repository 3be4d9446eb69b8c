// Threads of our own. Signals are for the user's threads, so these take none.
#pragma once

#include <functional>
#include <future>
#include <thread>

#include "mad/timing.hpp"

namespace fpgacm::os {

std::thread start_thread(std::function<void()> work);

/// Calls `ring` at `when` by the real clock, whatever its owner does, unless it is destroyed first.
class Alarm {
 public:
  Alarm(Time when, std::function<void()> ring);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

 private:
  std::promise<void> cancel_;
  std::thread thread_;
};

}  // namespace fpgacm::os
