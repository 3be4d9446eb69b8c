// One handshake as switches, logic analysers and debuggers save it.
#include "mad/random.hpp"
#include "support/process.hpp"
#include "tools/trace/read/copies.hpp"
#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

std::string saved(const std::string& name) {
  return contents_of(test::source_root() / "tests/samples/forms" / name);
}

class Saved : public testing::Test {
 protected:
  void expect_whole(const std::string& file, const ReadOptions& options = {}) const {
    const ReadBack read{file, options};
    EXPECT_EQ(read.error, "");
    EXPECT_EQ(read.mads, clean.mads);
  }

  ReadBack clean{linux_capture("rping.pcap")};
};

TEST_F(Saved, CapturesGiveTheSameMessages) {
  for (const char* name :
       {"erspan2.pcap", "erspan3.pcap", "gre.pcap", "vxlan.pcap", "twice-mirror.pcap",
        "twice-any.pcap", "packed.pcap.zst", "packed.pcap.xz", "packed.pcap.bz2", "packed.pcap.lz4",
        "ila-8.csv", "ila-64.csv", "ila-512.csv", "signaltap-64.csv", "preamble.txt"}) {
    SCOPED_TRACE(name);
    expect_whole(saved(name), {.skips_copies = true});
  }
}

TEST_F(Saved, ARealResendIsNoCopy) {
  const std::string file = linux_capture("lost-rtu.pcap");
  EXPECT_EQ(ReadBack(file, {.skips_copies = true}).mads, ReadBack{file}.mads);
}

TEST(Copies, AreToldFromOriginalsAllThroughALongCapture) {
  Copies copies;
  for (std::uint32_t psn = 0; psn < 70'000; ++psn) {
    const Message message{.time = std::chrono::microseconds{psn},
                          .packet = {.bth = {.psn = Psn{psn}}},
                          .icrc = Icrc::kOk};
    ASSERT_FALSE(copies.is_copy(message, 0)) << psn;
    ASSERT_TRUE(copies.is_copy(message, 0)) << psn;
    ASSERT_TRUE(copies.is_copy(message, 1)) << psn;
  }
}

TEST_F(Saved, DoubtfulTextIsRefusedWithItsCause) {
  for (const auto& [name, cause] : {std::pair{"columns-word-last.txt", "columns of a table"},
                                    {"columns-word-keep-last.txt", "columns of a table"},
                                    {"columns-index-word.txt", "columns of a table"},
                                    {"od.txt", "octal"},
                                    {"od-tx1.txt", "octal"}}) {
    const ReadBack read{saved(name)};
    EXPECT_THAT(read.error, HasSubstr(cause)) << name;
    EXPECT_THAT(read.mads, IsEmpty()) << name;
  }
}

TEST_F(Saved, TheOptionThatARefusalAdvisesWorks) {
  struct Advice {
    const char* name;
    const char* words;
    ReadOptions options;
  };
  for (const auto& [name, words, options] :
       std::vector<Advice>{{"decimal-list.txt", "decimal", {.format = Format::kDecimal}},
                           {"decimal-column.txt", "decimal", {.format = Format::kDecimal}},
                           {"decimal-array.txt", "decimal", {.format = Format::kDecimal}},
                           {"dmesg.txt", "log", {.format = Format::kLog}},
                           {"gdb-bytes.txt", "log", {.format = Format::kLog}},
                           {"gdb-words.txt", "little", {WordOrder::kLittle, Format::kLog}},
                           {"xxd-e.txt", "little", {WordOrder::kLittle}}}) {
    SCOPED_TRACE(name);
    const ReadBack refused{saved(name)};
    EXPECT_THAT(refused.error, HasSubstr(words));
    EXPECT_THAT(refused.mads, IsEmpty());
    expect_whole(saved(name), options);
  }
}

// The frames of rping.pcap on a bus that idles and stalls, with noise in each row that does not
// count.
std::string bus_export(std::size_t width, bool is_avalon, const char* line_end) {
  mad::Random random{width};
  std::string text = is_avalon
                         ? fmt::format(
                               "st_valid,st_data[{}..0],st_empty[5..0],st_ready,st_endofpacket{}"
                               "Radix - HEX,HEX,HEX,HEX,HEX",
                               width * 8 - 1, line_end)
                         : fmt::format(
                               "s_tvalid,s_tdata[{}:0],s_tkeep[{}:0],s_tready,s_tlast{}"
                               "Radix - HEX,HEX,BINARY,HEX,HEX",
                               width * 8 - 1, width - 1, line_end);
  const auto add_row = [&](bool valid, bool ready, std::vector<std::uint8_t> word, bool last) {
    const std::size_t used = word.size();
    word.resize(width, 0xee);
    if (!is_avalon) std::ranges::reverse(word);
    text += fmt::format("{}{:d},{},{},{:d},{:d}", line_end, valid, text::hex(word),
                        is_avalon ? fmt::format("{:02x}", width - used)
                                  : std::string(width - used, '0') + std::string(used, '1'),
                        ready, last);
  };
  for (test::CapturedFrame frame : test::read_frames(test::linux_trace("rping"))) {
    frame.bytes.insert(frame.bytes.begin(), {2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 8, 0});
    for (Bytes left = frame.bytes; !left.empty();) {
      const Bytes word = left.first(std::min(width, left.size()));
      left = left.subspan(word.size());
      if (random.next() % 4 == 0) add_row(false, true, {0x55}, true);
      if (random.next() % 4 == 0) add_row(true, false, {word.begin(), word.end()}, left.empty());
      add_row(true, true, {word.begin(), word.end()}, left.empty());
    }
  }
  return text;
}

TEST_F(Saved, AnyWidthOfEitherBus) {
  for (const std::size_t width : {1, 2, 4, 8, 32, 64}) {
    for (const bool is_avalon : {false, true}) {
      SCOPED_TRACE(fmt::format("{} bytes, Avalon {}", width, is_avalon));
      expect_whole(bus_export(width, is_avalon, width % 8 == 0 ? "\r\n" : "\n"));
    }
  }
}

TEST_F(Saved, AnExportMayHaveATitle) {
  expect_whole("Bring-up, day 2\n\n" + saved("ila-64.csv"));
  expect_whole("sep=,\r\n" + saved("ila-64.csv"));
}

TEST_F(Saved, ACellInQuotesMayHoldASeparator) {
  std::string text;
  for (const std::string& line : test::lines_of(bus_export(8, false, "\n")))
    text += (text.empty() ? R"("a trigger, or two; if any",)" : "0,") + line + "\n";
  expect_whole(text);
}

TEST_F(Saved, AJsonArrayThatIsCutBetweenTwoObjectsIsNotWhole) {
  const std::string first = clean.json.substr(0, clean.json.find('\n'));
  EXPECT_EQ(ReadBack{"[" + first + "]"}.error, "");
  for (const char* end : {"", ",", ",\n"})
    EXPECT_THAT(ReadBack{"[" + first + end}.error, HasSubstr("array is cut short"));
}

TEST_F(Saved, HexWithAPacketALineBorrowsNothingFromTheNextLine) {
  const auto lines_less = [](std::size_t missing) {
    std::string text;
    for (const auto& frame : test::read_frames(test::linux_trace("rping")))
      text += text::hex(Bytes{frame.bytes}.first(frame.bytes.size() - missing)) + "\n";
    return ReadBack{text};
  };
  const ReadBack without_icrcs = lines_less(mad::kIcrcSize);
  EXPECT_EQ(without_icrcs.error, "");
  EXPECT_EQ(without_icrcs.mads, clean.mads);
  EXPECT_EQ(without_icrcs.packets, clean.packets);
  EXPECT_THAT(without_icrcs.framed, testing::Each(HasSubstr(" unknown ")));
  for (const std::size_t missing : {1, 6, 12}) {
    const ReadBack cut = lines_less(missing);
    EXPECT_THAT(cut.error, HasSubstr("the message at line 1 is cut short"));
    EXPECT_EQ(cut.packets, 0U);
  }
}

// The frames of rping.pcap in hex, each with an Ethernet header.
Lines ethernet_lines() {
  Lines lines;
  for (const auto& frame : test::read_frames(test::linux_trace("rping")))
    lines.push_back("0200000000010200000000020800" + text::hex(frame.bytes));
  return lines;
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  return text;
}

std::string wrapped(const std::string& digits) {
  std::string text;
  for (std::size_t i = 0; i < digits.size(); i += 32) text += digits.substr(i, 32) + "\n";
  return text;
}

TEST_F(Saved, APacketMayHaveALabelOrARemark) {
  for (const char* form : {"{} <- NAK?", "NAK {}", "tx {}", "rx: {}", "frame = {}",
                           "{} <- (len=62)", "[10 ns] tx 62 {}.", "send(bytes.fromhex('{}'))"}) {
    for (const Format format : {Format::kAuto, Format::kHex, Format::kLog}) {
      Lines lines = ethernet_lines();
      for (const std::size_t at : {0, 4}) lines[at] = fmt::format(fmt::runtime(form), lines[at]);
      const ReadBack read{joined(lines), {.format = format}};
      EXPECT_EQ(read.error, "") << form;
      EXPECT_EQ(read.framed, clean.framed) << form;
      EXPECT_EQ(read.packets, clean.packets) << form;
    }
  }
  expect_whole("commit 3f786850e387550fdab836ed7e6dc881de23001b\n" + joined(ethernet_lines()));
}

TEST_F(Saved, ALabelledPacketThatCannotBeReadIsRefused) {
  const auto with_second = [](const std::string& text) {
    Lines lines = ethernet_lines();
    lines[1] = text;
    return ReadBack{joined(lines)}.error;
  };
  const std::string digits = ethernet_lines()[1];
  EXPECT_THAT(with_second("REP " + wrapped(digits)), HasSubstr("line 2 has other text"));
  EXPECT_THAT(with_second("REP " + digits.substr(0, 200)), HasSubstr("line 2 is cut short"));
  EXPECT_THAT(with_second("REP " + digits + "0"), HasSubstr("line 2 has an odd number"));
  EXPECT_THAT(with_second("REP " + digits + "O0"), HasSubstr("line 2 has '"));
}

TEST_F(Saved, AShortLineBorrowsNothingFromOtherTraffic) {
  const std::string arp = "ffffffffffff02000000000108060001080006040001" + std::string(40, '1');
  for (const std::string& other : {arp, std::string(120, '7')}) {
    for (const std::size_t line : {1, 2}) {
      for (const std::size_t missing : {1, 8, 42}) {
        Lines lines = ethernet_lines();
        lines[line - 1].resize(lines[line - 1].size() - 2 * missing);
        lines.insert(lines.begin() + line, other);
        EXPECT_THAT(ReadBack{joined(lines)}.error,
                    HasSubstr(fmt::format("line {} is cut short", line)))
            << missing << other;
      }
    }
  }
}

TEST_F(Saved, WrappedPacketsBorrowNothingFromTheNext) {
  const auto read_with = [](const std::string& for_icrc) {
    Lines lines = ethernet_lines();
    for (std::string& line : lines) line = wrapped(line.replace(line.size() - 8, 8, for_icrc));
    return ReadBack{joined(lines)};
  };
  for (const auto& [for_icrc, verdict] : {std::pair{"", " unknown "}, {"deadbeef", " bad "}}) {
    const ReadBack read = read_with(for_icrc);
    EXPECT_EQ(read.error, "");
    EXPECT_EQ(read.packets, clean.packets);
    EXPECT_THAT(read.framed, testing::Each(HasSubstr(verdict)));
  }
  EXPECT_THAT(read_with("de").error, HasSubstr("line 1 is cut short"));
}

TEST_F(Saved, WordsWithAFlagBesideTheirByteAreRefused) {
  std::string text;
  for (const std::string& line : ethernet_lines()) {
    for (std::size_t i = 0; i < line.size(); i += 2)
      text += fmt::format("{:d}{}\n", i + 2 == line.size(), line.substr(i, 2));
  }
  const ReadBack read{text};
  EXPECT_THAT(read.error, HasSubstr("not whole bytes"));
  EXPECT_EQ(read.packets, 0U);
}

TEST_F(Saved, AMistypedLineOfHexIsNamed) {
  const auto frames = test::read_frames(test::linux_trace("rping"));
  const auto with_slip = [&](std::size_t line, std::size_t size, const char* typed) {
    std::string text;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      std::string digits = text::hex(frames[i].bytes);
      text += (i + 1 == line ? digits.replace(digits.size() - 9, size, typed) : digits) + "\n";
    }
    return ReadBack{text}.error;
  };
  for (const std::size_t line : {1, 2, 4, 5}) {
    const auto names_it = HasSubstr(fmt::format("line {} has", line));
    EXPECT_THAT(with_slip(line, 1, "O"), names_it);
    EXPECT_THAT(with_slip(line, 0, "O"), names_it);
    EXPECT_THAT(with_slip(line, 1, ""), names_it);
    EXPECT_THAT(with_slip(line, 0, "0"), names_it);
  }
}

TEST_F(Saved, ASlipInAPacketsHeadersIsNotTakenForOtherTraffic) {
  const auto frames = test::read_frames(test::linux_trace("rping"));
  const auto read_with = [&](std::size_t line, std::size_t at, std::size_t size,
                             const char* typed) {
    std::string text;
    for (std::size_t i = 0; i < 5; ++i) {
      std::string digits = text::hex(frames[i].bytes);
      text += (i + 1 == line ? digits.replace(at, size, typed) : digits) + "\n";
    }
    return ReadBack{text}.error;
  };
  ASSERT_EQ(read_with(0, 0, 0, ""), "");
  for (const std::size_t line : {1, 2, 5}) {
    for (std::size_t at = 1; at < 40; at += 3) {  // The IP header.
      const auto names_it = HasSubstr(fmt::format("line {} has", line));
      EXPECT_THAT(read_with(line, at, 1, ""), names_it) << at;
      EXPECT_THAT(read_with(line, at, 0, "7"), names_it) << at;
      EXPECT_THAT(read_with(line, at, 2, ""), names_it) << at;
      EXPECT_THAT(read_with(line, at, 0, "77"), names_it) << at;
    }
  }
}

TEST_F(Saved, CapturesThatCatJoinedAreNamed) {
  const std::string one = linux_capture("rping.pcap");
  EXPECT_THAT(ReadBack{one + one}.error, HasSubstr("mergecap"));
}

TEST_F(Saved, AnExportThatLacksASignalIsRefused) {
  std::string text = bus_export(8, false, "\n");
  text.replace(text.find("s_tlast"), 7, "trigger");
  EXPECT_THAT(ReadBack{text}.error, HasSubstr("no tlast"));
}

}  // namespace
}  // namespace fpgacm::trace
