// Threads of our own. Signals are for the user's threads, so these take none.
#pragma once

#include <functional>
#include <thread>

namespace fpgacm::os {

std::thread start_thread(std::function<void()> work);

/// Such a thread, but for `interrupt`. It is for a program, not a library: it takes over SIGURG.
std::thread start_interruptible_thread(std::function<void()> work);
/// The system call that it is blocked in, if any, returns as after a signal.
void interrupt(std::thread& thread);

}  // namespace fpgacm::os
