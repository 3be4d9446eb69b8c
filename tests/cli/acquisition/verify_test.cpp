// `fpgacm verify`, of what `connect --receive` has left.
#include "cli/acquisition/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;

class Verifying : public Acquisition {
 protected:
  /// Gives the data files, which are in saved/.
  std::vector<std::string> record(Arguments words) const {
    words.insert(words.end(), {"--receive", folder.file("saved/{peer}-{time}.bin"), "--rotate",
                               "128K", "--bytes", "512K"});
    const Outcome outcome = run(connect(words));
    EXPECT_TRUE(succeeded(outcome));
    std::vector<std::string> files;
    for (const json& each : events_in(outcome.out, "file")) files.push_back(each["file"]);
    return files;
  }

  [[nodiscard]] Outcome verify(const std::string& words) const {
    return run(in_shell(R"("$1" verify )" + words, {{FPGACM_PROGRAM}}));
  }
};

TEST_F(Verifying, AFolderAndAGlobTellTheSameStoryOfEachBoard) {
  const auto first = board({"--send-pattern", "--guid", "0xabc", "--name", "adc\x1b",
                            "--design-version", "0x102", "--registers", "4K"});
  const auto second = board({"--send-pattern"}, kOtherBoard);
  record({kBoard, kOtherBoard});
  std::ofstream{folder.file("saved/log.txt")} << "notes";
  const Outcome outcome = verify("saved");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("127.0.0.2: 524288 bytes in"), HasSubstr("127.0.0.3: 524288 bytes"),
                    HasSubstr("GUID 0x0000000000000abc, named 'adc\\x1b', version 0x102"),
                    HasSubstr("ended cleanly"), HasSubstr("every checksum agrees")));
  for (const char* paths : {"saved/*", "saved/*.bin", "saved/*.jsonl", "saved ./saved saved/*.bin"})
    EXPECT_EQ(verify(paths).out, outcome.out) << paths;
  EXPECT_THAT(verify("saved/*").err, HasSubstr("'saved/log.txt' does not look like a recording"));
  const std::vector<json> runs = events_in(verify("--json saved/127.0.0.3-*").out, "run");
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_EQ(runs[0]["ok"], true);
  EXPECT_EQ(runs[0]["bytes"], 512 << 10);
}

TEST_F(Verifying, AChangedByteAndAMissingFileAreFound) {
  const auto fpga = board({"--send-pattern"});
  const std::vector<std::string> files = record({kBoard});
  ASSERT_GE(files.size(), 3U);
  std::fstream{files[1]}.seekp(1000).put('x');
  const Outcome damaged = verify("saved --json");
  EXPECT_EQ(damaged.status, 1);
  EXPECT_EQ(event_in(damaged, "run")["damage"].size(), 1U);
  std::filesystem::remove(files[1]);
  std::filesystem::remove(files[1] + ".index.jsonl");
  for (const char* paths : {"saved", "saved/*"}) {
    const Outcome missing = verify(paths);
    EXPECT_EQ(missing.status, 1);
    EXPECT_THAT(missing.out, AllOf(HasSubstr("missing"), HasSubstr("not complete")));
  }
}

TEST_F(Verifying, OneFileOfSeveralIsNotCalledACompleteRun) {
  const auto fpga = board({"--send-pattern"});
  const std::string second = record({kBoard}).at(1);
  const Outcome outcome = verify(second);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("file 1 of a longer run"), testing::Not(HasSubstr("complete"))));
  EXPECT_EQ(event_in(verify("--json " + second), "run")["part"], 1);
}

TEST_F(Verifying, EachEventHasATime) {
  const auto fpga = board({"--send-pattern"});
  record({kBoard});
  const Outcome outcome = verify("--json saved run");
  EXPECT_EQ(events_in(outcome.out, "error").size(), 1U);
  for (const std::string& line : lines_of(outcome.out))
    EXPECT_THAT(json::parse(line).value("time", ""), testing::StartsWith("2")) << line;
  const Outcome saved = verify("--json saved");
  EXPECT_EQ(event_in(saved, "run")["time"], events_in(saved.out, "file").back()["ended"]);
}

TEST_F(Verifying, ABoardThatCameLateOrNeverIsToldOf) {
  Process host{
      connect({kBoard, kOtherBoard, "--receive", folder.file("{peer}/{time}.bin"), "--reconnect"})};
  for (const char* peer : {kBoard, kOtherBoard}) {
    const json row = next_event(host, "progress");
    EXPECT_EQ(row["peer"], peer);
    EXPECT_EQ(row["state"], "waiting");
    EXPECT_GT(row["ring_size"], 0);  // Scripts divide by it.
  }
  next_event(host, "progress");
  const auto fpga = board({"--send-pattern", "--rate", "100K"});
  await_data(host);
  host.stop();
  const Outcome late = verify(kBoard);
  EXPECT_TRUE(succeeded(late));
  EXPECT_THAT(late.out, AllOf(testing::ContainsRegex("wait +[1-9][0-9]* s from 2.*Z: [a-z]"),
                              HasSubstr(" s late")));
  const json wait = event_in(verify(std::string{"--json "} + kOtherBoard), "wait");
  EXPECT_LT(wait["time"], wait["ended"]);
  EXPECT_NE(wait["why"], "");
}

TEST_F(Verifying, ASlowSetUpIsToldOfAtTheTimeAndAfterwards) {
  const auto fpga = board({"--send-pattern"});
  Process host{
      in_shell(R"(exec "$@")", connect({kBoard, "--receive", "data", "--bytes", "8", "--on-connect",
                                        "until [ -e go ]; do sleep 0.1; done"}))};
  while (next_event(host, "progress")["state"] != "starting") {
  }
  next_event(host, "progress");
  std::ofstream{folder.file("go")}.close();
  ASSERT_TRUE(succeeded(host.finish()));
  EXPECT_EQ(event_in(verify("--json data"), "wait")["why"], "the board was being set up");
}

TEST_F(Verifying, ABreakAndARecorderThatWasKilledAreToldOf) {
  const Arguments source{"--send-pattern", "--rate", "100K"};
  auto fpga = board(source);
  Process host{connect({kBoard, "--receive", folder.file("data"), "--reconnect"})};
  await_data(host);
  fpga->stop();
  fpga = board(source);
  const json gap = next_event(host, "gap");
  while (next_event(host, "progress")["synced"] <= gap["file_offset"]) {
  }
  host.stop(SIGKILL);
  const Outcome outcome = verify("data");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("a break at byte " + gap["offset"].dump()),
                                 HasSubstr("has no recorded end")));
  EXPECT_EQ(event_in(verify("data --json"), "gap")["file_offset"], gap["file_offset"]);
}

TEST_F(Verifying, WhatCannotBeCheckedIsNoSuccess) {
  std::filesystem::create_directory(folder.file("empty"));
  for (const char* paths : {"", "nothing", "run nothing", "empty", "/dev/zero"})
    EXPECT_EQ(verify(paths).status, 2) << paths;
  const Outcome outcome = verify("run");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("has no index"));
}

}  // namespace
}  // namespace fpgacm::test
