// VCD as a logic analyser writes it, the choice of bus and clock, and files that are wrong.
#include "tools/trace/vcd/beats.hpp"

namespace fpgacm::trace {
namespace {

using testing::HasSubstr;

std::string bus_named(const std::string& prefix, const std::string& code = "") {
  return fmt::format(
      "$var wire 64 d{1} {0}tdata [63:0] $end $var wire 8 k{1} {0}tkeep $end\n"
      "$var wire 1 v{1} {0}tvalid $end $var wire 1 l{1} {0}tlast $end\n",
      prefix, code);
}

std::string header_with(const std::string& variables) {
  return "$timescale 10 ns $end $scope module top $end\n" + variables +
         "$upscope $end $enddefinitions $end\n";
}

/// A step a sample, but for those in which nothing changes.
std::string samples(unsigned step) {
  std::string text = "#0 0v\n";
  std::string last;
  unsigned time = 0;
  for (const Beat& beat : rping_beats()) {
    const std::string values =
        fmt::format("1v b{:b} d b{:b} k {:d}l\n", beat.data, beat.keep, beat.is_last);
    time += step;
    if (std::exchange(last, values) != values) text += fmt::format("#{} {}", time, values);
  }
  return text + fmt::format("#{} 0v\n#{}\n", time + step, time + 1'000'000 * step);
}

/// The clock has the code c.
std::string cycles() {
  std::string text = "#0 $dumpvars 0c xv bx d $end\n";
  unsigned time = 0;
  for (const Beat& beat : rping_beats()) {
    text += fmt::format("#{} 1c 1v b{:b} d b{:b} k {:d}l\n#{} 0c\n", time + 1, beat.data, beat.keep,
                        beat.is_last, time + 2);
    time += 2;
  }
  return text + fmt::format("#{} 0v 1c\n", time + 1);
}

const std::string kClock = "$var wire 1 c clk $end\n";

TEST(Vcd, WithNoClockEachStepIsASample) {
  for (const unsigned step : {1, 5})
    expect_rping(ReadBack{header_with(bus_named("")) + samples(step)});
}

TEST(Vcd, ALogicAnalysersFileGivesWhatItsBusCarried) {
  const ReadBack read{contents_of(test::source_root() / "tests/samples/forms/ila-64.vcd")};
  EXPECT_EQ(read.error, "");
  EXPECT_THAT(read.framed,
              testing::AllOf(testing::SizeIs(testing::Ge(3)), testing::Each(HasSubstr(" ok "))));
}

TEST(Vcd, ABusIsChosenByNameAtAnyDepthAndAliasesCountOnce) {
  const std::string text =
      header_with(kClock + bus_named("idle_", "2") + "$scope module mac $end" + " " +
                  bus_named("tx_") + bus_named("m_axis_") + "$upscope $end\n") +
      cycles();
  EXPECT_THAT(ReadBack{text}.error, HasSubstr("shows 0 frames"));
  expect_rping(ReadBack{text, {.buses = {"MAC."}}});
  expect_rping(ReadBack{text, {.buses = {"idle", "mac.tx"}}});
  EXPECT_THAT(ReadBack(text, {.buses = {"phy"}}).error, HasSubstr("no stream bus has 'phy'"));
}

TEST(Vcd, AClockThatIsInDoubtIsAskedFor) {
  const std::string text =
      header_with("$var wire 1 c core_clk $end $var wire 1 e phy_clk $end " + bus_named("tx_")) +
      cycles();
  EXPECT_THAT(ReadBack{text}.error, HasSubstr("may be 'top.core_clk' or 'top.phy_clk'"));
  expect_rping(ReadBack{text, {.clock = "core_clk"}});
  EXPECT_THAT(ReadBack(text, {.clock = "phy_clk"}).error, HasSubstr("never rises"));
  EXPECT_THAT(ReadBack(text, {.clock = "sys_clk"}).error, HasSubstr("is named 'sys_clk'"));
  expect_rping(ReadBack{header_with(kClock + bus_named("")) + samples(1), {.clock = "none"}});
}

TEST(Vcd, AStalledBeatCountsOnceHoweverTheBusIsNamed) {
  std::string changes = "#0 0c 0v\n";
  unsigned time = 0;
  for (const Beat& beat : rping_beats()) {
    changes += fmt::format("#{} 1c 1v 0r b{:b} d b{:b} k {:d}l #{} 0c #{} 1c 1r #{} 0c\n", time + 1,
                           beat.data, beat.keep, beat.is_last, time + 2, time + 3, time + 4);
    time += 4;
  }
  changes += fmt::format("#{} 1c\n", time + 1);
  using Names = std::array<const char*, 4>;
  for (const auto& [data, valid, ready, shared] :
       {Names{"tx_", "tx_vld", "tx_rdy", "tx"},
        Names{"o_tx_t", "o_tx_tvalid", "i_tx_tready", "o_tx"},
        Names{"tx_payload_", "tx_valid", "tx_ready", "tx"},
        Names{"io_tx_bits_", "io_tx_valid", "io_tx_ready", "io_tx"}}) {
    SCOPED_TRACE(data);
    const std::string text =
        header_with(kClock + fmt::format("$var wire 64 d {0}data $end $var wire 8 k {0}keep $end "
                                         "$var wire 1 l {0}last $end $var wire 1 v {1} $end "
                                         "$var wire 1 r {2} $end\n",
                                         data, valid, ready))
            .append(changes);
    expect_rping(ReadBack{text});
    expect_rping(ReadBack{text, {.buses = {shared}}});
  }
}

TEST(Vcd, ARdyOfSomethingElseIsPassedOver) {
  expect_rping(
      ReadBack{header_with(kClock + bus_named("tx_") + "$var wire 1 p phy_rdy $end ") + cycles()});
}

TEST(Vcd, MayStartWithALineOfItsWritersOwn) {
  expect_rping(ReadBack{"META samplerate: 100000000\n" + header_with(bus_named("")) + samples(1)});
}

TEST(Vcd, NoFrameRunsOnAcrossAPauseInTheDump) {
  std::string text = header_with(kClock + bus_named("")) + cycles();
  text.insert(text.find("#11 "), "$dumpoff xv $end\n");
  EXPECT_EQ(ReadBack{text}.tally.other, 2U);
}

TEST(Vcd, WhatIsWrongIsNamed) {
  const std::string header = header_with(kClock + bus_named(""));
  const std::string unclocked = header_with(bus_named(""));
  for (const auto& [text, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {header.substr(0, 90), "cut short"},
           {header + cycles() + "b0101", "cut short"},
           {header + "#5 #4", "line 6: '#4' is no time, or goes back"},
           {header + "#0 b012 d", "'012' is no value in binary"},
           {header + "#0 ?", "'?' is no time and no change"},
           {header + "#0 0c 1v b1 k bx d #1 1c", "unknown bits"},
           {header + "#0 0c 1v b100000000 k b0 d #1 1c", "is no value of"},
           {"$timescale 1 week $end", "no time scale"},
           {header_with(kClock) + "#0", "does not name the data, valid and last"},
           {header_with("$var wire 8 d tdata $end $var wire 1 v tvalid $end\n"), "no tlast"},
           {unclocked + "#0 0v #25 1v #35", "not those of samples"},
           {unclocked + "#0 #1 1v b0 d b0 k #99999999999", "not those of samples"}}) {
    EXPECT_THAT(ReadBack{text}.error, HasSubstr(cause)) << text.substr(0, 400);
  }
}

}  // namespace
}  // namespace fpgacm::trace
