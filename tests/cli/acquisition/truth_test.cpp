// Status 0 and "nothing lost" are claims, and no run destroys another.
#include <sys/stat.h>

#include "cli/acquisition/fixture.hpp"
#include "support/skip.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::Not;

class Truth : public Acquisition {
 protected:
  void SetUp() override {
    SKIP_UNLESS(!find_program("nft").empty(), "nftables is not installed");
    Acquisition::SetUp();
  }

  static void drop(const std::string& condition) {
    ASSERT_TRUE(succeeded(run({{"nft",
                                "table ip loss { chain in { type filter hook input priority 0; "
                                "ip daddr 127.0.0.1 " +
                                    condition + " drop; }; }"}})));
  }
  static void expect_no_claim(const Outcome& outcome, const std::string& cause) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(Not(HasSubstr("nothing lost")), Not(HasSubstr("verified"))));
  }
};

TEST_F(Truth, NoDataIsNotVerifiedAndReplacesNothing) {
  const std::string source = folder.file("source");
  ASSERT_EQ(mkfifo(source.c_str(), 0600), 0);
  const auto fpga = board({"--send", source});
  expect_no_claim(run(in_words(connect({kBoard, "--receive", file, "--verify-pattern", "--duration",
                                        "1.2", "--allow-gaps"}))),
                  "no byte came");
  EXPECT_EQ(contents_of(file), "older");
}

TEST_F(Truth, AnEmptyFileIsWholeButNotVerified) {
  const auto fpga = board({"--send", "/dev/null"});
  const Outcome outcome = run(in_words(connect({kBoard, "--verify-pattern"})));
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, Not(HasSubstr("verified")));
}

TEST_F(Truth, ABoardThatDiesJustAheadOfTheEndFailsTheRun) {
  for (const char* type : {"rc", "uc"}) {
    const auto fpga = board({"--send-pattern", "--rate", "1M"});
    Process host{connect({kBoard, "--receive", file, "--qp-type", type, "--liveness", "2000"})};
    await_data(host);
    fpga->stop(SIGKILL);
    expect_kept(host.stop(SIGINT), "2000 ms");
  }
}

TEST_F(Truth, OnUcLossThatLastsToTheEndIsCounted) {
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  Process host{connect({kBoard, "--receive", file, "--qp-type", "uc"})};
  await_data(host);
  drop("meta length > 400");
  next_event(host, "gap");
  const Outcome outcome = host.stop(SIGINT);
  expect_kept(outcome, "missing, in");
  const json counts = event_in(outcome, "incomplete");
  EXPECT_GT(counts["lost_bytes"], 0);
  EXPECT_EQ(counts["bytes"], expect_pattern_in(counts["file"]));
}

TEST_F(Truth, AFileWithHolesDoesNotTakeItsName) {
  drop("meta length > 1000 numgen inc mod 20 == 10");
  const auto fpga = board({"--send-pattern", "--rate", "4M", "--bytes", "4M"});
  expect_no_claim(run(in_words(connect({kBoard, "--receive", file, "--qp-type", "uc"}))),
                  "of 4194304 bytes");
  EXPECT_EQ(contents_of(file), "older");
}

TEST_F(Truth, AFileThatStartsAgainAfterABreakDoesNotTakeItsName) {
  const Arguments source{"--send-pattern", "--rate", "1M", "--bytes", "2M"};
  auto fpga = board(source);
  Process host{connect({kBoard, "--receive", file, "--reconnect"})};
  await_data(host);
  fpga->stop();
  fpga = board(source);
  const Outcome outcome = host.finish();
  expect_no_claim(outcome, "the connection broke once");
  EXPECT_EQ(events_in(outcome.out, "established").size(), 2U);
  EXPECT_EQ(contents_of(file), "older");
}

TEST_F(Truth, DurationCutsAStreamOfKnownLength) {
  const auto fpga = board({"--send-pattern", "--rate", "1M", "--bytes", "1G"});
  expect_kept(run(connect({kBoard, "--receive", file, "--duration", "0.3"})),
              "short of the length that was announced");
}

TEST_F(Truth, ABoardThatPausesForLongerThanTheTimeoutIsAlive) {
  const auto fpga = board({"--send-pattern", "--rate", "1", "--bytes", "3"});
  EXPECT_TRUE(succeeded(run(connect({kBoard, "--receive", file, "--timeout", "600"}))));
  EXPECT_EQ(expect_pattern_in(file), 3U);
}

TEST_F(Truth, AFileThatHoldsDataIsRefusedBeforeAnythingIsSentOrWritten) {
  const std::string capture = folder.file("capture");
  std::ofstream{file + "-" + kOtherBoard} << "older";
  for (Arguments words : {Arguments{kBoard, "--receive", file},
                          Arguments{kBoard, kOtherBoard, "--receive", file + "-{peer}"}}) {
    words.insert(words.begin(), {"connect", "--record", capture});
    const Outcome outcome = run(at("127.0.0.1", words));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("already holds 5 bytes"), HasSubstr("--overwrite")));
  }
  EXPECT_EQ(contents_of(file), "older");
  EXPECT_FALSE(std::filesystem::exists(capture));
}

TEST_F(Truth, AStalledPipeHoldsUpNeitherTheLogNorAnotherBoard) {
  const auto first = board({"--send-pattern"});
  const auto second = board({"--send-pattern", "--bytes", "20M"}, kOtherBoard);
  const std::string pipe = file + "-" + kBoard;
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process host{connect({kBoard, kOtherBoard, "--receive", file + "-{peer}", "--workers", "2"})};
  const std::ifstream reader{pipe};
  EXPECT_EQ(next_event(host, "received")["bytes"], 20 << 20);
  json row = next_event(host, "progress");
  while (row["peer"] != kBoard) row = next_event(host, "progress");
  EXPECT_GT(row["ring_fill"], 0);
}

TEST_F(Truth, ACpuThatCannotBeHadIsRefused) {
  const auto fpga = board({"--send-pattern", "--rate", "1M"});
  const Outcome refused = run(connect({kBoard, "--verify-pattern", "--cpu", "1000"}));
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("cannot be pinned to CPU 1000"));
}

}  // namespace
}  // namespace fpgacm::test
