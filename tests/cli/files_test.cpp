// The files and pipes that the program reads and writes.
#include <gmock/gmock.h>

#include "support/contents.hpp"
#include "support/network.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  void SetUp() override {
    ENTER_OWN_NETWORK();
    ASSERT_EQ(shell(R"(cp "$1" in.pcap; chmod u+w in.pcap; ln in.pcap hard; ln -s in.pcap soft;
                       ln -s new dangling; mkdir sub)")
                  .status,
              0);
  }

  // The program is $0, and a capture $1.
  [[nodiscard]] Launch launch(const std::string& script) const {
    return {{"sh", "-c", script, FPGACM_PROGRAM, linux_trace("rping")}, {}, folder.path()};
  }
  [[nodiscard]] Outcome shell(const std::string& script) const { return run(launch(script)); }

  TempFolder folder;
};

TEST_F(Files, NoOutputOverwritesAnInputByAnySpelling) {
  for (const std::string command :
       {"device --transport udp --bind 127.0.0.2 --send in.pcap --record ",
        "replay in.pcap --to 127.0.0.2 --transport udp --record ", "explain in.pcap --svg ",
        "explain - <in.pcap --svg "}) {
    for (const char* spelling : {"in.pcap", "./sub/../in.pcap", "hard", "soft", "$PWD/in.pcap"}) {
      const Outcome outcome = shell("$0 " + command + spelling);
      EXPECT_EQ(outcome.status, 2) << command << spelling;
      EXPECT_THAT(outcome.err, testing::ContainsRegex("the same file|the trace itself"));
      ASSERT_EQ(contents_of(folder.file("in.pcap")), contents_of(linux_trace("rping")));
    }
  }
}

TEST_F(Files, NorAnotherOutputThatIsYetToBeMade) {
  for (const std::string command :
       {"connect 127.0.0.2 --receive new", "check 127.0.0.2 --junit new"}) {
    for (const char* spelling : {"new", "sub/../new", "dangling"}) {
      const Outcome outcome = shell("$0 " + command + " --transport udp --record " + spelling);
      EXPECT_EQ(outcome.status, 2) << command << spelling;
      EXPECT_THAT(outcome.err, HasSubstr("the same file"));
    }
  }
  EXPECT_FALSE(std::filesystem::exists(folder.file("new")));
}

TEST_F(Files, ARecordingReplacesNoDataUnlessToldTo) {
  // The link has no other end, so that command is refused before it opens its port.
  for (const std::string command :
       {"demo", "connect 127.0.0.2 --transport udp", "check 127.0.0.2 --transport udp",
        "device --transport udp --bind 127.0.0.2", "listen --link unix:cable --guid 0x1"}) {
    const Outcome outcome = shell("$0 " + command + " --record soft");
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("already holds"), HasSubstr("--overwrite")));
    ASSERT_EQ(contents_of(folder.file("in.pcap")), contents_of(linux_trace("rping")));
  }
  const Outcome allowed = shell(R"(set -e
      : >empty; $0 demo --record empty; $0 demo --record /dev/null
      yes | head -c 3M >long; $0 demo --record long --overwrite; $0 explain long)");
  EXPECT_EQ(allowed.status, 0) << allowed.err;
}

TEST_F(Files, CheckKeepsTheTracesOfEarlierRuns) {
  // It fails, since it also has the service that the scenario takes for unknown.
  Process device{
      launch("exec $0 device --transport udp --bind 127.0.0.2 --service-id 1 --service-id 0x5a5b")};
  ASSERT_TRUE(device.wait_for_line("listening"));
  const std::string check =
      "$0 check 127.0.0.2 --transport udp --bind 127.0.0.1 --traces sub --only unknown-service "
      "--service-id 1 --junit results.xml";
  const std::string first = folder.file("sub/unknown-service.pcap");
  std::ofstream{first} << "older";
  for (const std::string& again : {check, check + " --overwrite"}) {
    EXPECT_THAT(shell(again).out, HasSubstr("sub/unknown-service.pcap"));
    EXPECT_FALSE(read_datagrams(first).empty());
  }
  EXPECT_EQ(contents_of(folder.file("sub/unknown-service.1.pcap")), "older");
  EXPECT_FALSE(std::filesystem::exists(folder.file("sub/unknown-service.2.pcap")));
}

TEST_F(Files, AReportReplacesOnlyItsOwnKind) {
  ASSERT_EQ(shell(R"(set -e
      for run in 1 2; do $0 explain in.pcap --svg a.svg; $0 export --out sub --word-bits 2048; done
      echo '<svg xmlns="http://www.w3.org/2000/svg"/>' >drawn.svg
      echo mine >sub/icrc.hex; rm sub/steps.hex)")
                .status,
            0);
  for (const auto& [command, file] :
       {std::pair{"explain $1 --svg in.pcap", "in.pcap"},
        {"explain $1 --svg drawn.svg", "drawn.svg"},
        {"check 127.0.0.2 --transport udp --overwrite --junit a.svg", "a.svg"},
        {"export --out sub", "sub/icrc.hex"}}) {
    const std::string before = contents_of(folder.file(file));
    const Outcome outcome = shell(std::string{"$0 "} + command);
    EXPECT_EQ(outcome.status, 2) << command;
    EXPECT_THAT(outcome.err, HasSubstr("no earlier output of this kind"));
    EXPECT_EQ(contents_of(folder.file(file)), before);
  }
  EXPECT_FALSE(std::filesystem::exists(folder.file("sub/steps.hex")));
}

TEST_F(Files, ADashIsStandardOutput) {
  EXPECT_THAT(shell("$0 demo --record - | $0 explain -").out, HasSubstr("no fault"));
  EXPECT_THAT(shell("$0 explain in.pcap --svg -").out, testing::ContainsRegex("^<.*</svg>\n?$"));
  EXPECT_FALSE(std::filesystem::exists(folder.file("-")));
}

TEST_F(Files, DecodeShowsEachMessageWhileItsPipeIsOpen) {
  ASSERT_EQ(shell("mkfifo pipe").status, 0);
  Process decode{launch("exec $0 decode - <pipe")};
  std::ofstream pipe{folder.file("pipe")};
  pipe << contents_of(linux_trace("rping")) << std::flush;
  EXPECT_TRUE(decode.wait_for_line("DREP"));
  pipe.close();
  EXPECT_EQ(decode.finish().status, 0);
}

TEST_F(Files, RunningOutOfMemoryIsAnError) {
  const Outcome outcome = shell(R"sh(
      $0 decode --json in.pcap >in.json; ulimit -d 5000
      yes "$(cat in.json)" | head -n 10000 | $0 replay - --as passive)sh");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("memory"));
}

TEST_F(Files, APeerMayHaveANameAndAChoiceAnyCase) {
  Process device{launch("exec $0 device --transport udp --bind 127.0.0.1")};
  ASSERT_TRUE(device.wait_for_line("listening"));
  const std::string connect =
      "$0 connect localhost --transport udp --bind 127.0.0.2 --timeout 2000 ";
  EXPECT_THAT(shell(connect + "--qp-type RC").out, HasSubstr("established"));
  EXPECT_THAT(shell(connect + "--service-id 7471").err, HasSubstr("tcp:7471"));
}

}  // namespace
}  // namespace fpgacm::test
