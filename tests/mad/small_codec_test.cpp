// The codec that firmware uses, against the one that a host does.
#include <gmock/gmock.h>

#include "mad/cm_messages.hpp"
#include "mad/mapping.hpp"
#include "mad/random.hpp"

namespace fpgacm::mad {
namespace {

template <class Message>
void expect_both_to_agree() {
  Random random{Message::kSize};
  for (int round = 0; round < 200; ++round) {
    Octets<Message::kSize> noise;
    for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random.next());
    Message by_table{};
    small::read(small::kFields<Message>, noise.data(), &by_table);
    Octets<Message::kSize> expected;
    Octets<Message::kSize> got;
    ASSERT_TRUE(encode(decode<Message>(noise), std::span{expected}));
    ASSERT_TRUE(encode(by_table, std::span{got}));
    EXPECT_EQ(got, expected);
    ASSERT_TRUE(small::write(small::kFields<Message>, &by_table, got));
    EXPECT_EQ(got, expected);
  }
}

TEST(SmallCodec, AgreesWithTheUnrolledOne) {
  expect_both_to_agree<Header>();
  expect_both_to_agree<Req>();
  expect_both_to_agree<Rep>();
  expect_both_to_agree<Lap>();
}

TEST(SmallCodec, RefusesAValueThatIsTooWide) {
  Octets<Req::kSize> bytes;
  for (const Req& req : {Req{.local_qpn = Qpn{1U << 24U}}, Req{.retry_count = 8}})
    EXPECT_FALSE(small::write(small::kFields<Req>, &req, bytes));
}

TEST(SmallCodec, FindsAFieldsPlaceInTheMad) {
  EXPECT_EQ(place_of(&Header::tid).offset, at(8));
  const Place rate = place_of(&ReqPath::packet_rate, place_of(&Req::primary));
  EXPECT_EQ(std::pair(rate.offset, rate.width), std::pair(at(115, 2), 6U));
}

}  // namespace
}  // namespace fpgacm::mad
