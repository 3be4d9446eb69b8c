// A network namespace of the test's own, in which port 4791 is free.
#pragma once

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>

namespace fpgacm::test {

inline bool enter_new_network() {
  if (unshare(CLONE_NEWNET) == 0) return true;
  const uid_t user = geteuid();
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  return (std::ofstream{"/proc/self/uid_map"} << fmt::format("0 {} 1", user) << std::flush).good();
}

}  // namespace fpgacm::test
