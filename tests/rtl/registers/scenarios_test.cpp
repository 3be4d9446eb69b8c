// Each scenario passes, and each fault in faults.txt fails one of them.
#include <gtest/gtest-spi.h>

#include <cstdlib>
#include <map>
#include <sstream>

#include "rtl/registers/scenarios.hpp"
#include "support/contents.hpp"

namespace fpgacm::board {
namespace {

using Scenario = void (*)(Rig&);

const std::map<std::string, Scenario> kScenarios{
    {"model", answers_as_the_model_does},
    {"loss", acts_once_under_loss},
    {"burst", tells_of_a_burst_that_it_could_not_hold},
    {"error", names_the_word_that_erred},
    {"hang", outlives_a_slave_that_hangs},
    {"foreign", takes_nothing_that_is_damaged_or_foreign},
    {"headers", takes_no_unsound_header},
    {"priority", answers_with_the_hosts_priority},
    {"window", describes_its_window},
    {"key", refuses_a_wrong_key},
    {"slots", keeps_each_slot_for_its_kind},
    {"failure", hangs_up_a_while_after_a_failure},
    {"identity", tells_who_it_is},
    {"timeout", waits_longer_for_an_ack_than_a_chunk_takes},
    {"refusal", tells_a_refusal_from_a_silence},
    {"cnp", counts_no_cnp_as_bad},
    {"endless", has_no_end_on_uc_by_default},
    {"stream", serves_beside_a_stream}};

void run(Scenario scenario, int mutant) {
  setenv("MUTANT", std::to_string(mutant).c_str(), 1);
  try {
    Rig rig{1};
    scenario(rig);
    EXPECT_EQ(rig.host.tx.gaps, 0U);
    if (const judge::Finding* fault = rig.host.found.first_fault()) ADD_FAILURE() << fault->cause;
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

class Registers : public testing::TestWithParam<std::pair<const std::string, Scenario>> {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("registers")), "Verilator is not installed");
  }
};

TEST_P(Registers, Pass) { run(GetParam().second, 0); }

TEST_P(Registers, CatchTheirFaults) {
  std::istringstream lines{test::contents_of(MUTANTS "/scenarios")};
  int mutant = 0;
  int tried = 0;
  for (std::string name; std::getline(lines, name);) {
    ++mutant;
    ASSERT_TRUE(kScenarios.contains(name)) << name;
    if (name != GetParam().first) continue;
    testing::TestPartResultArray failures;
    {
      const testing::ScopedFakeTestPartResultReporter reporter{&failures};
      run(GetParam().second, mutant);
    }
    EXPECT_GT(failures.size(), 0) << "fault " << mutant;
    ++tried;
  }
  EXPECT_GT(tried, 0);
}

INSTANTIATE_TEST_SUITE_P(, Registers, testing::ValuesIn(kScenarios),
                         [](const auto& each) { return each.param.first; });

}  // namespace
}  // namespace fpgacm::board
