#include "robustness/simulation.hpp"

#include <gtest/gtest.h>

#include <tuple>

#include "robustness/setting.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

TEST(Simulation, HealsAndAgreesWhateverTheFaults) {
  const std::uint64_t wanted = setting("FPGACM_SIM_CONNECTIONS", 1000);
  SimulationTotals totals;
  for (std::uint64_t seed = setting("FPGACM_SIM_SEED", 1); totals.established < wanted; ++seed) {
    ASSERT_NO_THROW(simulate(seed, totals)) << "repeat it with FPGACM_SIM_SEED=" << seed;
  }
  fmt::print(
      "{} requests, {} established, {} sides compared after healing, {} reboots, {} frames\n",
      totals.requests, totals.established, totals.compared, totals.reboots, totals.frames);
  fmt::print("{} streams, {} whole, {} bytes verified\n", totals.streams, totals.whole_streams,
             totals.stream_bytes);
  EXPECT_GT(totals.whole_streams, totals.streams / 4);
  EXPECT_LT(totals.whole_streams, totals.streams);
  EXPECT_GT(totals.compared, 0U);
  // Ends that gave up at every loss would break no rule.
  EXPECT_GT(totals.established, totals.requests * 45 / 100);
}

TEST(Simulation, ASeedRepeatsItsRun) {
  SimulationTotals first;
  SimulationTotals second;
  simulate(77, first);
  simulate(77, second);
  EXPECT_EQ(std::tie(first.frames, first.established), std::tie(second.frames, second.established));
}

}  // namespace
}  // namespace fpgacm::test
