// What a Linux guest must be able to do with `scripts/board --send-frames`, on either rig.
#pragma once

#include "rig/program.hpp"
#include "rig/rig.hpp"
#include "support/events.hpp"

namespace fpgacm::test {

/// `peer` is the board's address, and any options that go with it.
inline void expect_registers_and_frames(Guest& host, const Arguments& peer) {
  const auto outcome_of = [&](const std::string& command, const Arguments& more) {
    Arguments words{command};
    for (const Arguments* part : {&peer, &more})
      words.insert(words.end(), part->begin(), part->end());
    const Outcome outcome = host.run(fpgacm(words));
    EXPECT_TRUE(succeeded(outcome)) << command;
    return outcome;
  };
  outcome_of("write", {"0xff8", "0xdeadbeef", "17"});
  EXPECT_EQ(event_in(outcome_of("read", {"0xff8", "--bytes", "8"}), "read")["words"],
            json({0xdeadbeef, 17}));
  const json received =
      event_in(outcome_of("connect", {"--verify-pattern", "--bytes", "2M"}), "received");
  EXPECT_GT(received["frames"], 1000);
  EXPECT_EQ(received["gaps"], 0);
}

}  // namespace fpgacm::test
