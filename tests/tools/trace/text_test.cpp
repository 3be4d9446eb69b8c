#include <algorithm>

#include "mad/random.hpp"
#include "sa/records.hpp"
#include "text/utf8.hpp"
#include "tools/trace/json_trace.hpp"
#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string swapped(const std::string& digits) {
  std::string out;
  for (std::size_t i = digits.size(); i > 0; i -= 2) out += digits.substr(i - 2, 2);
  return out;
}

class HexText : public testing::Test {
 protected:
  // Each MAD as `open`, then words of `size` bytes in the form `word`, then `close`.
  [[nodiscard]] std::string written(std::size_t size, const std::string& word,
                                    const std::string& open = "", const std::string& close = "",
                                    bool little = false) const {
    std::string text;
    for (const std::string& mad : mads) {
      text += open;
      for (std::size_t i = 0; i < mad.size(); i += 2 * size) {
        const std::string digits = mad.substr(i, 2 * size);
        text += replaced(word, "%", little ? swapped(digits) : digits) +
                ((i + 2 * size) % 32 == 0 ? "\n" : "");
      }
      text += close;
    }
    return text;
  }

  Lines mads = ReadBack{linux_capture("rc-private-data.pcap")}.mads;
};

TEST_F(HexText, EachFormGivesTheSameMadsHoweverItWasSaved) {
  for (const std::string& form :
       {written(256, "%"), written(1, "% "), written(1, "%:"), written(1, "\\x%", "\"", "\"\n"),
        written(1, "0x%, ", "static const uint8_t mad[256] = { /* a REQ,\n 00 11 */\n", "};\n"),
        replaced(written(4, "0x%UL, ", "uint32_t mad[] =\n{\n", "};\n"), "0x00000000", "0x0"),
        written(1, "%\n"), written(4, "% // a word\n", "@0000\n"), written(8, "64'h%\n"),
        written(64, "%")}) {
    std::string upper = form;
    std::transform(upper.begin(), upper.end(), upper.begin(),
                   [](char c) { return c >= 'a' && c <= 'f' ? c - 32 : c; });
    std::string utf16 = "\xff\xfe";
    for (const char c : form) utf16 += std::string{c, 0};
    for (const std::string& saved : {form, upper, utf16, replaced(form, " ", "\xc2\xa0"),
                                     replaced(form, "07", "\x1b[1;31m07\x1b[0m"),
                                     "\xef\xbb\xbf" + form, replaced(form, "\n", "\r\n"),
                                     replaced(form, "\n", "\r"), replaced(form, "\n", "  \n\n\t"),
                                     "A bad REQ from board 2, 12:30\n2026\n# 01 07\n" + form}) {
      const ReadBack read{saved};
      ASSERT_EQ(read.error, "") << saved.substr(0, 200);
      ASSERT_EQ(read.mads, mads) << saved.substr(0, 200);
    }
  }
}

TEST_F(HexText, WordsMayLackTheirLeadingZeros) {
  for (const std::size_t size : {1, 2, 4, 8}) {
    for (const std::string& prefix : Lines{"", "0x", std::to_string(8 * size) + "'h"}) {
      std::string text = written(size, "<%\n");
      for (std::size_t i = 0; i < 2 * size; ++i) text = replaced(text, "<0", "<");
      text = replaced(replaced(text, "<\n", "<0\n"), "<", prefix);
      EXPECT_EQ(ReadBack{text}.mads, mads) << text.substr(0, 200);
    }
  }
}

TEST_F(HexText, AMessageDoesNotRunOnAcrossAGapInAddresses) {
  const auto with_address = [&](const std::string& address) {
    return ReadBack{written(4, "%\n").insert(std::string_view{"01070203\n"}.size(), address)};
  };
  EXPECT_EQ(with_address("@1\n").mads, mads);
  for (const char* address : {"@2\n", "@0 "})
    EXPECT_THAT(with_address(address).error, HasSubstr("line 1 is cut short: it has 4 of 256"));
  EXPECT_THAT(ReadBack{"01070203 @2 00000000\n"}.error, HasSubstr("line 1 has '@2'"));
}

TEST_F(HexText, LittleEndianWordsNeedTheFlag) {
  for (const std::size_t size : {2, 4, 8, 64}) {
    const std::string text = written(size, "%\n", "", "", true);
    EXPECT_THAT(ReadBack{text}.error, HasSubstr("word_order = little"));
    EXPECT_EQ(ReadBack(text, {WordOrder::kLittle}).mads, mads);
  }
}

TEST_F(HexText, MistakesAreNamedWithTheirLine) {
  const std::string text = written(1, "% ");
  EXPECT_THAT(ReadBack{text.substr(0, 3 * 300)}.error,
              HasSubstr("message at line 17 is cut short"));
  EXPECT_THAT(ReadBack{replaced(text, "01 07 02 03", "01 07 02 O3")}.error,
              HasSubstr("line 1 has 'O3'"));
  EXPECT_THAT(ReadBack{replaced(text, "\n00 10", "\nO0 10")}.error, HasSubstr("line 2 has 'O0'"));
  EXPECT_THAT(ReadBack{"01070203\nxxxxxxxx\n"}.error, HasSubstr("line 2 has 'xxxxxxxx'"));
  EXPECT_THAT(ReadBack{"0000: 01 07 02 03\n0008: 00\n"}.error,
              HasSubstr("line 2 is at offset 0x8"));
  EXPECT_THAT(ReadBack{"de ad be ef\n"}.error, HasSubstr("4 bytes of hex hold no MAD"));
}

TEST_F(HexText, AMadThatLacksALineDoesNotSwallowTheNext) {
  std::string text = written(16, "%");
  text.erase(33 * 10, 33);
  const ReadBack read{text};
  EXPECT_THAT(read.error, HasSubstr("message at line 1 is cut short: it has 240 of 256"));
  EXPECT_THAT(read.mads, ElementsAre());
}

TEST_F(HexText, AMadWithALineTooManyIsAnError) {
  std::string text = written(16, "%");
  text.insert(33, text.substr(33, 33));
  EXPECT_THAT(ReadBack{text}.error, HasSubstr("MAD at line 1 has 16 bytes too many"));
}

TEST_F(HexText, OtherLanguagesAndShortOffsets) {
  EXPECT_EQ(ReadBack{written(1, "0x%, ", "mad = [", "]\n")}.mads, mads);
  EXPECT_EQ(ReadBack{written(4, "x\"%\", ")}.mads, mads);
  std::string dump;
  for (std::size_t i = 0; i < 256; i += 4)
    dump += fmt::format("{:4X}:   {}\n", i, mads[0].substr(2 * i, 8));
  EXPECT_THAT(ReadBack{dump}.mads, ElementsAre(mads[0]));
}

TEST_F(HexText, FramesMayRunTogetherWithTheirFcs) {
  std::string line;
  for (const auto& frame : test::read_frames(test::linux_traces() / "rc-private-data.pcap")) {
    line += "5254000000025254000000010800" + text::hex(frame.bytes) + "deadbeef";
  }
  EXPECT_EQ(ReadBack{line}.mads, mads);
}

TEST_F(HexText, ALongRunStreams) {
  std::string text;
  for (int i = 0; i < 30; ++i) text += written(16, "%");
  EXPECT_EQ(ReadBack{text}.mads.size(), 150U);
}

TEST(JsonTrace, Version1StillReads) {
  const ReadBack stored{contents_of(test::source_root() / "tests/samples/forms/version-1.json")};
  EXPECT_EQ(stored.framed, ReadBack{linux_capture("rc-private-data.pcap")}.framed);
}

TEST(JsonTrace, AnyMadSurvivesAndPrintsAsPlainText) {
  mad::Random random{5};
  for (int i = 0; i < 400; ++i) {
    mad::Datagram datagram;
    for (std::uint8_t& byte : datagram.mad) byte = static_cast<std::uint8_t>(random.next());
    datagram.mad[1] = i % 2 == 0 ? 7 : 3;
    datagram.mad[16] = 0;
    datagram.mad[17] =
        std::array<std::uint8_t, 6>{1, 0x11, 0x31, 0x35, 0x10, 0x1a}[random.next() % 6];
    const ReadBack read{json_of(Message{.packet = mad::packet_of(datagram)}).str()};
    ASSERT_THAT(read.mads, ElementsAre(text::hex(datagram.mad))) << read.error;
    std::string printed = read.json + read.words;
    std::erase(printed, '\n');
    ASSERT_TRUE(text::is_plain(printed));
  }
}

TEST(JsonTrace, ANameIsUtf8AndKeepsAnyOtherByte) {
  const std::string name = R"("description":"tré \\xe9 \\x5cx41 \\n")";
  const ReadBack read{
      R"({"version":2,"type":"SA_GET_RESP","header":{"attribute_id":"0x0011"},"fields":{)" + name +
      "}}"};
  EXPECT_THAT(read.words, HasSubstr(R"('tré \xe9 \x5cx41 \x5cn')")) << read.error;
  EXPECT_THAT(read.json, testing::AllOf(HasSubstr(name), HasSubstr(R"("version":2)")));
}

TEST(JsonTrace, ANameOfVersion1KeepsItsBytes) {
  const auto read = [](const std::string& name) {
    return ReadBack{R"({"version":1,"type":"SA_GET_RESP","header":{"attribute_id":"0x0011"},)"
                    R"("fields":{"description":")" +
                    name + "\"}}"};
  };
  EXPECT_THAT(read(R"(tr\u00c3\u00a9 \u00e9\u0085 \\x41)").mads,
              ElementsAre(HasSubstr("7472c3a920e985205c78343100")));
  EXPECT_THAT(read("plain").json, HasSubstr(R"({"version":1,)"));
  EXPECT_THAT(read("€").error, HasSubstr("above U+00FF"));
}

TEST(JsonTrace, CanBeWrittenByHand) {
  const ReadBack read{R"([{"type": "DREQ", "comment": "}", "fields": {"remote_qpn": 17}},
                          {"type": "REQ", "fields": {"service_id": "tcp:1"}}])"};
  EXPECT_EQ(read.error, "");
  EXPECT_THAT(read.words,
              testing::AllOf(HasSubstr("remote_qpn=0x000011"), HasSubstr("=0x0000000001060001")));
}

TEST(JsonTrace, AStreamsFlagsAreNamedAndSurvive) {
  const auto rep = [](const std::string& start) {
    return ReadBack{R"({"type": "REP", "fields": {"private_data": ")" + start +
                    std::string(32, '0') + R"(00050001"}})"};
  };
  const ReadBack flagged = rep("000046520101022e");
  EXPECT_THAT(flagged.words, HasSubstr("0x00050001 (flags: packed no_crc 0x40000)"));
  EXPECT_THAT(flagged.json, HasSubstr(R"("has_flags":1)"));
  EXPECT_EQ(ReadBack{flagged.json}.mads, flagged.mads);
  EXPECT_THAT(rep("000046520100024e").words, HasSubstr("0x00050001\n"));
}

TEST(JsonTrace, AnEditThatCannotBeHonouredIsAnError) {
  const std::string json = ReadBack{linux_capture("rc-private-data.pcap")}.json;
  using Edit = std::array<const char*, 3>;
  for (const auto& [from, to, words] :
       {Edit{"\"local_qpn\":\"0x", "\"local_qpn\":\"0x1",
             "line 1: the local_qpn must be a number from 0 to 16777215"},
        Edit{"remote_qpn", "remote_qp", "line 4: DREQ has no field 'remote_qp'"},
        Edit{"\"ip_version\":4", "\"ip_version\":6", "ip_cm no longer agrees"},
        Edit{"\"version\":1", "\"version\":3", "only 1 and 2 are known"},
        Edit{"\"RTU\"", "\"RTV\"", "'RTV' is not a type"},
        Edit{"\"tid\":", "\"tid\"", "not valid JSON"},
        Edit{"\"srq\":0", "\"srq\":-1", "srq must be a number"}}) {
    EXPECT_THAT(ReadBack{replaced(json, from, to)}.error, HasSubstr(words));
  }
}

TEST(SaTables, ShowsARecordThatStraddlesSegments) {
  std::vector<std::uint8_t> table(2 * 112);
  ASSERT_TRUE(mad::encode_at(sa::NodeRecord{.lid = Lid{7}, .description = {'a'}}, table));
  sa::NodeRecord second{.lid = Lid{8}};
  second.description.fill('b');
  ASSERT_TRUE(mad::encode_at(second, table, 112));
  table.resize(2 * sa::kDataSize);
  std::string hex;
  for (const std::uint32_t segment : {1, 1, 2}) {
    mad::Mad mad{};
    ASSERT_TRUE(sa::encode_headers(
        {{.mgmt_class = mad::MadClass::kSa,
          .method = mad::Method::kGetTableResp,
          .attribute_id = 0x11},
         {1, sa::RmppType::kData, 0, segment == 2, segment == 1, true, {}, segment, 20 + 24},
         {.attribute_offset = 14}},
        mad));
    std::copy_n(&table[(segment - 1) * sa::kDataSize], sa::kDataSize, &mad[sa::kDataOffset]);
    hex += text::hex(mad) + '\n';
  }
  const ReadBack read{hex};
  EXPECT_THAT(read.words, HasSubstr('\'' + std::string(64, 'b') + '\''));
  EXPECT_THAT(read.json, HasSubstr(R"("records":[{"lid":8,)"));
  EXPECT_EQ(ReadBack{read.json}.mads, read.mads);
}

}  // namespace
}  // namespace fpgacm::trace
