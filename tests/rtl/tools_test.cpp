// The RTL in the other tools: Icarus, Verilator's lint, Yosys, and z3.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class Tools : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"iverilog", "verilator", "yosys", "z3"})
      SKIP_UNLESS(!find_program(tool).empty(), std::string{tool} + " is not installed");
    // A copy, so that no path has a space in it.
    for (const char* part : {"fpga_ref/rtl", "src/hdl/sv", "examples/hdl", "tests/rtl/formal"})
      std::filesystem::copy(source_root() / part, folder.path(),
                            std::filesystem::copy_options::recursive);
  }

  // The program is $0.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return Process{{{"sh", "-ec", script, FPGACM_PROGRAM}, {}, folder.path()}}.finish(10 *
                                                                                      kPatience);
  }

  void expect_silence(const std::string& script) const {
    const Outcome outcome = shell(script);
    EXPECT_EQ(outcome.status, 0) << script;
    EXPECT_EQ(outcome.out + outcome.err, "") << script;
  }

  TempFolder folder;
};

TEST_F(Tools, TakeEachWidthWithoutAWarning) {
  for (int width = 8; width <= 512; width *= 2) {
    const int is_infiniband = width == 16 || width == 256 ? 1 : 0;
    const int chunks = width == 16 || width == 128 ? 0 : 4;
    expect_silence(fmt::format(R"(
        verilator --lint-only -Wall -F fpgacm_rtl.f --top-module fpgacm_endpoint -GWIDTH={0} -GINFINIBAND=1\'b{1} -GCHUNKS={2}
        verilator --lint-only -Wall -F fpgacm_rtl.f --top-module fpgacm_cm -GWIDTH={0} -GSLOTS={3}
        iverilog -g2012 -c fpgacm_rtl.f -s fpgacm_endpoint -Pfpgacm_endpoint.WIDTH={0} \
            -Pfpgacm_endpoint.INFINIBAND={1} -Pfpgacm_endpoint.CHUNKS={2})",
                               width, is_infiniband, chunks, width * 8));
  }
  expect_silence(R"(yosys -q -e . -p "read_verilog -sv -defer $(xargs <fpgacm_rtl.f)
      hierarchy -top fpgacm_endpoint -chparam WIDTH 32; proc; flatten; opt_clean; check -assert")");
}

TEST_F(Tools, TheSenderAndTheEndpointKeepTheirPorts) {
  for (const std::string top : {"sender_as_released", "endpoint_as_released"}) {
    std::filesystem::copy(source_root() / "tests/rtl" / (top + ".sv"), folder.path());
    expect_silence(fmt::format(R"sh(
        verilator --lint-only -Wall -F fpgacm_rtl.f {0}.sv --top-module {0}
        iverilog -g2012 -c fpgacm_rtl.f {0}.sv -s {0}
        yosys -q -e . -p "read_verilog -sv -defer $(xargs <fpgacm_rtl.f) {0}.sv
            hierarchy -check -top {0}")sh",
                               top));
  }
}

TEST_F(Tools, TheCmIsWithinItsSize) {
  const Outcome outcome = Process{
      {{"python3", source_root() / "scripts/rtl_figures.py", folder.path(),
        "cm-1"}}}.finish(10 * kPatience);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("at most 1545: met"));
}

TEST_F(Tools, IcarusPlaysTheVectorsAgainstTheCmAndCatchesAWrongOne) {
  const std::string build =
      "$0 export --out . --word-order little >/dev/null\n"
      "iverilog -g2012 -c fpgacm_rtl.f fpgacm_sim_pkg.sv fpgacm_vectors.sv vectors.sv -s vectors ";
  EXPECT_THAT(shell(build + "; vvp -n a.out").out,
              testing::ContainsRegex("PASS: [3-9][0-9] messages"));
  const Outcome wrong = shell(build + "-Pvectors.MTU=3; vvp -n a.out");
  EXPECT_NE(wrong.status, 0);
  EXPECT_THAT(wrong.out, HasSubstr("byte 36 is 30, not 40"));
  expect_silence(
      "verilator --lint-only --timing -Wall -F fpgacm_rtl.f fpgacm_vectors.sv vectors.sv "
      "--top-module vectors");
}

TEST_F(Tools, ThePropertiesAreProved) {
  const Outcome outcome = shell("./prove .");
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_F(Tools, TheProofsCatchFaults) {
  for (const auto& [edit, file, proof] :
       {std::tuple{"s/if (is_free_q && is_in_pool)/if (is_in_pool)/", "cm/fpgacm_cm.sv", "slots"},
        {"s/if (!has_free_q) first_free/first_free/", "cm/fpgacm_cm.sv", "slots"},
        {"s/FREE, MESSAGE, STOP, CLOSED/FREE, MESSAGE, STOP, NO_EVENT/", "cm/fpgacm_cm_table.sv",
         "slots"},
        {"s/if (!m_tvalid || m_tready)/if (1)/", "common/fpgacm_arbiter.sv", "streams"},
        {"s/ || is_outside_q//", "control/fpgacm_request_rules.sv", "window"},
        {"s/WORDS - MARGIN/WORDS/", "source/fpgacm_segmenter.sv", "source"},
        {"s/ticks_q && !is_full_q/ticks_q/", "mac/fpgacm_pacer.sv", "pace"},
        {"s/word_fill < 5.d15/word_fill < 16/", "mac/fpgacm_ingress.sv", "room"},
        {"s/was_refused_q || !has_room/!has_room/", "mac/fpgacm_ingress.sv", "room"},
        {"s/(product_q >> 1)/product_q/", "mac/fpgacm_dcqcn.sv", "rate"}}) {
    const Outcome outcome =
        shell(fmt::format("cp {1} sound; sed -i '{0}' {1}; trap 'mv sound {1}' EXIT; ./prove . {2}",
                          edit, file, proof));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out, HasSubstr("Assert failed")) << outcome.err;
  }
}

}  // namespace
}  // namespace fpgacm::test
