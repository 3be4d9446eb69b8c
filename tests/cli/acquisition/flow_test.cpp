// Pipes, losses, long runs and many boards.
#include <algorithm>
#include <cstdlib>
#include <map>

#include "cli/acquisition/fixture.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

void expect_pattern_between_gaps(const std::string& file, const std::string& output,
                                 const std::string& cause) {
  const std::vector<json> gaps = events_in(output, "gap");
  EXPECT_TRUE(std::ranges::any_of(gaps, [&](const json& gap) { return gap["cause"] == cause; }));
  std::string expected;
  std::uint64_t offset = 0;
  for (const json& gap : gaps) {
    expected += pattern(offset, gap["offset"].get<std::uint64_t>() - offset);
    EXPECT_EQ(gap["file_offset"], expected.size());
    offset = gap["offset"].get<std::uint64_t>() + gap["length"].get<std::uint64_t>();
  }
  const json received = events_in(output, "received").at(0);
  EXPECT_EQ(received["lost_bytes"], offset - expected.size());
  expected += pattern(offset, received["bytes"].get<std::size_t>() - expected.size());
  EXPECT_TRUE(contents_of(file) == expected);
}

TEST_F(Acquisition, GoesFromStandardInputToStandardOutput) {
  const std::string sent = pattern(0, 1'000'003);
  std::ofstream{file} << sent;
  const auto fpga =
      listening(in_shell(R"(exec "$@" < <(cat run))", at(kBoard, {"device", "--send", "-"})));
  const Outcome outcome = run(connect({kBoard, "--receive", "-"}));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(outcome.out == sent);
  EXPECT_EQ(events_in(outcome.err, "received").size(), 1U);
}

TEST_F(Acquisition, FindsTheFirstByteThatIsNotThePatterns) {
  std::ofstream{file} << pattern(0, 70'000) << 'x';
  const auto fpga = board({"--send", file});
  const Outcome outcome = run(connect({kBoard, "--verify-pattern"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("byte 70000 of the stream is 0x78"));
}

TEST_F(Acquisition, OneBoardThatFailsDoesNotStopAnother) {
  const auto fpga = board({"--send-pattern", "--rate", "200K", "--bytes", "600K"});
  const auto mute = board({}, kOtherBoard);
  const Outcome outcome = run(connect({kOtherBoard, kBoard, "--receive", file + "-{peer}"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("1 of 2 streams failed"));
  EXPECT_EQ(expect_pattern_in(file + "-" + kBoard), 600U << 10U);
  EXPECT_FALSE(std::filesystem::exists(file + "-" + kOtherBoard));
}

TEST_F(Acquisition, EachGapOnUcHasItsPlaceInTheFile) {
  SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
  ASSERT_TRUE(succeeded(run({{"nft", R"(table ip loss { chain in {
      type filter hook input priority 0;
      ip daddr 127.0.0.1 meta length > 1000 numgen inc mod 37 == 20 drop; }; })"}})));
  const auto fpga = board({"--send-pattern", "--rate", "2M"});
  const Outcome outcome = run(connect({kBoard, "--receive", file, "--qp-type", "uc", "--buffer",
                                       "64K", "--bytes", "2M", "--allow-gaps"}));
  ASSERT_TRUE(succeeded(outcome));
  expect_pattern_between_gaps(file, outcome.out, "lost");
}

TEST_F(Acquisition, AFreeRunningBoardOverrunsAReaderThatStalls) {
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  const Outcome outcome =
      run(in_shell(R"("$@" | { head -c 1; sleep 2; cat; } >run)",
                   connect({kBoard, "--receive", "-", "--free-running", "--buffer", "128K",
                            "--bytes", "1M", "--allow-gaps"})));
  ASSERT_TRUE(succeeded(outcome));
  expect_pattern_between_gaps(file, outcome.err, "overrun");
}

TEST_F(Acquisition, AReaderMayStopForTwentySeconds) {
  const auto fpga = board({"--send-pattern", "--bytes", "8M"});
  const Outcome outcome = run(in_shell(R"("$@" | { sleep 20; cat >run; })",
                                       connect({kBoard, "--receive", "-", "--verify-pattern"})));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(expect_pattern_in(file), 8U << 20U);
  EXPECT_EQ(events_in(outcome.err, "received").at(0)["counters"]["ring.high_water"], 4 << 20);
}

// FPGACM_LONG_STREAM_MIB shortens it, for a build that is not optimised.
TEST_F(Acquisition, TenGibibytesArriveVerifiedInFlatMemory) {
  constexpr long kMostGrowthKib = 16 << 10;
  const char* wanted = std::getenv("FPGACM_LONG_STREAM_MIB");
  const std::uint64_t size = (wanted != nullptr ? std::stoull(wanted) : 10'240) << 20U;
  const auto fpga = board({"--send-pattern"});
  const auto peak_kib = [&](std::uint64_t bytes) {
    Launch launch = connect({kBoard, "--verify-pattern", "--bytes", std::to_string(bytes)});
    launch.arguments.insert(launch.arguments.begin(), {"python3", "-c", R"(
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))"});
    const Outcome outcome = Process{launch}.finish(10 * kPatience);
    EXPECT_EQ(event_in(outcome, "received")["bytes"], bytes);
    return std::stol(lines_of(outcome.out).back());
  };
  const long of_a_short_stream = peak_kib(8U << 20U);
  EXPECT_LT(peak_kib(size), of_a_short_stream + kMostGrowthKib);
}

TEST_F(Acquisition, OneOfSixteenBoardsRebootsAndTheOthersLoseNothing) {
  const Arguments source{"--send-pattern", "--rate", "128K"};
  std::map<std::string, std::unique_ptr<Process>> boards;
  Arguments words{"--receive", file + "-{peer}", "--reconnect", "--allow-gaps", "--verify-pattern"};
  for (int i = 2; i < 18; ++i) {
    words.insert(words.begin(), "127.0.0." + std::to_string(i));
    boards[words.front()] = board(source, words.front());
  }
  Process host{connect(words)};
  const auto await_more_than = [&](const json& bytes) {
    for (json row; row["peer"] != kBoard || row["bytes"] <= bytes;) {
      row = next_event(host, "progress");
    }
  };
  await_more_than(0);
  boards[kBoard]->stop(SIGKILL);
  boards[kBoard] = board(source);
  const json gap = next_event(host, "gap");
  await_more_than(gap["file_offset"]);
  const Outcome outcome = host.stop(SIGINT);

  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(events_in(outcome.out, "gap").size(), 1U);
  EXPECT_EQ(gap["peer"], kBoard);
  EXPECT_EQ(gap["cause"], "break");
  const std::vector<json> ends = events_in(outcome.out, "received");
  ASSERT_EQ(ends.size(), 16U);
  for (const json& end : ends) {
    const std::string peer = end["peer"];
    const std::size_t before = peer == kBoard ? gap["file_offset"].get<std::size_t>() : 0;
    const std::size_t after = end["bytes"].get<std::size_t>() - before;
    EXPECT_GT(after, 0U) << peer;
    EXPECT_TRUE(contents_of(file + "-" + peer) == pattern(0, before) + pattern(0, after)) << peer;
  }
}

}  // namespace
}  // namespace fpgacm::test
