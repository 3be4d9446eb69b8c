// Running fpgacm from a test on either rig. The test's target defines FPGACM_PROGRAM.
#pragma once

#include <gtest/gtest.h>

#include "support/process.hpp"

namespace fpgacm::test {

/// `fpgacm WORDS --json`, with time enough for a guest that is emulated on a busy machine.
inline Arguments fpgacm(Arguments words) {
  words.insert(words.begin(), FPGACM_PROGRAM);
  words.insert(words.end(), {"--json", "--timeout", "20000"});
  return words;
}

inline testing::AssertionResult succeeded(const Outcome& outcome) {
  if (outcome.status == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit status " << outcome.status << "\n"
                                     << outcome.out << outcome.err;
}

}  // namespace fpgacm::test
