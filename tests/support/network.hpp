// A network namespace of the test's own, so that its traffic reaches nobody else.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <string>

#include "support/process.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {

/// Its loopback interface starts down.
inline bool enter_new_network() {
  if (unshare(CLONE_NEWNET) == 0) return true;
  const std::string mapping = "0 " + std::to_string(geteuid()) + " 1";
  const std::string group_mapping = "0 " + std::to_string(getegid()) + " 1";
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return false;
  // With no group of its own there, it could make no file on a disk that it mounts.
  std::ofstream{"/proc/self/setgroups"} << "deny";
  std::ofstream{"/proc/self/gid_map"} << group_mapping;
  return (std::ofstream{"/proc/self/uid_map"} << mapping << std::flush).good();
}

}  // namespace fpgacm::test

/// Enters a new network and brings its loopback interface up, or else leaves as SKIP_UNLESS does.
#define ENTER_OWN_NETWORK()                                                                \
  do {                                                                                     \
    SKIP_UNLESS(!::fpgacm::test::find_program("ip").empty(), "iproute2 is not installed"); \
    SKIP_UNLESS(::fpgacm::test::enter_new_network(),                                       \
                "this user may not make a network namespace");                             \
    ASSERT_EQ(::fpgacm::test::run({{"ip", "link", "set", "lo", "up"}}).status, 0);         \
  } while (false)
