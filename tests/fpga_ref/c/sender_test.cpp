// The stream's sender through the C API, against the bytes that docs/wire-formats.md gives.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <string>

#include "text/format.hpp"

namespace fpgacm {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

class CSender : public testing::Test {
 protected:
  fpgacm_event offer(const fpgacm_record& ring, std::uint8_t type) {
    EXPECT_TRUE(fpgacm_write_record(&ring, bytes.data()));
    return {.private_data = bytes.data(), .private_data_size = bytes.size(), .qp = {.type = type}};
  }
  /// Eight slots of 4 KiB.
  fpgacm_event offer_taking_flags(std::uint8_t type = FPGACM_RC) {
    const fpgacm_event opened =
        offer({.buffer = {0x10000, 0x8000, 5}, .stream_version = 2, .slot_shift = 12}, type);
    bytes[7] |= 0x40U;
    return opened;
  }
  const char* init(const fpgacm_event& opened) {
    return fpgacm_sender_init(&sender, &opened, 0x1234, &announcement);
  }
  const char* open(const fpgacm_record& ring, std::uint8_t type = FPGACM_RC) {
    return init(offer(ring, type));
  }
  fpgacm_chunk_target next() { return fpgacm_sender_next(&sender, chunk.data(), chunk.size()); }
  std::string announced() {
    EXPECT_TRUE(fpgacm_write_record(&announcement, bytes.data()));
    return text::hex(bytes);
  }

  fpgacm_sender sender{};
  fpgacm_record announcement{};
  std::array<std::uint8_t, FPGACM_BUFFER_RECORD_SIZE> bytes{};
  std::array<std::uint8_t, FPGACM_CHUNK_HEADER_SIZE + 3> chunk{};
};

TEST_F(CSender, RefusesVersion1AndNamesTheUpgrade) {
  EXPECT_THAT(open({.buffer = {0x1000, 4096, 5}}), HasSubstr("upgrade it to fpgacm 0.2"));
  EXPECT_THAT(open({.buffer = {0x1000, 4096, 5}, .stream_version = 1, .slot_shift = 8}, FPGACM_UC),
              HasSubstr("upgrade it to fpgacm 0.2"));
}

TEST_F(CSender, SendsFramesOnlyToAHostThatTakesFlags) {
  const fpgacm_stream_traits traits{.length = FPGACM_UNKNOWN_LENGTH, .has_frames = true};
  fpgacm_event opened =
      offer({.buffer = {0, 0x8000, 5}, .stream_version = 2, .slot_shift = 12}, FPGACM_RC);
  EXPECT_THAT(fpgacm_sender_open(&sender, &opened, &traits, &announcement),
              HasSubstr("upgrade it"));
  opened = offer_taking_flags();
  ASSERT_EQ(fpgacm_sender_open(&sender, &opened, &traits, &announcement), nullptr);
  EXPECT_EQ(announcement.buffer.rkey, 3U);
}

TEST(CFramer, WritesTheFragmentsOfTheWireFormats) {
  fpgacm_framer framer;
  fpgacm_framer_init(&framer);
  const auto next = [&](std::size_t length, bool is_last) {
    std::array<std::uint8_t, 48> room{};
    room.fill(0xaa);
    return text::hex(
        Bytes{room}.first(fpgacm_framer_next(&framer, room.data(), 2, 7, length, is_last)));
  };
  EXPECT_EQ(fpgacm_fragment_capacity(39), 0U);
  EXPECT_EQ(fpgacm_fragment_capacity(47), 8U);
  EXPECT_EQ(next(8, false),
            "46460002000300000000000000000007"
            "00000000000000000000000000000008"
            "aaaaaaaaaaaaaaaa");
  EXPECT_EQ(next(3, true),
            "46460002800300000000000000000007"
            "00000000000000000000000800000003"
            "aaaaaa0000000000");
  next(8, false);
  fpgacm_framer_drop(&framer, 2);
  EXPECT_EQ(next(0, false),
            "46460002000300000000000000000007"
            "00000003000000020000000000000000");
}

TEST_F(CSender, GoesRoundARingOfAnyNumberOfSlotsAsCreditsAllow) {
  ASSERT_EQ(open({.buffer = {0, 9 * 256, 5}, .stream_version = 3, .slot_shift = 8}), nullptr);
  EXPECT_EQ(announced(), "00004652010102000000000000000000000000000000123400000000");
  for (int i = 0; i < 9; ++i) next();
  EXPECT_EQ(fpgacm_sender_room(&sender), 0U);
  EXPECT_FALSE(fpgacm_sender_credit(&sender, 10));
  EXPECT_TRUE(fpgacm_sender_credit(&sender, 1));
  EXPECT_EQ(fpgacm_sender_room(&sender), 256U);
  EXPECT_THAT(next(), FieldsAre(0, 5, 9));
}

TEST_F(CSender, OnUcEachChunkHasItsNumberAndOffset) {
  ASSERT_EQ(open({.buffer = {0, 8 * 256, 5}, .stream_version = 2, .slot_shift = 8}, FPGACM_UC),
            nullptr);
  EXPECT_EQ(announced(), "00004652010102800000000000000000000000000000123400000000");
  fpgacm_record read{};
  ASSERT_TRUE(fpgacm_read_record(bytes.data(), bytes.size(), &read));
  EXPECT_TRUE(read.kind == FPGACM_RECORD_STREAM && read.free_running);
  for (int i = 0; i < 10; ++i) next();
  fpgacm_sender_skip(&sender, 0x100);
  next();
  EXPECT_EQ(text::hex(Bytes{chunk}.first(16)), "0000000a00000000000000000000011e");
  EXPECT_EQ(fpgacm_sender_room(&sender), 256U);
}

TEST_F(CSender, WithNoTraitsItPacksAndClaimsNothingElse) {
  ASSERT_EQ(init(offer_taking_flags()), nullptr);
  EXPECT_EQ(announced(), "000046520101022c0000000000000000000000000000123400000001");
  EXPECT_EQ(fpgacm_sender_room(&sender), 4096U);
  for (std::uint32_t i = 0; i < 20; ++i) EXPECT_THAT(next(), FieldsAre(0x10000 + 67 * i, 5, i));
  EXPECT_FALSE(fpgacm_sender_credit(&sender, 20 * 67 + 1));
  EXPECT_TRUE(fpgacm_sender_credit(&sender, 20 * 67));
}

TEST_F(CSender, AnAnnouncementKeepsItsFlagsWhenCopiedByMemberOrReadBack) {
  ASSERT_EQ(init(offer_taking_flags()), nullptr);
  const std::string sent = announced();
  const auto [buffer, kind, stream_version, free_running, slot_shift] = announcement;
  announcement = {buffer, kind, stream_version, free_running, slot_shift};
  EXPECT_EQ(announced(), sent);
  announcement = {};
  ASSERT_TRUE(fpgacm_read_record(bytes.data(), bytes.size(), &announcement));
  EXPECT_EQ(announced(), sent);
}

TEST_F(CSender, AnAnswerThatFirmwareMakesFromTheRingsRecordHasNoFlags) {
  offer_taking_flags();
  bytes[7] |= 0x20U;  // It means nothing in a ring's record.
  ASSERT_TRUE(fpgacm_read_record(bytes.data(), bytes.size(), &announcement));
  EXPECT_EQ(announcement.slot_shift, 12);
  announcement.kind = FPGACM_RECORD_STREAM;
  EXPECT_EQ(announced().substr(0, 16), "000046520101020c");
}

TEST_F(CSender, AnnouncesItsTraitsOnlyToAHostThatTakesFlags) {
  const fpgacm_stream_traits traits{
      .length = 7, .longest_chunk = 1000, .no_crc = true, .answers_probes = true};
  fpgacm_event opened = offer_taking_flags();
  ASSERT_EQ(fpgacm_sender_open(&sender, &opened, &traits, &announcement), nullptr);
  EXPECT_EQ(announced(), "000046520101022a0000000000000000000000000000000700030001");
  EXPECT_EQ(fpgacm_sender_room(&sender), 1024U);

  opened = offer({.buffer = {0, 0x8000, 5}, .stream_version = 2, .slot_shift = 12}, FPGACM_RC);
  ASSERT_EQ(fpgacm_sender_open(&sender, &opened, &traits, &announcement), nullptr);
  EXPECT_EQ(announced(), "00004652010102000000000000000000000000000000000700000000");
  EXPECT_EQ(fpgacm_sender_room(&sender), 4096U);
}

TEST_F(CSender, ReportsADropWithCreditsAndGoesOnWhereItWas) {
  ASSERT_EQ(init(offer_taking_flags()), nullptr);
  next();
  fpgacm_sender_skip(&sender, 0x100);
  std::array<std::uint8_t, FPGACM_CHUNK_HEADER_SIZE> report{};
  report.fill(0xff);
  ASSERT_TRUE(fpgacm_sender_report(&sender, false, report.data()));
  EXPECT_EQ(text::hex(report), "00000001000000000000000000000143" + std::string(96, '0'));
  EXPECT_THAT(next(), FieldsAre(0x10000 + 67, 5, 1));
  ASSERT_TRUE(fpgacm_sender_report(&sender, true, report.data()));
  EXPECT_EQ(text::hex(Bytes{report}.first(16)), "00000002800000000000000000000186");
}

TEST_F(CSender, AReportCountsDropsThatTheStreamHasNotReached) {
  ASSERT_EQ(init(offer_taking_flags()), nullptr);
  next();
  fpgacm_sender_count_drop(&sender, 0x100);
  fpgacm_sender_count_drop(&sender, 5);
  ASSERT_TRUE(fpgacm_sender_credit(&sender, 0));
  ASSERT_TRUE(fpgacm_sender_report(&sender, false, chunk.data()));
  EXPECT_EQ(text::hex(Bytes{chunk}.first(24)), "000000016000000000000000000000430000000000000105");
}

TEST_F(CSender, SaysThatAHostWithNoFlagsCannotBeToldOfADrop) {
  ASSERT_EQ(open({.buffer = {0, 8 * 256, 5}, .stream_version = 2, .slot_shift = 8}), nullptr);
  fpgacm_sender_skip(&sender, 1);
  EXPECT_FALSE(fpgacm_sender_report(&sender, false, chunk.data()));
}

TEST_F(CSender, SaysWhyItCannotStream) {
  EXPECT_THAT(open({.kind = FPGACM_RECORD_STREAM}), HasSubstr("no ring"));
  EXPECT_THAT(open({.buffer = {0, 2047, 0}, .stream_version = 2, .slot_shift = 8}),
              HasSubstr("eight slots"));
  EXPECT_THAT(open({.buffer = {0, 4096, 0}, .stream_version = 2, .slot_shift = 8}, FPGACM_XRC),
              HasSubstr("RC or UC"));
  EXPECT_THAT(open({.buffer = {0, 4096, 0}, .stream_version = 2, .slot_shift = 7}),
              HasSubstr("256"));
  const fpgacm_record too_wide{.slot_shift = 32};
  EXPECT_FALSE(fpgacm_write_record(&too_wide, bytes.data()));
}

}  // namespace
}  // namespace fpgacm
