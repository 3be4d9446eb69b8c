// VCD as the real simulators write it.
#include <algorithm>
#include <fstream>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "tools/trace/vcd/beats.hpp"

namespace fpgacm::trace {
namespace {

struct Simulator {
  const char* program;
  const char* script;  ///< It has the benches' folder as $0, and the number of beats as $1.

  friend std::ostream& operator<<(std::ostream& out, const Simulator& each) {
    return out << each.program;
  }
};

class Simulators : public testing::TestWithParam<Simulator> {};

TEST_P(Simulators, ADumpOfTheWholeDesignGivesEachPacketOnceWithItsTime) {
  SKIP_UNLESS(!test::find_program(GetParam().program).empty(), "the simulator is not installed");
  const test::TempFolder folder;
  const std::vector<Beat> beats = rping_beats();
  std::string rows;
  for (const Beat& beat : beats)
    rows += fmt::format("{:b}{:08b}{:064b}\n", beat.is_last, beat.keep, beat.data);
  std::ofstream{folder.file("beats.txt")} << rows;
  test::Process simulation{
      {{"sh", "-ec", GetParam().script, test::source_root() / "tests/tools/trace/vcd",
        std::to_string(beats.size())},
       {},
       folder.path()}};
  const test::Outcome outcome = simulation.finish(10 * test::kPatience);
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;

  const ReadBack read{contents_of(folder.file("bus.vcd"))};
  expect_rping(read);
  ASSERT_GT(read.times.size(), 1U);
  EXPECT_EQ(read.times[0], 0);
  EXPECT_EQ(read.times[1] % 8, 0);  // In ns, of a clock of 125 MHz.
  EXPECT_THAT(read.times[1], testing::AllOf(testing::Ge(39 * 8), testing::Le(39 * 8 * 8)));
}

INSTANTIATE_TEST_SUITE_P(
    Vcd, Simulators,
    testing::Values(
        Simulator{"iverilog", "iverilog -g2012 -Pbench.BEATS=$1 $0/bench.sv; vvp a.out"},
        Simulator{"verilator",
                  "verilator --binary --timing --trace -Wall -Wno-DECLFILENAME -Wno-UNUSEDSIGNAL "
                  "-MAKEFLAGS OPT_FAST=-O0 -MAKEFLAGS OPT_GLOBAL=-O0 -GBEATS=$1 $0/bench.sv; "
                  "obj_dir/Vbench"},
        Simulator{"ghdl",
                  "ghdl -a --std=08 $0/bench.vhd; ghdl --elab-run --std=08 bench --vcd=bus.vcd"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace fpgacm::trace
