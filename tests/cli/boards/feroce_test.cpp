// --exchange feroce, against each trap of the control port.
#include "cli/boards/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

class Feroce : public OtherBoard {
 protected:
  [[nodiscard]] Launch generate(Arguments words = {}) const {
    words.insert(words.end(), {"--generate", "3000", "--messages", "30"});
    return receive("feroce", words);
  }
  /// For a test that waits for a retry, which is not to hasten the rest.
  [[nodiscard]] Launch generate_impatiently() const {
    return generate({"--timeout", "2000", "--liveness", "60000"});
  }

  static void expect_left_clean(FeroceBoard& board) {
    board.stop();
    EXPECT_THAT(board.control.open, IsEmpty());
    EXPECT_FALSE(board.control.is_wedged);
    EXPECT_EQ(board.sender.other_packets(), 0U);
  }

  void crash_a_host() const {
    Process host{receive("feroce", {})};
    next_event(host, "established");
    host.stop(SIGKILL);
  }
};

TEST_F(Feroce, EachLayoutArrivesAtAnyMtuInSpiteOfLoss) {
  std::size_t mtu = 256;
  for (const std::string layout : {"sends", "slots", "writes"}) {
    SCOPED_TRACE(layout);
    FeroceBoard board{kBoard, {.mtu = std::exchange(mtu, mtu * 4), .lost_packets = {3, 22, 29}}};
    ASSERT_TRUE(succeeded(run(generate({"--layout", layout}))));
    EXPECT_TRUE(contents_of(file) == counters(90000));
    expect_left_clean(board);
    EXPECT_THAT(board.sender.acked_qpns, ElementsAre(256));
  }
}

TEST_F(Feroce, SeveralBoardsHaveAFileEach) {
  FeroceBoard first{kBoard};
  FeroceBoard second{kOtherBoard};
  file = folder.file("{peer}.bin");
  ASSERT_TRUE(succeeded(run(generate({kOtherBoard}))));
  EXPECT_TRUE(left_in("127.0.0.2.bin") == counters(90000));
  EXPECT_TRUE(left_in("127.0.0.3.bin") == counters(90000));
  expect_left_clean(first);
  expect_left_clean(second);
}

TEST_F(Feroce, TheQueuePairIsClosedHoweverTheRunEnds) {
  FeroceBoard board{kBoard};
  expect_failure(run(generate({"--slot-size", "1000"})), "longer than a slot");
  expect_failure(run(generate({"--on-connect", "exit $((FPGACM_PEER_QPN - 250))"})), "status 7");
  Process host{receive("feroce", {})};
  next_event(host, "established");
  expect_failure(host.stop(SIGINT), "interrupted");
  expect_left_clean(board);
}

TEST_F(Feroce, AGeneratorThatSendsNothingFailsTheRun) {
  FeroceBoard board{kBoard, {.ignores_start = true}};
  expect_failure(run(generate({"--liveness", "100"})), "100 ms");
  expect_left_clean(board);
}

TEST_F(Feroce, TheQueuePairThatARetryOpensIsClosed) {
  FeroceBoard board{kBoard, {.late_reply = 0}};
  EXPECT_TRUE(succeeded(run(generate_impatiently())));
  expect_left_clean(board);
}

TEST_F(Feroce, ALostReplyIsToldOfAndACloseIsRepeated) {
  FeroceBoard board{kBoard, {.lost_replies = {0, 2}}};
  const Outcome outcome = run(generate_impatiently());
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.err, HasSubstr("besides its QPN 0x000101 may stay taken"));
  board.stop();
  EXPECT_THAT(board.control.open, ElementsAre(Key(256)));
}

TEST_F(Feroce, ABoardThatSeemsSilentIsAskedOnlyTwice) {
  FeroceBoard board{kBoard, {.lost_replies = {0, 1, 2, 3}}};
  expect_failure(run(generate({"--timeout", "200"})), "did not answer an open");
  board.stop();
  EXPECT_EQ(board.control.open.size(), 2U);
}

TEST_F(Feroce, ARefusalsStaleFieldsAreNotBelieved) {
  FeroceBoard board{kBoard, {.queue_pairs = 1}};
  crash_a_host();
  const Outcome refused = run(generate());
  expect_failure(refused, "has no queue pair free");
  EXPECT_THAT(refused.err, HasSubstr("--close-qpn"));
  expect_failure(run(generate({"--close-qpn", "300"})), "has no QPN 0x00012c");
  board.stop();
  EXPECT_THAT(board.control.open, ElementsAre(Key(256)));
}

TEST_F(Feroce, WhatACrashedHostLeftCanBeClosed) {
  FeroceBoard board{kBoard, {.queue_pairs = 1}};
  crash_a_host();
  EXPECT_TRUE(succeeded(run(generate({"--close-qpn", "0x100"}))));
  crash_a_host();
  for (int twice = 0; twice < 2; ++twice)
    EXPECT_TRUE(succeeded(run(connect({kBoard, "--exchange", "feroce", "--close-qpn", "256"}))));
  expect_left_clean(board);
}

}  // namespace
}  // namespace fpgacm::test
