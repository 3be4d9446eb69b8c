// The agent before other programs: `check --agent`, the other tools, and the prover.
#include <thread>

#include "rtl/sma/agent.hpp"
#include "support/rtl_board.hpp"
#include "support/temp_folder.hpp"
#include "text/format.hpp"

namespace fpgacm::board {
namespace {

using test::Outcome;
using test::Process;
using testing::HasSubstr;

TEST_F(Sma, CheckPassesEachScenarioOnACable) {
  const test::TempFolder folder;
  const std::string socket = folder.file("cable");
  Process check{{{FPGACM_PROGRAM, "check", "--agent", "--set", "--link", "unix:" + socket,
                  "--timeout", "20000"},
                 {},
                 folder.path()}};
  for (int tries = 0; tries < 3000 && !std::filesystem::exists(socket); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  const Process board{test::rtl_board("unix:" + socket, {"--send-frames"})};
  const Outcome outcome = check.finish(3 * test::kPatience);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  // A simulation on a busy machine may be late. One scenario asks at a LID before there is any.
  const auto late = std::ranges::count_if(test::lines_of(outcome.out), [](const std::string& line) {
    return line.find("smp_late") != std::string::npos;
  });
  EXPECT_THAT(outcome.out, HasSubstr(fmt::format("pass {}, fail 0, warning {}", 11 - late, late)));
}

class SmaTools : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"iverilog", "verilator", "yosys", "z3"})
      SKIP_UNLESS(!test::find_program(tool).empty(), std::string{tool} + " is not installed");
  }

  // It runs in a copy of the RTL, and the source's root is $0.
  static Outcome shell(const std::string& script) {
    const test::TempFolder folder;
    return Process{{{"sh", "-ec", R"(cp -R "$0"/fpga_ref/rtl/. .;)" + script, test::source_root()},
                    {},
                    folder.path()}}
        .finish(10 * test::kPatience);
  }
};

TEST_F(SmaTools, TakeItWithoutAWarning) {
  const Outcome outcome = shell(R"sh(
      for width in 8 512; do
        verilator --lint-only -Wall -F fpgacm_rtl.f --top-module fpgacm_sma_port -GWIDTH=$width
      done
      iverilog -g2012 -c fpgacm_rtl.f -s fpgacm_endpoint -Pfpgacm_endpoint.INFINIBAND=1 -Pfpgacm_endpoint.SMA=1
      yosys -q -e . -p "read_verilog -sv -defer $(xargs <fpgacm_rtl.f)
          hierarchy -check -top fpgacm_sma_port; proc; flatten; opt_clean; check -assert")sh");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST_F(SmaTools, RefuseALinkThatCannotBe) {
  for (const std::string parameter : {"LINK_LANES", "LINK_SPEED"}) {
    const Outcome outcome =
        shell("iverilog -g2012 -c fpgacm_rtl.f -s fpgacm_sma -Pfpgacm_sma." + parameter + "=3");
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(parameter + "_must_be"));
  }
}

TEST_F(SmaTools, ItsProofCatchesFaults) {
  for (const char* edit : {"s/else if (m_tready) step_d/else step_d/",
                           "s/(data_arrived && (state_q == ARMED))/data_arrived/"}) {
    const Outcome outcome =
        shell(fmt::format(R"(sed -i '{}' sma/*; "$0"/tests/rtl/formal/prove . agent)", edit));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Assert failed")) << edit << outcome.err;
  }
}

}  // namespace
}  // namespace fpgacm::board
