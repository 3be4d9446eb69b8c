// The CM and the registers in Icarus and Yosys.
#include <gmock/gmock.h>

#include "support/process.hpp"
#include "support/skip.hpp"
#include "support/temp_folder.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

class ControlTools : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* tool : {"iverilog", "yosys", "z3"})
      SKIP_UNLESS(!find_program(tool).empty(), std::string{tool} + " is not installed");
    // A copy, so that no path has a space in it.
    for (const char* part :
         {"fpga_ref/rtl", "tests/rtl/formal", "tests/rtl/registers/short_reset.sv"})
      std::filesystem::copy(source_root() / part, folder.path(),
                            std::filesystem::copy_options::recursive);
  }

  [[nodiscard]] Outcome shell(const std::string& script) const {
    return Process{{{"sh", "-ec", script}, {}, folder.path()}}.finish(10 * kPatience);
  }

  TempFolder folder;
};

TEST_F(ControlTools, OneCycleOfResetIsEnoughForTheCmsTimers) {
  const Outcome outcome =
      shell("iverilog -g2012 -c fpgacm_rtl.f short_reset.sv -s short_reset; vvp -n a.out");
  EXPECT_EQ(outcome.out, "5 messages\n") << outcome.err;
}

TEST_F(ControlTools, SynthesisRefusesABadParameterByItsName) {
  for (const auto& [top, setting, words] :
       {std::tuple{"cm", "WIDTH 24", "WIDTH_must_be_a_power_of_two"},
        {"registers", "BYTES 4098", "REGISTER_BYTES_must_be_a_multiple_of_4"},
        {"axil_master", "TIMEOUT 0", "BUS_TIMEOUT_must_be_at_least_16"}}) {
    const Outcome outcome = shell(fmt::format(
        R"sh(files=$(grep -E '^(fpgacm_|common|cm|control)|watchdog' fpgacm_rtl.f | xargs)
        yosys -q -p "read_verilog -sv -defer $files; hierarchy -check -top fpgacm_{} -chparam {}")sh",
        top, setting));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(words));
  }
}

TEST_F(ControlTools, TheProofCatchesAMasterThatWithdrawsAnAccess) {
  const Outcome outcome = shell(
      "sed -i 's/if (m_axil_arready)/if (m_axil_arready || done_q)/' "
      "control/fpgacm_axil_master.sv\n"
      "./prove . control");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("Assert failed")) << outcome.err;
}

}  // namespace
}  // namespace fpgacm::test
