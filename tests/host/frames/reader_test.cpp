// From a stream's bytes to its frames.
#include "host/frames/fragments.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

class Reading : public testing::Test {
 protected:
  std::string read(Blob all) {
    bytes = std::move(all);
    batch = {};
    EXPECT_EQ(must(reader.read(bytes, batch)), bytes.size());
    return listed(batch.frames);
  }
  static auto missing(std::uint64_t dropped, std::uint64_t lost, bool is_break = false) {
    return FieldsAre(testing::_, dropped, lost, is_break);
  }

  FrameReader reader;
  FrameBatch batch;
  Blob bytes;
};

TEST_F(Reading, TheBytesAreAsTheWireFormatsHaveThem) {
  const Blob written = fragment({.channel = 2, .is_last = true, .tag = 0x1122334455667788}, "abc");
  EXPECT_EQ(text::hex(written),
            "46460002800300001122334455667788000000000000000000000000000000036162630000000000");
  EXPECT_EQ(read(written), "0:abc");
  EXPECT_THAT(batch.frames, ElementsAre(FieldsAre(testing::_, 0x1122334455667788, 0, 2)));
  EXPECT_EQ(batch.frames[0].data.data(), bytes.data() + 32) << "it was copied";
}

TEST_F(Reading, AWideBusPadsTheHeaderToo) {
  const Blob wide = fragment({.is_last = true, .align_shift = 6}, "a");
  EXPECT_EQ(wide.size(), 128U);
  EXPECT_EQ(read(wide + whole(1, "b")), "0:a 1:b");
}

TEST_F(Reading, FragmentsAreJoinedAcrossCalls) {
  EXPECT_EQ(read(fragment({}, "ab")), "");
  EXPECT_TRUE(reader.is_in_frame());
  EXPECT_EQ(
      read(fragment({}) + fragment({.is_last = true, .offset = 2}, "c") +
           fragment({.number = 1}, "d") + fragment({.is_last = true, .number = 1, .offset = 1})),
      "0:abc 1:d");
  EXPECT_THAT(batch.missing, IsEmpty());
}

TEST_F(Reading, AFrameThatLacksAnyPartIsLostOnce) {
  const std::vector parts{fragment({}, "a"), fragment({.offset = 1}, "b"),
                          fragment({.offset = 2}, "c"),
                          fragment({.is_last = true, .offset = 3}, "d")};
  for (unsigned kept = 0; kept < 15; ++kept) {
    Blob some;
    for (unsigned i = 0; i < parts.size(); ++i)
      some = (kept >> i & 1U) != 0 ? some + parts[i] : some;
    reader = {};
    EXPECT_EQ(read(some + whole(1, "e")), "1:e") << kept;
    EXPECT_THAT(batch.missing, ElementsAre(missing(0, 1))) << kept;
  }
}

TEST_F(Reading, TheHalvesOfTwoFramesAreNotJoined) {
  EXPECT_EQ(read(fragment({}, "a") + fragment({.is_last = true, .number = 1, .offset = 1}, "b")),
            "");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0, 2)));
}

TEST_F(Reading, WhatTheSourceDroppedIsToldApart) {
  EXPECT_EQ(read(whole(0, "a") + whole(6, "b", 2) + fragment({.number = 10, .dropped = 5})),
            "0:a 6:b");
  EXPECT_THAT(batch.missing, ElementsAre(FieldsAre(40, 2, 3, false), FieldsAre(80, 3, 0, false)));
}

TEST_F(Reading, TheSourceMayGiveUpAFrameThatItHasBegun) {
  EXPECT_EQ(read(fragment({}, "a") + whole(1, "b", 1)), "1:b");
  EXPECT_THAT(batch.missing, ElementsAre(missing(1, 0)));
  // Even one that a gap has cut already, which is then missing once.
  EXPECT_EQ(read(fragment({.number = 2, .dropped = 1, .offset = 8}, "c") + whole(4, "d", 3)),
            "4:d");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0, 1), missing(1, 0)));
}

TEST_F(Reading, NumbersGoOnPastTheirWrap) {
  EXPECT_EQ(read(whole(0xffff'ffff, "a", 0xffff'ffff) + whole(0, "b", 0xffff'ffff) + whole(2, "c")),
            "4294967295:a 4294967296:b 4294967298:c");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0xffff'ffff, 0), missing(1, 0)));
}

TEST_F(Reading, AFileShowsWhereItsBoardStartedAgain) {
  EXPECT_EQ(read(whole(0, "a") + fragment({.number = 1}, "b") + whole(0, "c")), "0:a 0:c");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0, 1, true)));
  reader = {};
  EXPECT_EQ(read(fragment({}, "a") + whole(0, "b")), "0:b");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0, 1, true)));
}

TEST_F(Reading, AFileShowsThatItsStreamWasCutShort) {
  EXPECT_EQ(read(whole(0, "a") + fragment({.ends_short = true})), "0:a");
  EXPECT_THAT(batch.missing, ElementsAre(missing(0, 0, true)));
}

TEST_F(Reading, ItSaysHowMuchIsOfAnUnfinishedFrame) {
  read(fragment({}, "a") + fragment({.is_last = true, .offset = 1}, "b") +
       fragment({.number = 1}, "c") + fragment({.number = 1, .offset = 1}, "d"));
  EXPECT_EQ(batch.unfinished_size, 80U);
}

TEST_F(Reading, ItStopsAheadOfAFragmentThatIsNotAllThere) {
  const Blob two = whole(0, "a") + whole(1, "b");
  for (std::size_t size = 0; size < two.size(); ++size) {
    EXPECT_EQ(must(FrameReader{}.read(Bytes{two}.first(size), batch)), size < 40 ? 0U : 40U);
  }
}

TEST_F(Reading, WhatIsNoFragmentIsNamed) {
  const auto fault_of = [&](const Blob& bad) {
    reader = {};
    EXPECT_EQ(must(reader.read(whole(0, "a") + bad, batch)), 40U);
    return reader.read(bad, batch).error().cause;
  };
  EXPECT_THAT(fault_of(pattern(64)), HasSubstr("with 0x4646, and 0x0000 does"));
  EXPECT_THAT(fault_of(fragment({.align_shift = 2})), HasSubstr("align_shift is 2"));
  EXPECT_THAT(fault_of(fragment({.offset = kLongestFrame}, "a")), HasSubstr("more than 268435456"));
}

TEST(FramePattern, EachKindOfFaultIsNamed) {
  Blob data{5, 0, 0};
  EXPECT_EQ(find_frame_pattern_fault({data, 0x5'0000'0003, 5, 1}), std::nullopt);
  EXPECT_THAT(*find_frame_pattern_fault({data, 0x5'0000'0004, 5, 1}), HasSubstr("tag"));
  EXPECT_THAT(*find_frame_pattern_fault({data, 0x5'0000'0003, 5, 2}), HasSubstr("channel 2"));
  data[2] = 9;
  EXPECT_THAT(*find_frame_pattern_fault({data, 0x5'0000'0003, 5, 1}),
              HasSubstr("byte 2 of frame 5"));
}

}  // namespace
}  // namespace fpgacm
