// Frames, from `device --send-frames` into a file.
#include <set>

#include "cli/acquisition/fixture.hpp"

namespace fpgacm::test {
namespace {

/// The lengths of a file's frames, which it checks. Written from the manual, as `pattern` is.
std::vector<std::uint64_t> pattern_frames_in(const std::string& file) {
  const auto field = [&](std::size_t at, std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : file.substr(at, size)) value = value << 8U | std::uint8_t(byte);
    return value;
  };
  std::vector<std::uint64_t> lengths;
  std::string frame;
  for (std::size_t at = 0; at < file.size(); at += 32 + (field(at + 28, 4) + 7) / 8 * 8) {
    const std::uint64_t number = lengths.size();
    EXPECT_EQ(field(at, 4), 0x4646'0000 + number % 4);
    EXPECT_EQ(field(at + 16, 4), number);
    EXPECT_EQ(field(at + 24, 4), frame.size());
    frame += file.substr(at + 32, field(at + 28, 4));
    if (field(at + 4, 1) == 0) continue;
    EXPECT_EQ(field(at + 8, 8), number << 32U | frame.size());
    EXPECT_TRUE(frame == pattern(8 * number, frame.size())) << number;
    lengths.push_back(std::exchange(frame, {}).size());
  }
  EXPECT_EQ(frame.size(), 0U) << "the file ends inside a frame";
  return lengths;
}

TEST_F(Acquisition, AFileKeepsTheBoundariesOfFrames) {
  const auto fpga = board({"--send-frames"});
  const Outcome outcome =
      run(connect({kBoard, "--receive", file, "--verify-pattern", "--bytes", "1M"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::vector<std::uint64_t> lengths = pattern_frames_in(contents_of(file));
  EXPECT_GT(std::set(lengths.begin(), lengths.end()).size(), 100U);
  EXPECT_EQ(events_in(outcome.out, "received").at(0)["frames"], lengths.size());
}

TEST_F(Acquisition, AStopLeavesOutTheFrameThatItCuts) {
  const auto fpga = board({"--send-frames", "--frame-size", "3001", "--rate", "10K"});
  const Outcome outcome = run(connect({kBoard, "--receive", file, "--duration", "1"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string saved = contents_of(file);
  const json received = events_in(outcome.out, "received").at(0);
  EXPECT_EQ(received["frames"], pattern_frames_in(saved).size());
  EXPECT_EQ(received["bytes"], saved.size());
  EXPECT_EQ(outcome.err.find("left out") != std::string::npos,
            received["counters"]["stream.bytes"] > saved.size());
}

TEST_F(Acquisition, ARunWithNoWholeFrameFailsAndItsFileSaysSo) {
  const auto fpga = board({"--send-frames", "--frame-size", "10M", "--rate", "100K"});
  const Outcome outcome = run(connect({kBoard, "--receive", file, "--duration", "0.3"}));
  EXPECT_EQ(outcome.status, 1);
  const std::string kept = contents_of(events_in(outcome.out, "incomplete").at(0)["file"]);
  ASSERT_GT(kept.size(), 64U);
  EXPECT_EQ(kept.substr(kept.size() - 32),
            std::string("FF\0\0\x40\x03", 6) + std::string(26, '\0'));
}

TEST_F(Acquisition, FramesComeAtAnyRateAndOnUc) {
  const auto fpga =
      board({"--send-frames", "--frame-size", "100", "--bytes", "300", "--rate", "1K"});
  const Outcome outcome = run(connect({kBoard, "--receive", file, "--qp-type", "uc"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(pattern_frames_in(contents_of(file)), testing::ElementsAre(100, 100, 100));
}

TEST_F(Acquisition, FramesThatAnOverrunTookAreCounted) {
  const auto fpga = board({"--send-frames"});
  const Outcome outcome =
      run(in_shell(R"("$@" | { sleep 0.5; cat >/dev/null; })",
                   connect({kBoard, "--receive", "-", "--free-running", "--verify-pattern",
                            "--buffer", "256K", "--bytes", "1M"})));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("frames? (is|are) missing"));
  std::uint64_t told = 0;
  for (const json& gap : events_in(outcome.err, "gap")) told += gap.value("frames", 0U);
  EXPECT_EQ(events_in(outcome.err, "incomplete").at(0)["lost_frames"], told);
}

}  // namespace
}  // namespace fpgacm::test
