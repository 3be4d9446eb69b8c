// The scoreboard sees frames as `explain` does.
#include "hdl/wire.hpp"
#include "tools/evidence/dialogue.hpp"

namespace fpgacm::test {
namespace {

TEST(ASpoiledUcPacket, IsDroppedWithoutBlameInASimulation) {
  Dialogue talk{Scene{}};
  talk.send(0, Dialogue::kUcWrite);
  const hdl::Buffer sound = Capture{talk.trace}[1];
  const auto flipped = [&](std::uint8_t bit) {
    hdl::Buffer frame = sound;
    frame.back() ^= bit;
    return frame;
  };
  hdl::Wire wire{hdl::Framing::kEthernet, 1, 2};
  EXPECT_THAT(wire.decode(flipped(1)).error().cause, testing::HasSubstr("bad ICRC"));
  EXPECT_TRUE(wire.decode(sound));
  EXPECT_EQ(wire.decode(flipped(1)).error().cause, "");
  EXPECT_THAT(wire.decode(flipped(2)).error().cause, testing::HasSubstr("bad ICRC"));
}

}  // namespace
}  // namespace fpgacm::test
