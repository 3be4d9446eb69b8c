// Leaving a test that cannot run. Both macros work in a test's body and in SetUp().
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "support/traces.hpp"

namespace fpgacm::test {

inline bool running_in_ci() {
  const char* ci = std::getenv("CI");
  return ci != nullptr && std::string_view{ci} == "true";
}

}  // namespace fpgacm::test

/// Skips with the reason. With CI=true it fails instead, so that CI cannot pass by doing nothing.
#define SKIP_UNLESS(condition, reason)                                              \
  do {                                                                              \
    if (condition) break;                                                           \
    if (::fpgacm::test::running_in_ci()) FAIL() << "CI may not skip: " << (reason); \
    GTEST_SKIP() << (reason);                                                       \
  } while (false)

/// Never fails: other people's captures are not part of the repository.
#define SKIP_WITHOUT_PUBLIC_TRACES()                                                 \
  do {                                                                               \
    if (std::filesystem::is_directory(::fpgacm::test::public_traces())) break;       \
    GTEST_SKIP() << "no third-party captures in " << ::fpgacm::test::public_traces() \
                 << "; FPGACM_PUBLIC_TRACES names another folder";                   \
  } while (false)
