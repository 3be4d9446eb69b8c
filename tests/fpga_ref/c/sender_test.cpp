// The stream's sender through the C API, against the bytes that docs/wire-formats.md gives.
#include <fpgacm/device.h>
#include <gmock/gmock.h>

#include <array>

#include "text/format.hpp"

namespace fpgacm {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

class CSender : public testing::Test {
 protected:
  const char* open(const fpgacm_record& ring, std::uint8_t type = FPGACM_RC) {
    EXPECT_TRUE(fpgacm_write_record(&ring, bytes.data()));
    const fpgacm_event opened{
        .private_data = bytes.data(), .private_data_size = bytes.size(), .qp = {.type = type}};
    return fpgacm_sender_init(&sender, &opened, 0x1234, &announcement);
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

TEST_F(CSender, AnswersVersion1InVersion1) {
  ASSERT_EQ(open({.buffer = {0x1000, 807, 5}}), nullptr);
  EXPECT_EQ(announced(), "00004652010100000000000000000000000000000000123400000000");
  EXPECT_EQ(fpgacm_sender_room(&sender), 100U);
  for (std::uint32_t i = 0; i < 8; ++i) EXPECT_THAT(next(), FieldsAre(0x1000 + 100 * i, 5, i));
  EXPECT_EQ(fpgacm_sender_room(&sender), 0U);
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

TEST_F(CSender, SaysWhyItCannotStream) {
  EXPECT_THAT(open({.kind = FPGACM_RECORD_STREAM}), HasSubstr("no ring"));
  EXPECT_THAT(open({.buffer = {0, 7, 0}}), HasSubstr("eight slots"));
  EXPECT_THAT(open({.buffer = {0, 4096, 0}}, FPGACM_UC), HasSubstr("version 2"));
  EXPECT_THAT(open({.buffer = {0, 4096, 0}, .stream_version = 2, .slot_shift = 7}),
              HasSubstr("256"));
  const fpgacm_record too_wide{.slot_shift = 32};
  EXPECT_FALSE(fpgacm_write_record(&too_wide, bytes.data()));
}

}  // namespace
}  // namespace fpgacm
