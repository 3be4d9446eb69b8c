#include <gmock/gmock.h>

#include "mad/cm_codec.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"
#include "text/reject_text.hpp"

namespace fpgacm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(ParseGuid, ReadsEveryWayThatToolsPrintOne) {
  for (const char* text : {"0x0002c90300a1b2c3", "0X0002C90300A1B2C3", "0002:c903:00a1:b2c3",
                           "2:c903:a1:b2c3", "0002c90300a1b2c3", "0x2c90300a1b2c3",
                           "00:02:C9:03:00:a1:b2:c3", " 0x0002c90300a1b2c3\r\n"}) {
    const auto guid = parse_guid(text);
    ASSERT_TRUE(guid) << text;
    EXPECT_EQ(guid->value, 0x0002c90300a1b2c3U) << text;
  }
}

TEST(ParseGuid, RefusesWhatItWouldHaveToCutOrGuess) {
  for (const char* text : {"", "0x", "0", "0x10002c90300a1b2c3", "0002:c903:00a1", "-1", "board",
                           "00002:c903:00a1:b2c3", "1:2:3:4:5:6:7:8", "0002::00a1:b2c3",
                           "00:02:c9:a1:b2:c3", "0002:c903:00a1:b2c3:"}) {
    EXPECT_FALSE(parse_guid(text)) << text;
  }
}

TEST(ParseGid, ReadsGidsAndIpAddresses) {
  EXPECT_EQ(*parse_gid("fe80::2:c903:a1:b2c3"), Gid::link_local(Guid{0x0002c90300a1b2c3}));
  EXPECT_EQ(*parse_gid("192.0.2.7"), Gid::from_ipv4(0xc0000207));
  EXPECT_EQ(to_string(*parse_gid("[::ffff:192.0.2.7]")), "192.0.2.7");
  EXPECT_FALSE(parse_gid("192.0.2"));
  EXPECT_FALSE(parse_gid(std::string_view{"192.0.2.7\0x", 11}));
}

TEST(ParseServiceId, ReadsNumbersAndPorts) {
  EXPECT_EQ(*parse_service_id("0x0200465047410001"), kDefaultService);
  EXPECT_EQ(parse_service_id("TCP:7471")->value, 0x01061d2fU);
  EXPECT_EQ(parse_service_id("udp:1")->value, 0x01110001U);
  EXPECT_EQ(parse_service_id("ib:0xffff")->value, 0x013fffffU);
  EXPECT_EQ(parse_service_id("4660")->value, 0x1234U);
  for (const char* text :
       {"tcp:65536", "tcp:", "sctp:1", "0200465047410001", "18446744073709551616"}) {
    EXPECT_FALSE(parse_service_id(text)) << text;
  }
}

TEST(ParseHexBytes, NeedsWholeBytes) {
  EXPECT_THAT(*text::parse_hex_bytes("0x00Ff10"), ElementsAre(0, 0xff, 0x10));
  EXPECT_THAT(*text::parse_hex_bytes("00:ff 10"), ElementsAre(0, 0xff, 0x10));
  EXPECT_THAT(text::parse_hex_bytes("00f").error().cause, HasSubstr("byte 2"));
  EXPECT_FALSE(text::parse_hex_bytes("0:1"));
}

TEST(Escape, LeavesNoControlByte) {
  EXPECT_EQ(text::escape("a\x1b[2J\\\n\xff"), "a\\x1b[2J\\x5c\\x0a\\xff");
  EXPECT_THAT(parse_guid("\x1b[2J").error().cause, HasSubstr("'\\x1b[2J'"));
}

TEST(Format, ShowsEachNumberAtItsFieldsWidth) {
  EXPECT_EQ(fmt::format("{} {} {} {}", Qpn{0x11}, Lid{17}, PKey{0x7fff}, Guid{1}),
            "0x000011 17 0x7fff 0x0000000000000001");
  EXPECT_EQ(text::rate_name(2), "2.5 Gb/s");
  EXPECT_EQ(text::rate_name(24), "1200 Gb/s");
  EXPECT_EQ(text::duration(mad::timeout_of(20)), "4.29 s");
}

TEST(RejectText, HasWordsForEveryDefinedReason) {
  const auto meaning = [](int code) { return text::reason_text(RejectReason(code)).meaning; };
  for (int code = 1; code <= 35; ++code) {
    EXPECT_EQ(meaning(code) == meaning(999), code == 34) << code;
    EXPECT_FALSE(text::reason_text(RejectReason(code)).next_step.empty());
  }
}

TEST(RejectText, ReadsTheAriAndKeepsItInBounds) {
  mad::Rej rej{.reason = RejectReason::kInvalidMtu, .private_data = {'n', 'o'}};
  mad::set_ari(rej, Mtu::k512);
  EXPECT_EQ(text::rejection_error("the board", text::rejection_of(rej)).cause,
            "the board rejected the connection: REJ 26, it refuses the path's MTU; it takes up to "
            "512 bytes; private data 6e6f ('no')");
  rej.ari_length = 127;
  EXPECT_EQ(text::rejection_of(rej).additional_info.size(), 72U);
}

}  // namespace
}  // namespace fpgacm
