// fpgacm_cocotb under two simulators. The Python files beside this one have the tests.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

void expect_to_pass(const std::string& simulator, const std::string& program,
                    const std::string& capture) {
  const std::string python = FPGACM_BUILD_DIR "/cocotb/bin/python";
  SKIP_UNLESS(std::filesystem::exists(python), "cocotb is not installed; scripts/test does that");
  SKIP_UNLESS(!find_program(program).empty(), program + " is not installed");
  const TempFolder folder;
  ASSERT_EQ(run({{FPGACM_PROGRAM, "export", "--out", folder.path()}}).status, 0);
  const Outcome outcome = Process{
      {{python, source_root() / "tests/cocotb/run.py", simulator},
       {"PYTHONPATH=" FPGACM_BUILD_DIR "/python", "PYTHONDONTWRITEBYTECODE=1"},
       folder.path()}}.finish(10 * kPatience);
  EXPECT_THAT(outcome.out, HasSubstr("3 of 3 passed")) << outcome.out << outcome.err;
  EXPECT_THAT(run({{FPGACM_PROGRAM, "explain", folder.file(capture)}}).out,
              HasSubstr("closed, no fault"));
}

TEST(Cocotb, WithIcarusOnTheRtl) { expect_to_pass("icarus", "iverilog", "board.pcap"); }
TEST(Cocotb, WithGhdlOnASmallVhdlDesign) { expect_to_pass("ghdl", "ghdl", "host.pcap"); }

}  // namespace
}  // namespace fpgacm::test
