// UTF-8 stays UTF-8, and nothing else gets through.
#include "text/utf8.hpp"

#include <gmock/gmock.h>

#include <array>
#include <nlohmann/json.hpp>
#include <string>

#include "mad/random.hpp"
#include "text/format.hpp"
#include "text/json.hpp"
#include "text/reject_text.hpp"

namespace fpgacm::text {
namespace {

constexpr std::string_view kWords = "tré 数据 🙂";

// An independent judge of what is UTF-8.
bool is_utf8(const std::string& bytes) {
  using Handler = nlohmann::json::error_handler_t;
  const nlohmann::json text = bytes;
  return text.dump(-1, ' ', false, Handler::ignore) == text.dump(-1, ' ', false, Handler::replace);
}

TEST(Utf8, StaysAsItIs) {
  EXPECT_EQ(escape(kWords), kWords);
  EXPECT_EQ(escape_xml(kWords), kWords);
  EXPECT_EQ(quote("tré"), "'tré'");
  EXPECT_EQ(json_string("tré"), R"("tré")");
  EXPECT_THAT(rejection_error("it", {.private_data = {kWords.begin(), kWords.end()}}).cause,
              testing::HasSubstr(kWords));
}

TEST(Utf8, ControlsAreEscapedAndParseBack) {
  for (const std::string code : {"0000", "001b", "007f", "0085", "009b", "061c", "200e", "200f",
                                 "2028", "202a", "202e", "2066", "2069", "ffff"}) {
    const std::string in_json = R"("\u)" + code + '"';
    const std::string control = nlohmann::json::parse(in_json);
    EXPECT_EQ(json_string(control), in_json);
    EXPECT_THAT(escape(control), testing::MatchesRegex(R"((\\x[0-9a-f]{2})+)"));
    EXPECT_EQ(escape_xml(control), escape(control));
  }
}

TEST(Utf8, AnInvalidByteIsEscapedAlone) {
  EXPECT_EQ(escape("tr\xe9s é"), R"(tr\xe9s é)");
  EXPECT_EQ(escape("\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\x95"),
            R"(\xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe6\x95)");
  EXPECT_EQ(json_string("\xe9\"é"), R"("\\xe9\"é")");
}

TEST(Utf8, AnyBytesGiveValidJsonAndPlainWords) {
  constexpr auto kBytes =
      std::to_array<std::uint8_t>({0,    '"',  '\\', 'a',  0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xae, 0xbf,
                                   0xc1, 0xc2, 0xdf, 0xe0, 0xe2, 0xed, 0xef, 0xf0, 0xf4, 0xf5});
  mad::Random random{19};
  for (int i = 0; i < 20'000; ++i) {
    std::string bytes(1 + random.next() % 5, '\0');
    for (char& byte : bytes) byte = static_cast<char>(kBytes[random.next() % kBytes.size()]);
    const std::string parsed = nlohmann::json::parse(json_string(bytes));
    ASSERT_EQ(parsed == bytes, is_utf8(bytes)) << escape(bytes);
    ASSERT_TRUE(is_utf8(escape(bytes)) && is_plain(escape(bytes))) << escape(bytes);
  }
}

TEST(Utf8, ACutSplitsNoCharacter) {
  for (std::size_t most = 0; most <= kWords.size(); ++most) {
    const std::string start{cut(kWords, most)};
    EXPECT_TRUE(is_utf8(start) && start.size() <= most && start.size() + 4 > most) << most;
  }
  EXPECT_THAT(quote(std::string(199, 'a') + "é"), testing::EndsWith("a...'"));
}

}  // namespace
}  // namespace fpgacm::text
