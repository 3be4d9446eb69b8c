// Rotation, late boards and --on-connect.
#include <sys/stat.h>

#include <set>

#include "cli/acquisition/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;

class Unattended : public Acquisition {
 protected:
  /// In the test's folder, with the program on PATH.
  [[nodiscard]] Launch with_command(const std::string& command, Arguments words = {}) const {
    words.insert(words.end(), {kBoard, "--receive", "data", "--on-connect", command});
    Launch launch = connect(words);
    launch.folder = folder.path();
    launch.environment = {
        "PATH=" + std::filesystem::path{FPGACM_PROGRAM}.parent_path().string() + ":/usr/bin:/bin",
        "FPGACM_PEER=stale"};
    return launch;
  }
};

TEST_F(Unattended, FilesRotateBySizeAndNoByteFallsBetweenThem) {
  const auto fpga = board({"--send-pattern"});
  const Outcome outcome = run(connect({kBoard, "--receive", folder.file("{peer}/{time}.bin"),
                                       "--rotate", "256K", "--rotate", "1h", "--bytes", "1M"}));
  ASSERT_TRUE(succeeded(outcome));
  const std::vector<json> files = events_in(outcome.out, "file");
  EXPECT_GE(files.size(), 4U);
  std::string all;
  for (const json& each : files) all += contents_of(each["file"]);
  EXPECT_TRUE(all == pattern(0, 1U << 20U));
}

TEST_F(Unattended, FilesRotateByTime) {
  const auto fpga = board({"--send-pattern", "--rate", "100K"});
  Process host{connect({kBoard, "--receive", folder.file("{time}"), "--rotate", "0.2s"})};
  std::set<json> names;
  for (int i = 0; i < 3; ++i) names.insert(next_event(host, "file")["file"]);
  EXPECT_EQ(names.size(), 3U);
  EXPECT_TRUE(succeeded(host.stop()));
}

TEST_F(Unattended, BadRotationsAreRefused) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"10m"}, "Write 10min for the time, or 10M for the size"},
      {{"0s"}, "neither a size nor a time"},
      {{"5ms"}, "neither a size nor a time"},
      {{"99999999h"}, "up to ten years"},
      {{"1G", "--rotate", "2G"}, "one size and one time"},
      {{"1s", "--rotate", "1min"}, "one size and one time"},
      {{"1G"}, "needs {time}"}};
  for (auto [words, cause] : cases) {
    words.insert(words.begin(), {kBoard, "--receive", file, "--rotate"});
    const Outcome outcome = run(connect(words));
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_THAT(run(connect({kBoard, "--on-connect", "true"})).err, HasSubstr("only for streams"));
}

TEST_F(Unattended, ABoardThatBootsLateIsWaitedFor) {
  Process host{
      connect({kBoard, "--receive", file, "--reconnect", "--timeout", "1000", "--bytes", "100K"})};
  EXPECT_EQ(next_event(host, "waiting")["peer"], kBoard);
  const auto fpga = board({"--send-pattern"});
  ASSERT_TRUE(succeeded(host.finish()));
  EXPECT_EQ(expect_pattern_in(file), 100U << 10U);
}

TEST_F(Unattended, ABoardThatRebootsGetsItsRegistersAgain) {
  const Arguments source{"--send-pattern", "--rate", "100K", "--registers", "4K",
                         "--guid",         "0xabc"};
  Launch launch = with_command("fpgacm write $FPGACM_PEER 0x10 77 && echo $FPGACM_GUID >>guids",
                               {"--reconnect", "--allow-gaps"});
  // Not the address that the command takes by itself.
  std::ranges::replace(launch.arguments, std::string{"127.0.0.1"}, std::string{"127.0.0.9"});
  auto fpga = board(source);
  Process host{launch};
  const auto expect_set_up = [&] {
    next_event(host, "established");
    EXPECT_EQ(event_in(run(at("127.0.0.1", {"read", kBoard, "0x10"})), "read")["words"][0], 77);
  };
  expect_set_up();
  await_data(host);
  fpga->stop();
  fpga = board(source);
  EXPECT_EQ(next_event(host, "gap")["file"], "data");
  expect_set_up();
  const Outcome outcome = host.stop();
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_EQ(contents_of(folder.file("guids")), "0x0000000000000abc\n0x0000000000000abc\n");
  EXPECT_THAT(outcome.err, HasSubstr("--on-connect for 127.0.0.2: wrote 0x0000004d"));
  for (const std::string& line : lines_of(outcome.out)) {
    EXPECT_THAT(json::parse(line).at("time").get<std::string>(),
                testing::MatchesRegex("2[0-9]{3}-[-0-9]{5}T[:0-9]{8}\\.[0-9]{6}Z"));
  }
}

TEST_F(Unattended, TheCommandInheritsNothingOfOurs) {
  const auto fpga = board({"--send-pattern"});
  const Outcome outcome = run(
      in_shell(R"(trap '' CHLD; exec "$@" 7</dev/zero </dev/zero)",
               with_command(R"sh(echo $(ls /proc/self/fd) $(readlink /proc/self/fd/0) $FPGACM_PEER
          printf 'a\033b'; exec grep -E 'Sig(Blk|Ign)' /proc/self/status >signals)sh",
                            {"--bytes", "8"})));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr(": 0 1 2 3 /dev/null 127.0.0.2\n"),  // 3 is ls's own.
                                 HasSubstr("a\\x1bb\n")));
  // The C library keeps signals 32 and 33 for itself.
  EXPECT_THAT(contents_of(folder.file("signals")),
              testing::MatchesRegex("SigBlk:\t0{16}\nSigIgn:\t0{7}[01][08]0{7}\n"));
}

TEST_F(Unattended, ACommandThatFailsStartsNoStreamAndIsTriedAgainOnRequest) {
  const auto fpga = board({"--send-pattern"});
  const Outcome failed = run(with_command("exit 3"));
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("--on-connect ended with status 3"));
  EXPECT_FALSE(std::filesystem::exists(folder.file("data")));
  const Outcome again =
      run(with_command("test -e once || { >once; false; }", {"--reconnect", "--bytes", "8"}));
  EXPECT_TRUE(succeeded(again));
  EXPECT_THAT(event_in(again, "waiting")["why"].get<std::string>(), HasSubstr("status 1"));
}

TEST_F(Unattended, AStopKillsTheCommandAndItsChildren) {
  const auto fpga = board({"--send-pattern"});
  const std::string pipe = folder.file("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  Process host{with_command("trap '' TERM; sleep 1000 >pipe & wait")};
  std::ifstream held{pipe};
  const Outcome outcome = host.stop();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("stopped before it had connected"));
  EXPECT_EQ(held.get(), EOF);
}

TEST_F(Unattended, AFifoWithNoReaderHoldsUpNeitherAnotherBoardNorAStop) {
  const auto first = board({"--send-pattern"});
  const auto second = board({"--send-pattern", "--bytes", "1M"}, kOtherBoard);
  ASSERT_EQ(mkfifo((file + "-" + kBoard).c_str(), 0600), 0);
  Process host{connect({kBoard, kOtherBoard, "--receive", file + "-{peer}"})};
  EXPECT_EQ(next_event(host, "received")["bytes"], 1 << 20);
  const Outcome outcome = host.stop();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(event_in(outcome, "failed")["peer"], kBoard);
}

TEST_F(Unattended, ADiskThatIsLowIsToldOfOnceForAllItsBoards) {
  const auto first = board({"--send-pattern", "--rate", "1M"});
  const auto second = board({"--send-pattern", "--rate", "1M"}, kOtherBoard);
  Launch launch = in_shell(R"(mkdir disk; mount -t tmpfs -o size=8M none disk && exec "$@")",
                           connect({kBoard, kOtherBoard, "--receive", "disk/{peer}"}));
  launch.arguments.insert(launch.arguments.begin(), {"unshare", "--mount"});
  const Outcome outcome = run(launch);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
  std::set<json> told_of;
  for (const json& each : events_in(outcome.out, "disk_low")) told_of.insert(each["file"]);
  EXPECT_EQ(told_of.size(), 1U) << outcome.out;
}

}  // namespace
}  // namespace fpgacm::test
