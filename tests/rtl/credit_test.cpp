// fpgacm_credit alone, for the counts that a whole endpoint would take days to reach.
#include <algorithm>
#include <cstdint>

#include "rtl/circuits.hpp"

namespace fpgacm::board {
namespace {

constexpr std::uint64_t kLongest = 16384;
constexpr std::uint64_t kGiB = std::uint64_t{1} << 30U;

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
  const auto has_credit_at = [&](std::uint64_t used) {
    circuit["lap_start"].set((used - used % ring) % (512 * kGiB));
    circuit["slot"].set(used % ring);
    cycle();
    cycle();
    return static_cast<bool>(circuit["has_credit"]);
  };
  circuit["is_packed"].set(1);
  circuit["last_slot"].set(ring - kLongest);
  pulse("clear");
  Dice dice{1};
  for (std::uint64_t credited = 0; credited < 1200 * kGiB;) {
    credited += dice.one_of<std::uint64_t>({0, 1, 2 * kGiB - 1, dice.below(2 * kGiB)});
    circuit["credit"].set(credited % (4 * kGiB));
    pulse("credit_valid");
    ASSERT_TRUE(has_credit_at(credited + ring - kLongest)) << credited;
    ASSERT_FALSE(has_credit_at(credited + ring - kLongest + 1)) << credited;
    ASSERT_FALSE(has_credit_at(credited + ring)) << credited;
    // The cursor has gone back, to a chunk that is credited already.
    ASSERT_TRUE(has_credit_at(credited - std::min(credited, 4 * kLongest))) << credited;
  }
}

INSTANTIATE_TEST_SUITE_P(Rings, Credit,
                         testing::Values(8 * kLongest, 4 * kGiB, 13 * kGiB, 255 * kGiB));

}  // namespace
}  // namespace fpgacm::board
