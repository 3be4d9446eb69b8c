#include <gtest/gtest.h>

#include <vector>

#include <fpgacm/pattern.hpp>

namespace fpgacm {
namespace {

TEST(Pattern, FillsExactlyItsBytesAtAnyOffsetAndLength) {
  constexpr std::uint64_t kNearACarry = (std::uint64_t{8} << 32U) - 70;
  for (std::uint64_t offset = kNearACarry; offset < kNearACarry + 9; ++offset) {
    for (std::size_t length = 0; length < 200; ++length) {
      std::vector<std::uint8_t> wanted(length + 2, 0xaa);
      std::vector<std::uint8_t> filled = wanted;
      for (std::size_t i = 0; i < length; ++i) wanted[i + 1] = pattern_byte(offset + i);
      fill_pattern(offset, MutableBytes{filled}.subspan(1, length));
      ASSERT_EQ(filled, wanted) << offset << ' ' << length;
    }
  }
}

}  // namespace
}  // namespace fpgacm
