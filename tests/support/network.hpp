// A network namespace of the test's own, so that its traffic reaches nobody else.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace fpgacm::test {

/// Its loopback interface starts down.
inline bool enter_new_network() {
  if (unshare(CLONE_NEWNET) == 0) return true;
  const std::string mapping = "0 " + std::to_string(geteuid()) + " 1";
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  return (std::ofstream{"/proc/self/uid_map"} << mapping << std::flush).good();
}

}  // namespace fpgacm::test
