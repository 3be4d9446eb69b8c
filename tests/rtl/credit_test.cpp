// fpgacm_credit alone, for the counts that a whole endpoint would take days to reach.
#include <algorithm>
#include <cstdint>

#include "rtl/circuits.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kGiB = std::uint64_t{1} << 30U;
constexpr std::uint64_t kLongest = kGiB / 2;  // So that a few chunks go a long way.

class Credit : public Verilated, public testing::WithParamInterface<std::uint64_t> {};

TEST_P(Credit, CountsBytesPastEveryWrap) {
  const std::uint64_t ring = GetParam();
  const Circuit circuit{circuit_file("credit")};
  const auto cycle = [&] {
    circuit.settle();
    circuit.clock();
  };
  const auto pulse = [&](const char* port) {
    circuit[port].set(1);
    cycle();
    circuit[port].set(0);
  };
  const auto has_credit = [&] {
    for (int i = 0; i < 3; ++i) cycle();
    return static_cast<bool>(circuit["has_credit"]);
  };
  const auto give_back = [&](std::uint64_t credited) {
    circuit["credit"].set(credited % (4 * kGiB));
    pulse("credit_valid");
  };
  circuit["is_packed"].set(1);
  circuit["longest"].set(kLongest);
  pulse("clear");
  pulse("spends");
  ASSERT_TRUE(has_credit());
  circuit["ends_lap"].set(1);
  pulse("spends");
  Dice dice{1};
  // Of the laps after the first. The reader is always at most a ring ahead of that.
  for (std::uint64_t used = 0, credited = 0; used < 1200 * kGiB;) {
    ASSERT_FALSE(has_credit()) << used;
    give_back(std::max(credited, used + kLongest - 1));
    ASSERT_FALSE(has_credit()) << used;
    give_back(credited = used + kLongest);
    ASSERT_TRUE(has_credit()) << used;
    for (const std::uint64_t most = used + ring; credited < most;) {
      credited += std::min(most - credited,
                           dice.one_of<std::uint64_t>({1, 2 * kGiB - 1, dice.below(2 * kGiB)}));
      give_back(credited);
    }
    while (used + kLongest <= credited) {
      ASSERT_TRUE(has_credit()) << used;
      const std::uint64_t span = kLongest / 2 + dice.below(kLongest / 2);
      circuit["span"].set(span);
      pulse("spends");
      used += span;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Rings, Credit, testing::Values(8 * kLongest, 13 * kGiB, 255 * kGiB));

}  // namespace
}  // namespace fpgacm::board
