// Captures that lack a run of frames, a direction or a clock.
#include "tools/evidence/dialogue.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;

// Frames 1 to 9 are a connection with two WRITEs, and 10 to 18 another with its QPNs and PSNs.
Capture reconnect_without(int first, int last) {
  Capture capture{source_root() / "tests/samples/faults/healthy-reconnect.pcap"};
  capture.records.erase(capture.records.begin() + first - 1, capture.records.begin() + last);
  return capture;
}

TEST(AMissedReconnect, IsNoFault) {
  for (int first = 3; first <= 9; ++first) {
    for (int last = 9; last <= 16; ++last) {
      EXPECT_THAT(reconnect_without(first, last).explained(), has_no_fault())
          << first << " to " << last;
    }
  }
  EXPECT_THAT(reconnect_without(4, 9).explained(), says("note capture_missed", 6));
}

TEST(AMissedReconnect, ShowsInTheRespondersCountOfMessages) {
  Capture capture = reconnect_without(8, 12);
  capture.records.resize(11);
  EXPECT_THAT(capture.explained(), AllOf(has_no_fault(), says("note capture_missed", 8)));
}

TEST(AMissedReconnect, IsNotAssumedWithNoSignOfIt) {
  Capture capture = reconnect_without(8, 14);
  capture.records.resize(9);
  EXPECT_THAT(capture.explained(), says("fault psn_reused", 8));
}

TEST(OneDirection, ShowsALookupAnsweredByTheDatagramsThatFollow) {
  EditedTrace trace{"udaddy.pcap"};
  trace.keep({1, 3});
  EXPECT_THAT(Capture{trace}.explained(), AllOf(has_no_fault(), says("note one_direction", 1)));
  trace.packets.push_back(trace.packets.front());
  trace.packets.back().time = trace[2].time + std::chrono::seconds{1};
  EXPECT_THAT(Capture{trace}.explained(), says("fault sidr_unanswered", 1));
}

TEST(OneDirection, CannotTellRnrNaksFromSilence) {
  const auto repeated = [](std::uint8_t opcode, bool follows_another) {
    Dialogue talk{Scene{}};
    if (follows_another) talk.send(0);
    for (int tries = 0; tries < 6; ++tries) talk.send(1, opcode);
    return talk.explained();
  };
  EXPECT_THAT(repeated(Dialogue::kSend, true),
              AllOf(has_no_fault(), says("note one_direction", 1)));
  EXPECT_THAT(repeated(Dialogue::kSend, false), says("fault never_acknowledged", 1));
  EXPECT_THAT(repeated(Dialogue::kWrite, true), says("fault never_acknowledged", 2));
}

TEST(AClockThatStandsStill, LeavesAnUnansweredRequestUnchecked) {
  // The second WRITE's ACK is left out, and the connection is then closed.
  Capture capture = reconnect_without(10, 18);
  capture.records.erase(capture.records.begin() + 6);
  EXPECT_FALSE(capture.explained().admits_limits());
  for (Record& each : capture.records) each.time = {};
  EXPECT_THAT(capture.explained(), AllOf(has_no_fault(), says("note ends_midway", 6)));
}

}  // namespace
}  // namespace fpgacm::test
