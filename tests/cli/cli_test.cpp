// The built program, as far as it runs with no adapter.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "text/json.hpp"

namespace fpgacm::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Outcome program(Arguments arguments) {
  arguments.insert(arguments.begin(), FPGACM_PROGRAM);
  return run({arguments});
}

TEST(Usage, HelpAndVersionSucceed) {
  EXPECT_THAT(program({"--version"}).out, ContainsRegex("^fpgacm [0-9]+\\.[0-9]+\\.[0-9]+\n$"));
  const Outcome overview = program({"--help"});
  EXPECT_EQ(overview.status, 0);
  for (const std::string name : {"connect", "demo", "device", "discover", "listen", "path"}) {
    EXPECT_THAT(overview.out, HasSubstr("\n  " + name + " "));
    const Outcome help = program({name, "--help"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, AllOf(HasSubstr("--json"), HasSubstr("Example: fpgacm " + name)));
  }
}

TEST(Usage, BadInputExitsWith2AndNamesItsCause) {
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{}, "no command"},
      {{"conect"}, "'conect' is not a command"},
      {{"connect"}, "PEER is required"},
      {{"connect", "fpga!"}, "'fpga!'"},
      {{"connect", "0x1", "0x2"}, "several peers are only for streams"},
      {{"path", "0x1", "0x2"}, "0x2"},
      {{"connect", "0x1", "--bogus\x1b[2J"}, "--bogus\\x1b[2J"},
      {{"connect", "0x1", "--timeout"}, "--timeout"},
      {{"connect", "0x1", "--timeout", "0"}, "--timeout: the timeout must be"},
      {{"connect", "0x1", "--timeout", "1", "--timeout", "2"}, "--timeout"},
      {{"connect", "0x1", "--qp-type", "ud"}, "rc, uc, xrc"},
      {{"connect", "0x1", "--service-id", "tcp:65536"}, "65535"},
      {{"connect", "0x1", "--private-data", "abc"}, "two hex digits"},
      {{"connect", "0x1", "--private-data", std::string(2 * 93, 'a')}, "a REQ holds 92"},
      {{"listen", "--private-data", std::string(2 * 197, 'a')}, "a REP holds 196"},
      {{"device", "--service-id", "1", "--service-id", "x"}, "'x' is not a ServiceID"},
      {{"path", "0x1", "--dlid", "0xc000"}, "49151"},
      {{"path", "0x1", "--pkey", "0x8000"}, "names no partition"},
      {{"path", "0x1", "--mtu", "1500"}, "256, 512, 1024, 2048, 4096"},
      {{"path", "0x1", "--dlid", "3", "--sl", "16"}, "0 to 15"},
      {{"path", "0x1", "--sl", "1"}, "--sl needs --dlid"},
      {{"discover", "--transport", "tcp"}, "auto, umad, kernel, udp"},
      {{"discover", "-P", "0"}, "--port"},
      {{"demo", "--record", ""}, "empty"},
      {{"demo", "--record", "/dev/full"}, "No space left"}};
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = program(arguments);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_EQ(outcome.out, "") << cause;
    EXPECT_THAT(outcome.err, AllOf(StartsWith("fpgacm: "), HasSubstr(cause)));
  }
}

TEST(Usage, WithJsonAnErrorIsAlsoAnObject) {
  const Outcome outcome = program({"path", "fpga!", "--json"});
  EXPECT_THAT(lines_of(outcome.out),
              ElementsAre(StartsWith(R"({"event":"error","error":{"code":"invalid_argument",)")));
  EXPECT_THAT(outcome.err, HasSubstr("'fpga!'"));
}

TEST(Usage, AMissingAdapterExitsWith1) {
  const Outcome outcome = program({"discover", "--transport", "umad", "--ca", "no-such-adapter"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("adapter"));
}

TEST(Output, AStandardOutputThatFailsIsAnError) {
  const TempFolder folder;
  for (const std::string redirection : {">&-", ">/dev/full"}) {
    const Outcome outcome =
        run({{"sh", "-c", R"("$0" demo --overwrite --record "$1" )" + redirection, FPGACM_PROGRAM,
              folder.file("a.pcap")}});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output"));
    EXPECT_EQ(read_datagrams(folder.file("a.pcap")).size(), 5U);
  }
}

TEST(Output, JsonStaysValidWhateverTheBytes) {
  const std::string outside{"a\"b\\c\n\x1b\x7f\xff\0", 10};
  EXPECT_EQ(text::Json{}
                .add("s", outside)
                .add("lid", Lid{3})
                .add("ids", std::vector{Qpn{1}, Qpn{2}})
                .add("o", text::Json{}.add("b", true).add("n", std::uint8_t{65}))
                .str(),
            R"({"s":"a\"b\\c\u000a\u001b\u007f\\xff\u0000","lid":3,)"
            R"("ids":["0x000001","0x000002"],"o":{"b":true,"n":65}})");
}

TEST(Output, APathInUtf8StaysTheSame) {
  const TempFolder folder;
  const std::string path = folder.file("tré");
  EXPECT_THAT(program({"export", "c", "--out", path, "--json"}).out, HasSubstr('"' + path + '/'));
  EXPECT_THAT(program({"decode", path + "/absent"}).err, HasSubstr("tré/absent'"));
}

TEST(Demo, ShowsEachStepInOrder) {
  Process demo{{{FPGACM_PROGRAM, "demo"}}};
  for (const char* step :
       {"PathRecord query", "PathRecord answer", " REQ ", " REP ", " RTU ", "INIT", "RTR", "RTS",
        "received 1048576 bytes", "verified", " DREQ ", " DREP ", "connection 1 disconnected"}) {
    EXPECT_TRUE(demo.wait_for_line(step)) << step;
  }
  EXPECT_EQ(demo.finish().status, 0);
  EXPECT_THAT(lines_of(program({"demo", "--json"}).out),
              AllOf(testing::SizeIs(10), Each(StartsWith(R"({"event":")"))));
}

TEST(Demo, TsharkReadsItsRecording) {
  SKIP_UNLESS(!find_program("tshark").empty(), "tshark is not installed");
  const TempFolder folder;
  const Outcome demo = program({"demo", "--record", folder.file("demo.pcap")});
  ASSERT_EQ(demo.status, 0) << demo.err;

  const Outcome read =
      run({{"tshark", "-n", "-r", folder.file("demo.pcap"), "-T", "fields", "-e", "_ws.col.Info",
            "-e", "_ws.malformed", "-e", "_ws.expert", "-e", "infiniband.cm.req.startpsn"}});
  ASSERT_EQ(read.status, 0) << read.err;
  const auto sound = [](const std::string& info) {
    return ContainsRegex("^[^\t]*" + info + "[^\t]*\t\t\t");
  };
  std::vector<std::string> lines = lines_of(read.out);
  EXPECT_THAT(lines, Each(sound("")));
  EXPECT_GT(std::erase_if(lines, [](const std::string& line) { return line.starts_with("RC "); }),
            256U);
  ASSERT_THAT(lines,
              ElementsAre(sound("Get\\(PathRecord"), sound("GetResp\\(PathRecord"),
                          sound(" ConnectRequest"), sound(" ConnectReply"), sound("ReadyToUse"),
                          sound("DisconnectRequest"), sound("DisconnectReply")));
  const std::string psn = lines[2].substr(lines[2].rfind('\t') + 1);
  EXPECT_THAT(demo.out, HasSubstr("starting_psn " + psn + "\n"));
}

}  // namespace
}  // namespace fpgacm::test
