// A sender that makes one mistake in its ICRC, on each link.
#include "judge/icrc.hpp"

#include <gmock/gmock.h>

#include "tools/explain/edited_trace.hpp"

namespace fpgacm::test {
namespace {

using mad::Link;
using Buffer = std::vector<std::uint8_t>;

struct Mask {
  std::string name;
  std::size_t offset;  // From the start of the frame.
  Buffer ones;
};

struct Wire {
  Link link;
  bool ipv4;
  bool global;
  std::vector<Mask> masks;
};

std::vector<Wire> wires() {
  const auto grh = [](std::size_t at, std::vector<Mask> more) {
    more.insert(more.end(), {{"traffic class", at, {0x0f, 0xf0}},
                             {"flow label", at + 1, {0x0f, 0xff, 0xff}},
                             {"hop limit", at + 7, {0xff}}});
    return more;
  };
  return {
      {Link::kInfiniBand, false, false, {{"virtual lane", 0, {0xf0}}, {"BTH", 12, {0xff}}}},
      {Link::kInfiniBand, false, true, grh(8, {{"LRH", 0, Buffer(8, 0xff)}, {"BTH", 52, {0xff}}})},
      {Link::kRoceV1, false, true, grh(0, {{"BTH", 44, {0xff}}})},
      {Link::kRoceV2, false, true,
       grh(0, {{"UDP checksum", 46, {0xff, 0xff}}, {"BTH", 52, {0xff}}})},
      {Link::kRoceV2,
       true,
       true,
       {{"TOS", 1, {0xff}},
        {"TTL", 8, {0xff}},
        {"IPv4 checksum", 10, {0xff, 0xff}},
        {"UDP checksum", 26, {0xff, 0xff}},
        {"BTH", 32, {0xff}}}}};
}

struct Sender {
  Sender(Wire on, EditedPacket sent) : wire(std::move(on)), frame(mad::kMaxFrameSize) {
    Path& path = sent.packet.path;
    path.local_lid = path.remote_lid = Lid{3};
    path.hop_limit = wire.global ? 64 : 0;
    if (!wire.ipv4) path.local_gid = path.remote_gid = Gid::link_local(Guid{5});
    sent.packet.payload = sent.payload;
    frame.resize(mad::encode_frame({wire.link}, sent.packet, frame)->size());
    if (wire.ipv4) frame[5] = 0x42;  // The identification.
    covered = mad::decode_frame(wire.link, frame)->covered.size();
  }

  [[nodiscard]] Buffer input(std::string_view unmasked = "") const {
    Buffer bytes(frame.begin(), frame.begin() + covered);
    for (const Mask& mask : wire.masks) {
      if (mask.name == unmasked || unmasked == "all") continue;
      for (std::size_t i = 0; i < mask.ones.size(); ++i) bytes[mask.offset + i] |= mask.ones[i];
    }
    if (wire.link != Link::kInfiniBand) bytes.insert(bytes.begin(), 8, 0xff);
    return bytes;
  }

  // The cause that is reported when the packet carries this ICRC.
  std::string diagnose(std::uint32_t icrc) {
    for (std::size_t i = 0; i < 4; ++i)
      frame[covered + i] = static_cast<std::uint8_t>(icrc >> 8 * i);
    const mad::Frame decoded = *mad::decode_frame(wire.link, frame);
    std::string cause;
    trace::Explainer explainer{[&](const trace::Story& story) {
      for (const trace::Finding& each : story.findings)
        cause += each.code == "bad_icrc" ? each.cause : "";
    }};
    const bool right = mad::icrc_is_right(wire.link, decoded);
    explainer.feed(
        {1, {}, wire.link, decoded.packet, right ? trace::Icrc::kOk : trace::Icrc::kBad, decoded});
    explainer.finish();
    return cause.substr(std::min(cause.size(), cause.find(": ")));
  }

  Wire wire;
  Buffer frame;
  std::size_t covered = 0;
};

std::uint32_t crc(Bytes bytes) { return mad::portable_crc32(0, bytes.data(), bytes.size()); }

void expect_each_mistake_named(Sender sender) {
  using testing::HasSubstr;
  const Buffer input = sender.input();
  EXPECT_EQ(sender.diagnose(crc(input)), "");
  EXPECT_EQ(sender.diagnose(~crc(input)), ": the final inversion is left out");
  EXPECT_EQ(sender.diagnose(__builtin_bswap32(crc(input))), ": the byte order is reversed");
  EXPECT_EQ(sender.diagnose(0), ": it was never computed");
  EXPECT_THAT(sender.diagnose(crc(input) + 1), HasSubstr("no usual mistake"));
  EXPECT_THAT(sender.diagnose(crc(Bytes{input}.subspan(8))),
              HasSubstr(sender.wire.global ? "leading bytes of ones" : "LRH is left out"));
  for (const Mask& mask : sender.wire.masks) {
    const std::string unmasked = mask.name + " is not masked";
    EXPECT_THAT(sender.diagnose(crc(sender.input(mask.name))), HasSubstr(unmasked));
    EXPECT_THAT(sender.diagnose(~crc(sender.input("all"))), HasSubstr(unmasked));
  }
  if (!sender.wire.ipv4) return;
  Buffer no_identification = input;
  no_identification[8 + 5] = 0;
  EXPECT_EQ(sender.diagnose(crc(no_identification)), ": the IPv4 identification is taken as 0");
}

TEST(Icrc, NamesEachMistakeInMadsAndDataOnEachLink) {
  EditedTrace rping{"rping.pcap"};
  rping[4].payload.resize(13);
  for (const Wire& wire : wires()) {
    SCOPED_TRACE(trace::name_of(wire.link));
    expect_each_mistake_named({wire, rping[1]});
    Sender data{wire, rping[4]};
    expect_each_mistake_named(data);
    const Buffer input = data.input();
    EXPECT_EQ(data.diagnose(crc(Bytes{input}.first(input.size() - 3))),
              ": the padding is left out");
  }
}

}  // namespace
}  // namespace fpgacm::test
