// Leaving a test that cannot run. Both macros work in a test's body and in SetUp().
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/traces.hpp"

namespace fpgacm::test {

inline bool running_in_ci() {
  const char* ci = std::getenv("CI");
  return ci != nullptr && std::string_view{ci} == "true";
}

inline bool expects_public_traces() {
  return std::getenv("FPGACM_PUBLIC_TRACES") != nullptr ||
         std::filesystem::exists(source_root().parent_path() / "shared");
}

}  // namespace fpgacm::test

/// Skips with the reason. With CI=true it fails instead, so that CI cannot pass by doing nothing.
#define SKIP_UNLESS(condition, reason)                                              \
  do {                                                                              \
    if (condition) break;                                                           \
    if (::fpgacm::test::running_in_ci()) FAIL() << "CI may not skip: " << (reason); \
    GTEST_SKIP() << (reason);                                                       \
  } while (false)

/// Other people's captures are not part of the repository, so a clone alone may skip even in CI.
#define SKIP_WITHOUT_PUBLIC_TRACES()                                             \
  do {                                                                           \
    const std::filesystem::path folder = ::fpgacm::test::public_traces();        \
    if (std::filesystem::is_directory(folder)) break;                            \
    const std::string reason = "no third-party captures in " + folder.string() + \
                               "; FPGACM_PUBLIC_TRACES names another folder";    \
    SKIP_UNLESS(!::fpgacm::test::expects_public_traces(), reason);               \
    GTEST_SKIP() << reason;                                                      \
  } while (false)
