// fpgacm_cm in lockstep with the C++ responder, and proof that the lockstep can tell them apart.
#include <array>
#include <cstdlib>

#include "rtl/lockstep.hpp"
#include "support/contents.hpp"

namespace fpgacm::board {
namespace {

using Cm = Verilated;

TEST_F(Cm, IsTheModelBitForBit) {
  for (const auto& [circuit, slots] : {std::pair{"cm_8", 1U}, {"cm_512", 5U}}) {
    std::array<std::uint32_t, 4> reached{};
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      Lockstep lockstep{circuit, slots, seed};
      ASSERT_EQ(lockstep.run(3000), "") << circuit << ", seed " << seed;
      const ref::Counters& counted = lockstep.counters();
      reached[0] += counted.established;
      reached[1] += counted.probes;
      reached[2] += counted.rejected_stale;
      reached[3] += counted.rejected_full;
    }
    EXPECT_THAT(reached, testing::Each(testing::Gt(10U))) << circuit;
  }
}

bool is_caught(int mutant, int inputs = 30'000) {
  setenv("MUTANT", std::to_string(mutant).c_str(), 1);
  return !Lockstep{"cm_mutants", 2, 1}.run(inputs).empty();
}

TEST_F(Cm, TheLossOfAnyRowOfItsTableIsCaught) {
  for (const ref::Transition& row : ref::kTransitions) {
    EXPECT_TRUE(is_caught(1000 + 32 * static_cast<int>(row.state) + static_cast<int>(row.input)))
        << name_of(row.state) << " on " << name_of(row.input);
  }
}

TEST_F(Cm, SoIsEachFaultInItsLogic) {
  ASSERT_FALSE(is_caught(0, 10'000));
  const int faults = std::stoi(test::contents_of(MUTANTS "/count"));
  ASSERT_GT(faults, 20);
  for (int mutant = 1; mutant <= faults; ++mutant) EXPECT_TRUE(is_caught(mutant)) << mutant;
}

}  // namespace
}  // namespace fpgacm::board
