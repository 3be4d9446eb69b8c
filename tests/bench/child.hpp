// A peer in a process of its own, so that its CPU time is not ours.
#pragma once

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>
#include <utility>

#include "bench/bench.hpp"

namespace fpgacm::bench {

class Child {
 public:
  explicit Child(const std::function<void()>& work) {
    std::fflush(stdout);
    pid_ = ::fork();
    require(pid_ >= 0, "a process starts");
    if (pid_ > 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work();
    } catch (const std::exception& error) {
      std::fprintf(stderr, "bench: a peer has stopped: %s\n", error.what());
    }
    ::_exit(1);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  /// Gives what it has used.
  rusage stop() {
    rusage usage{};
    if (pid_ <= 0) return usage;
    ::kill(pid_, SIGKILL);
    ::wait4(std::exchange(pid_, -1), nullptr, 0, &usage);
    return usage;
  }

 private:
  pid_t pid_ = -1;
};

}  // namespace fpgacm::bench
