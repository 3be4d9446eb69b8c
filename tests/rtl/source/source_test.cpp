// What arrives from fpgacm_source, and what it reports as dropped, is what its source made.
#include <cstdlib>
#include <set>

#include "rtl/source/source_run.hpp"
#include "support/contents.hpp"

namespace fpgacm::board {
namespace {

class Source : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_UNLESS(std::filesystem::exists(circuit_file("source")), "Verilator is not installed");
    setenv("MUTANT", "0", 1);
  }

  /// Streams one after another, some of which are cut off. Gives what was dropped.
  static std::uint64_t overload(std::size_t form, std::uint64_t seed) {
    SourceRun run{form, seed};
    Dice dice{seed};
    std::uint64_t dropped = 0;
    for (int i = 0; i < 8; ++i) {
      dropped += run.stream({.source = dice.one_of({30U, 80U, 100U, 100U}),
                             .sender = dice.one_of({10U, 60U, 99U}),
                             .longest_frame = dice.one_of<std::size_t>({1, 300, 2500, 10'000})},
                            2500, /*drains=*/i % 4 != 1);
    }
    return dropped;
  }

  static bool is_caught(int mutant) {
    setenv("MUTANT", std::to_string(mutant).c_str(), 1);
    try {
      for (std::uint64_t seed = 1; seed <= 6; ++seed) {
        for (const std::size_t form : {1, 5, 2, 4}) overload(form, seed);
      }
    } catch (const std::exception&) {
      return true;
    }
    return false;
  }
};

TEST_F(Source, AccountsForAllUnderOverload) {
  for (std::size_t form = 0; form < kSourceForms.size(); ++form) {
    SCOPED_TRACE(form);
    const std::uint64_t dropped = overload(form, 1) + overload(form, 2);
    EXPECT_EQ(dropped > 0, kSourceForms.at(form).never_waits);
  }
}

TEST_F(Source, DropsNothingWhileTheSenderKeepsUp) {
  EXPECT_EQ(SourceRun(5, 1).stream({.source = 80}, 5000, true), 0U);
  EXPECT_EQ(SourceRun(4, 1).stream({.source = 90}, 5000, true), 0U);
  EXPECT_EQ(SourceRun(1, 1).stream({.source = 50, .longest_frame = 10'000}, 10'000, true), 0U);
}

TEST_F(Source, EachFaultInItsLogicIsCaught) {
  const int faults = std::stoi(test::contents_of(MUTANTS "/count"));
  ASSERT_GT(faults, 10);
  ASSERT_FALSE(is_caught(0));
  for (int mutant = 1; mutant <= faults; ++mutant) EXPECT_TRUE(is_caught(mutant)) << mutant;
}

TEST_F(Source, ThePatternIsTheHostsAndStartsAfreshAtAFramesEnd) {
  for (const unsigned form : {6U, 7U}) {
    const Circuit circuit{circuit_file("source")};
    circuit["form"].set(form);
    circuit["main_ticks"].set(1);
    circuit.reset();
    const StreamPins out{circuit, "m"};
    Dice dice{form};
    Buffer data;
    std::set<std::size_t> sizes;
    std::vector<std::uint64_t> numbers;
    for (int cycle = 0; numbers.size() < 200 && cycle < 100'000; ++cycle) {
      circuit["runs"].set(numbers.size() == 127 && !data.empty() ? 0 : 1);
      out.ready.set(dice.chance(70) ? 1 : 0);
      circuit.settle();
      if (out.moves()) {
        data.insert(data.end(), out.data.bytes.begin(),
                    out.data.bytes.begin() + std::popcount(out.keep.get()));
      }
      if (out.moves() && out.last) {
        numbers.push_back(numbers.size() % 128);
        const fpgacm::Frame frame{data, circuit["m_skip"].get(), numbers.back(),
                                  static_cast<std::uint16_t>(circuit["drops"].get())};
        ASSERT_EQ(find_frame_pattern_fault(frame), std::nullopt);
        sizes.insert(std::exchange(data, {}).size());
      }
      circuit.clock();
    }
    EXPECT_EQ(numbers.size(), 200U);
    EXPECT_GT(sizes.size(), 30U);
  }
}

}  // namespace
}  // namespace fpgacm::board
