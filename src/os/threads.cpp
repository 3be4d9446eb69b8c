#include "os/threads.hpp"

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

std::thread start_interruptible_thread(std::function<void()> work) {
  struct sigaction action {};
  action.sa_handler = [](int) {};
  sigaction(SIGURG, &action, nullptr);
  return start_thread([work = std::move(work)] {
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
    work();
  });
}

void interrupt(std::thread& thread) { pthread_kill(thread.native_handle(), SIGURG); }

}  // namespace fpgacm::os
