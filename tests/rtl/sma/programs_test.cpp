// The agent before other programs: `check --agent`, and the prover.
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

TEST_F(Sma, ItsProofCatchesFaults) {
  for (const char* tool : {"yosys", "z3"})
    SKIP_UNLESS(!test::find_program(tool).empty(), std::string{tool} + " is not installed");
  for (const char* edit : {"s/else if (m_tready) step_d/else step_d/",
                           "s/(data_arrived && (state_q == ARMED))/data_arrived/"}) {
    const test::TempFolder folder;
    const Outcome outcome = Process{
        {{"sh", "-ec",
          R"(cp -R "$0"/fpga_ref/rtl/. .; sed -i "$1" sma/*; "$0"/tests/rtl/formal/prove . agent)",
          test::source_root(), edit},
         {},
         folder.path()}}.finish(10 * test::kPatience);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Assert failed")) << edit << outcome.err;
  }
}

}  // namespace
}  // namespace fpgacm::board
