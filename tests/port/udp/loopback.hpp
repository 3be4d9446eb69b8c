// The built program at 127.0.0.1 and its peer at 127.0.0.2, in a network of the test's own.
#pragma once

#include <gtest/gtest.h>

#include "support/network.hpp"
#include "support/process.hpp"

namespace fpgacm::test {

class OnLoopback : public testing::Test {
 protected:
  void SetUp() override { ENTER_OWN_NETWORK(); }

  void start_peer(Arguments words) {
    words.insert(words.begin(), FPGACM_PROGRAM);
    words.insert(words.end(), {"--transport", "udp", "--bind", "127.0.0.2"});
    peer.emplace(Launch{words});
    ASSERT_TRUE(peer->wait_for_line("listening"));
  }

  static Launch connect(Arguments words) {
    words.insert(words.begin(), {FPGACM_PROGRAM, "connect", "127.0.0.2", "--transport", "udp",
                                 "--bind", "127.0.0.1"});
    return {words};
  }

  std::optional<Process> peer;
};

}  // namespace fpgacm::test
