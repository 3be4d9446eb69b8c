// The SystemVerilog modules in Verilator. pair.sv says what each run does.
#include <gmock/gmock.h>

#include <algorithm>
#include <sstream>

#include "hdl/wire.hpp"
#include "support/network.hpp"
#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t kFrameSize = 308;  // Of a MAD over IPv4.
constexpr std::size_t kBody = 48 + mad::Header::kSize;

struct Printed {
  std::string kind, qpn, dest_qpn, rq_psn, sq_psn, mtu, data, reason;
};

std::vector<Printed> events_of(const std::string& side, const std::string& output) {
  std::vector<Printed> events;
  for (const std::string& line : test::lines_of(output)) {
    if (!line.starts_with(side + " ")) continue;
    Printed& e = events.emplace_back();
    std::istringstream{line.substr(side.size())} >> e.kind >> e.qpn >> e.dest_qpn >> e.rq_psn >>
        e.sq_psn >> e.mtu >> e.data >> e.reason;
  }
  return events;
}

std::string story_of(const std::vector<Printed>& events) {
  std::string story;
  for (const Printed& event : events) story += event.kind + " ";
  return story;
}

// A CRC is linear, so the change to the ICRC does not depend on what the frame holds.
std::string damage(std::size_t offset, bool mend_icrc) {
  Buffer mask(kFrameSize - mad::kIcrcSize);
  const std::uint32_t before = mad::portable_crc32(0, mask.data(), mask.size());
  mask[offset] = 0x80;
  const std::uint32_t change = before ^ mad::portable_crc32(0, mask.data(), mask.size());
  std::ranges::reverse(mask);
  return fmt::format("+damage={:08x}{}", mend_icrc ? change : 0, text::hex(mask));
}

class Verilator : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(!std::string_view{FPGACM_SIMULATION}.empty(),
                "Verilator was not installed when the build was configured");
  }

  static std::string simulate(test::Arguments arguments) {
    arguments.insert(arguments.begin(), FPGACM_SIMULATION);
    const test::Outcome outcome = test::run({arguments});
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    return outcome.out;
  }
};

TEST_F(Verilator, TheHostTakesTheRtlsStreamAndBothRecordIt) {
  const test::TempFolder folder;
  const test::Outcome outcome = test::run({{FPGACM_SIMULATION, "+streamed"}, {}, folder.path()});
  EXPECT_THAT(outcome.out, HasSubstr("verified 40000 bytes, checked 2\n")) << outcome.err;
  for (const char* name : {"host.pcap", "scoreboard.pcap"}) {
    const test::Outcome explained = test::run({{FPGACM_PROGRAM, "explain", folder.file(name)}});
    EXPECT_THAT(explained.out, HasSubstr("closed, no fault")) << name;
    EXPECT_THAT(test::run({{"tshark", "-r", folder.file(name)}}).out,
                testing::ContainsRegex("ConnectReply.*RC Send Only.*DisconnectReply"));
  }
}

TEST_F(Verilator, HostAndDeviceConnectAtEachWidthAndFramingUnderBackPressure) {
  for (const char* bench : {"+narrow", "+medium", "+wide", "+bare"}) {
    const std::string output = simulate({bench});
    SCOPED_TRACE(bench + ("\n" + output));
    const std::vector<Printed> host = events_of("host", output);
    const std::vector<Printed> device = events_of("device", output);
    const std::string story =
        "OPENED ESTABLISHED CLOSED OPENED ESTABLISHED CLOSED OPENED ESTABLISHED "
        "OPENED ESTABLISHED CLOSED ";
    ASSERT_EQ(story_of(host), story);
    ASSERT_EQ(story_of(device), story);
    for (const std::size_t i : {0, 3, 6, 8}) {
      EXPECT_THAT((std::array{host[i].qpn, host[i].dest_qpn, host[i].mtu}),
                  ElementsAre("0x000011", "0x000100", "1024"));
      const bool xrc = std::string_view{bench} == "+medium";  // An SRQ number comes first.
      EXPECT_EQ(host[i].data, xrc ? "0000" : "b1b2");
      EXPECT_THAT((std::array{device[i].qpn, device[i].dest_qpn, device[i].mtu, device[i].data}),
                  ElementsAre("0x000100", "0x000011", "1024", "a1a2"));
      EXPECT_EQ(host[i].sq_psn, device[i].rq_psn);
    }
    EXPECT_NE(device[8].rq_psn, device[0].rq_psn) << "a reset must bring new choices";
    EXPECT_THAT(output, HasSubstr("end failed=0 checked=2 stalled=1"));
  }
}

TEST_F(Verilator, TheHostReportsARejection) {
  const std::string output = simulate({"+unserved"});
  const std::vector<Printed> host = events_of("host", output);
  ASSERT_EQ(story_of(host), "REJECTED ");
  EXPECT_EQ(host[0].reason, "8");
  EXPECT_THAT(output, HasSubstr("end failed=0 checked=1"));
}

TEST_F(Verilator, TheScoreboardNamesACorruptedFieldBehindARightIcrc) {
  const std::string output = simulate({"+narrow", damage(kBody + 28, /*mend_icrc=*/true)});
  EXPECT_THAT(output,
              HasSubstr("REP local_ca_guid: expected 0x0200000000000002, got 0x8200000000000002"));
  EXPECT_THAT(output, HasSubstr("end failed=1"));
}

TEST_F(Verilator, ABadIcrcIsReportedAndTheHandshakeRecovers) {
  const std::string output = simulate({"+narrow", damage(kBody + 28, /*mend_icrc=*/false)});
  EXPECT_THAT(output, HasSubstr("bad ICRC: expected 0x"));
  EXPECT_THAT(output, HasSubstr("host ESTABLISHED"));
  EXPECT_THAT(output, HasSubstr("end failed=1"));
}

TEST_F(Verilator, ASilentDeviceIsReportedByBoth) {
  const std::string output = simulate({"+narrow", "+mute"});
  EXPECT_THAT(output, HasSubstr("missing answer: no REP"));
  EXPECT_EQ(story_of(events_of("host", output)), "TIMED_OUT ");
}

TEST_F(Verilator, TheProgramConnectsThroughTheBridgeWhicheverClockIsFaster) {
  ENTER_OWN_NETWORK();
  for (const char* bench : {"+slow", "+fast"}) {
    test::Process simulation{{{FPGACM_SIMULATION, bench}}};
    ASSERT_TRUE(simulation.wait_for_line("listening on 127.0.0.2")) << bench;
    const test::Outcome program = test::run({{FPGACM_PROGRAM, "connect", "127.0.0.2", "--transport",
                                              "udp", "--bind", "127.0.0.1", "--json"}});
    ASSERT_EQ(program.status, 0) << bench << program.err;
    const std::string output = simulation.finish().out;
    const std::vector<Printed> device = events_of("device", output);
    ASSERT_EQ(story_of(device), "OPENED ESTABLISHED CLOSED ") << output;
    EXPECT_THAT(program.out, HasSubstr(device[0].rq_psn));
    EXPECT_THAT(program.out, HasSubstr(device[0].sq_psn));
    EXPECT_THAT(output, HasSubstr("end failed=0"));
  }
}

TEST_F(Verilator, TheExamplesPassLint) {
  const std::filesystem::path root = test::source_root();
  for (const std::string top : {"testbench", "bridged"}) {
    const test::Outcome lint =
        test::run({{"verilator", "--lint-only", "--timing", "-Wall", "--top-module", top, "-F",
                    root / "src/hdl/sv/fpgacm_sim.f", root / "examples/hdl" / (top + ".sv")}});
    EXPECT_EQ(lint.status, 0) << lint.err;
  }
}

}  // namespace
}  // namespace fpgacm::hdl
