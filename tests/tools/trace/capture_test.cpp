#include "support/skip.hpp"
#include "tools/trace/read_back.hpp"

namespace fpgacm::trace {
namespace {

using testing::HasSubstr;

std::string number(std::uint64_t value, std::size_t size, bool big_endian) {
  std::string bytes;
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  return big_endian ? std::string{bytes.rbegin(), bytes.rend()} : bytes;
}

// The frames of a real capture, from their IP headers on, to be put in other containers.
class Container : public testing::Test {
 protected:
  [[nodiscard]] std::string pcap(unsigned link_type, const std::string& link_header,
                                 bool big = false, bool nano = false,
                                 std::size_t snap = 9999) const {
    const auto word = [&](std::uint64_t value) { return number(value, 4, big); };
    std::string file = word(nano ? 0xa1b23c4d : 0xa1b2c3d4) + std::string(16, 0) + word(link_type);
    for (const test::CapturedFrame& frame : frames) {
      const std::string bytes = link_header + std::string{frame.bytes.begin(), frame.bytes.end()};
      file += word(frame.time.count() / 1'000'000'000) +
              word(frame.time.count() % 1'000'000'000 / (nano ? 1 : 1000));
      file += word(std::min(snap, bytes.size())) + word(bytes.size()) + bytes.substr(0, snap);
    }
    return file;
  }

  // Each frame in a section of its own, on the second of two interfaces.
  [[nodiscard]] std::string pcapng() const {
    std::string file;
    for (const test::CapturedFrame& frame : frames) {
      const bool big = frame.number % 2 == 0;
      const auto word = [&](std::uint64_t value) { return number(value, 4, big); };
      const auto half = [&](std::uint64_t value) { return number(value, 2, big); };
      const auto block = [&](std::uint32_t type, std::string body) {
        body.resize((body.size() + 3) / 4 * 4);
        file += word(type) + word(body.size() + 12) + body + word(body.size() + 12);
      };
      block(0x0a0d0d0a, word(0x1a2b3c4d) + half(1) + half(0) + std::string(8, '\xff'));
      block(1, half(242) + half(0) + word(0));
      block(0xbad, "unknown");
      block(1, half(101) + half(0) + word(0) + half(9) + half(1) + "\x09");
      const auto time = static_cast<std::uint64_t>(frame.time.count());
      block(6, word(1) + word(time >> 32U) + word(time) + word(frame.bytes.size()) +
                   word(frame.bytes.size()) + std::string{frame.bytes.begin(), frame.bytes.end()});
    }
    return file;
  }

  std::vector<test::CapturedFrame> frames = test::read_frames(test::linux_traces() / "rping.pcap");
  std::string capture = linux_capture("rping.pcap");
  ReadBack original{capture};
  std::string macs = std::string(12, 'm');
  std::string ipv4 = number(0x0800, 2, true);
  std::string vlan = number(0x8100'0007, 4, true);
};

TEST_F(Container, EachKindGivesTheSameMessagesAndTimes) {
  ASSERT_EQ(original.mads.size(), 5U);
  const std::string erf = std::string(8, 0) + "\x82" + std::string(7, 0) + std::string(8, 1) + "..";
  for (const std::string& other :
       {pcap(1, macs + ipv4, true), pcap(1, macs + ipv4, false, true),
        pcap(1, macs + ipv4, true, true), pcap(1, macs + vlan + ipv4),
        pcap(1, macs + number(0x88a8'0001, 4, true) + vlan + ipv4), pcap(113, macs + ".." + ipv4),
        pcap(276, ipv4 + std::string(18, 0)), pcap(101, ""), pcap(197, erf + macs + ipv4),
        pcapng()}) {
    const ReadBack read{other};
    EXPECT_EQ(read.error, "");
    EXPECT_EQ(read.json, original.json);
  }
}

TEST_F(Container, EachLinkGivesTheSameMads) {
  const auto original_frames = frames;
  for (const auto& [link, type, header] :
       {std::tuple{mad::Link::kInfiniBand, 247, std::string{}},
        std::tuple{mad::Link::kInfiniBand, 197, std::string(8, 0) + "\x15" + std::string(7, 0)},
        std::tuple{mad::Link::kRoceV1, 1, macs + number(0x8915, 2, true)},
        std::tuple{mad::Link::kRoceV2, 1, macs + number(0x86dd, 2, true)}}) {
    for (std::size_t i = 0; i < frames.size(); ++i) {
      mad::Packet packet = mad::decode_frame(mad::Link::kRoceV2, original_frames[i].bytes)->packet;
      packet.path.remote_gid = packet.path.local_gid = Gid::link_local(Guid{1});
      packet.path.remote_lid = Lid{4};
      mad::Octets<mad::kMaxFrameSize> buffer;
      const Bytes bytes = *mad::encode_frame({link}, packet, buffer);
      frames[i].bytes.assign(bytes.begin(), bytes.end());
    }
    std::string hex;
    for (const test::CapturedFrame& frame : frames) hex += text::hex(frame.bytes) + "\n";
    const ReadBack read{pcap(type, header)};
    EXPECT_EQ(ReadBack{hex}.framed, read.framed);
    EXPECT_EQ(read.mads, original.mads);
    EXPECT_THAT(read.framed, testing::Each(HasSubstr(" ok ")));
    EXPECT_EQ(ReadBack{read.json}.json, read.json);
  }
}

TEST_F(Container, BareErfRecordsAreACaptureToo) {
  std::string records;
  for (const test::CapturedFrame& frame : frames) {
    const std::string bytes = macs + ipv4 + std::string{frame.bytes.begin(), frame.bytes.end()};
    records += number(frame.number << 31U, 8, false) + "\x02\x04" +
               number(bytes.size() + 18, 2, true) + number(bytes.size(), 4, true) + ".." + bytes;
  }
  const ReadBack read{records};
  EXPECT_EQ(read.framed, original.framed);
  EXPECT_EQ(read.times.at(1), 500'000'000);
}

TEST_F(Container, ACutGivesEveryWholeMessageAndSaysWhere) {
  for (const std::string& whole : {capture, pcapng()}) {
    const ReadBack read{whole.substr(0, whole.size() - 5)};
    EXPECT_EQ(read.mads.size(), 4U);
    EXPECT_THAT(read.error, HasSubstr(fmt::format("cut short at byte {}, after 40 whole frames",
                                                  whole.size() - 5)));
  }
}

TEST_F(Container, ASnapLengthIsNamedAndDataHeadersSurviveIt) {
  const ReadBack read{pcap(1, macs + ipv4, false, false, 96)};
  EXPECT_EQ(read.packets, 36U);
  EXPECT_THAT(read.error, HasSubstr("a snap length of 96 bytes cut 5 of its packets"));
  EXPECT_THAT(ReadBack{pcap(1, macs + ipv4, false, false, 320)}.framed,
              testing::AllOf(testing::SizeIs(5), testing::Each(HasSubstr(" unknown "))));
}

TEST_F(Container, ABadIcrcIsShownAndOtherTrafficCounted) {
  frames[0].bytes.back() ^= 1U;
  frames[3].bytes[9] = 6;  // TCP
  const ReadBack read{pcap(101, "")};
  EXPECT_THAT(read.framed.at(0), HasSubstr(" bad "));
  EXPECT_EQ(read.tally.other, 1U);
}

TEST_F(Container, WhatIsNoTraceIsNamed) {
  using Case = std::pair<std::string, const char*>;
  for (const auto& [bytes, words] :
       {Case{"", "it is empty"}, Case{"%PDF-1.7", "a PDF document"},
        Case{"Dear reader,\n", "no hex in it"}, Case{std::string(99, 2), "binary data"},
        Case{R"({"name": "x"})", "other JSON"},
        Case{"\x1f\x8b\x08\x01xxxxxx\xff\xff\xff\xff", "compressed data is cut or damaged"},
        Case{pcap(242, ""), "link type is 242"},
        Case{capture.substr(0, 32) + "\xff\xff\xff\x7f....",
             "claims 2147483647 bytes, and the limit"},
        Case{std::string(kMaxRecord + 1, 'z'), "line 1 is longer than the limit"}}) {
    EXPECT_THAT(ReadBack{bytes}.error, HasSubstr(words));
  }
}

void expect_same_as_libpcap(const std::filesystem::path& folder) {
  for (const auto& path : test::traces_in(folder)) {
    const ReadBack read{contents_of(path)};
    EXPECT_EQ(read.error, "") << path;
    EXPECT_EQ(read.mads.size(), test::read_datagrams(path).size() +
                                    test::read_datagrams(path, mad::MadClass::kSa).size());
    EXPECT_THAT(read.framed, testing::Each(HasSubstr(" ok "))) << path;
    EXPECT_EQ(ReadBack{read.json}.json, read.json) << path;
    EXPECT_EQ(ReadBack{read.json}.framed, read.framed) << path;
  }
}

TEST(RealCaptures, OfLinuxDecodeAndSurviveJson) { expect_same_as_libpcap(test::linux_traces()); }

TEST(RealCaptures, OfOthersDecodeAndSurviveJson) {
  SKIP_WITHOUT_PUBLIC_TRACES();
  expect_same_as_libpcap(test::public_traces());
}

}  // namespace
}  // namespace fpgacm::trace
