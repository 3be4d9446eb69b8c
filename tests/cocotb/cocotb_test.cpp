// fpgacm_cocotb under two simulators. The Python files beside this one have the tests.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

constexpr const char* kPython = FPGACM_BUILD_DIR "/cocotb/bin/python";

Outcome run_python(const std::string& script, const std::string& argument,
                   const TempFolder& folder) {
  return Process{{{kPython, source_root() / script, argument},
                  {"PYTHONPATH=" FPGACM_BUILD_DIR "/python", "PYTHONDONTWRITEBYTECODE=1"},
                  folder.path()}}
      .finish(10 * kPatience);
}

void expect_to_pass(const std::string& simulator, const std::string& program,
                    const std::string& capture) {
  SKIP_UNLESS(std::filesystem::exists(kPython), "cocotb is not installed; scripts/test does that");
  SKIP_UNLESS(!find_program(program).empty(), program + " is not installed");
  const TempFolder folder;
  ASSERT_EQ(run({{FPGACM_PROGRAM, "export", "--out", folder.path()}}).status, 0);
  const Outcome outcome = run_python("tests/cocotb/run.py", simulator, folder);
  EXPECT_THAT(outcome.out, HasSubstr("3 of 3 passed")) << outcome.out << outcome.err;
  EXPECT_THAT(run({{FPGACM_PROGRAM, "explain", folder.file(capture)}}).out,
              HasSubstr("closed, no fault"));
}

TEST(Cocotb, WithIcarusOnTheRtl) { expect_to_pass("icarus", "iverilog", "board.pcap"); }
TEST(Cocotb, WithGhdlOnASmallVhdlDesign) { expect_to_pass("ghdl", "ghdl", "host.pcap"); }

TEST(Cocotb, WithTheExampleBoard) {
  SKIP_UNLESS(std::filesystem::exists(kPython), "cocotb is not installed; scripts/test does that");
  SKIP_UNLESS(!find_program("iverilog").empty(), "iverilog is not installed");
  const TempFolder folder;
  const Outcome outcome = run_python("examples/hdl/digitiser/test_digitiser.py",
                                     source_root() / "fpga_ref/rtl", folder);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("2 of 2 passed")) << outcome.out << outcome.err;
}

}  // namespace
}  // namespace fpgacm::test
