#include "mad/frame.hpp"

#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "support/printers.hpp"
#include "support/random_messages.hpp"
#include "text/format.hpp"
#include "text/parse.hpp"

namespace fpgacm::mad {
namespace {

using Buffer = std::vector<std::uint8_t>;

// Packets that Mellanox adapters sent, each with its checksums.
Buffer local_packet() {
  return *text::parse_hex_bytes("00020004000700011140ffff0087040800d40a551f000001 a8035550 3081");
}
Buffer global_packet() {
  return *text::parse_hex_bytes(
      "0003c000002100046000000000541b00fe800000000000000002c9020024f636"
      "ff12401bffff000000000000ffffffff6440ffff00ffffff000020af00000b1b"
      "0000040508060000002008001404000180000405fe800000000000000002c902"
      "0024f6360a00012200000000000000000000000000000000000000000a00003a bd6bd6a8 8883");
}
Buffer roce_packet() {
  return *text::parse_hex_bytes(
      "45c2003c718c4000401191610a0011010a001201000012b700280000"
      "8100ffff400001180000000000000000000000000000000000000000 82fd002a");
}

std::optional<FrameError> decode_error(Link link, Bytes bytes) {
  const auto frame = decode_frame(link, bytes);
  return frame ? std::nullopt : std::optional{frame.error()};
}

TEST(Crc, MatchesRealAdapters) {
  for (const Buffer& bytes : {local_packet(), global_packet()}) {
    const auto frame = decode_frame(Link::kInfiniBand, bytes);
    ASSERT_TRUE(frame);
    EXPECT_TRUE(icrc_is_right(Link::kInfiniBand, *frame));
    EXPECT_TRUE(vcrc_is_right(*frame));
  }
  const Buffer roce = roce_packet();
  EXPECT_EQ(icrc(Link::kRoceV2, Bytes{roce}.first(roce.size() - kIcrcSize)), 0x2a00'fd82U);
}

std::vector<std::size_t> bytes_outside_icrc(Link link, Buffer covered) {
  const std::uint32_t original = icrc(link, covered);
  std::vector<std::size_t> ignored;
  for (std::size_t i = 0; i < covered.size(); ++i) {
    covered[i] ^= 0x80U;
    if (icrc(link, covered) == original) ignored.push_back(i);
    covered[i] ^= 0x80U;
  }
  return ignored;
}

TEST(Crc, IcrcIgnoresOnlyWhatChangesInTransit) {
  using testing::ElementsAre;
  EXPECT_THAT(bytes_outside_icrc(Link::kInfiniBand, local_packet()), ElementsAre(0, 12));
  EXPECT_THAT(bytes_outside_icrc(Link::kInfiniBand, global_packet()),
              testing::ElementsAreArray({0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 15, 52}));
  EXPECT_THAT(bytes_outside_icrc(Link::kRoceV2, roce_packet()),
              ElementsAre(1, 8, 10, 11, 26, 27, 32));
}

TEST(Crc, DamageOrAMissingVcrcIsNoticed) {
  Buffer bytes = local_packet();
  EXPECT_FALSE(vcrc_is_right(*decode_frame(Link::kInfiniBand, Bytes{bytes}.first(28))));
  ++bytes[19];
  const auto frame = decode_frame(Link::kInfiniBand, bytes);
  ASSERT_TRUE(frame);
  EXPECT_FALSE(icrc_is_right(Link::kInfiniBand, *frame));
  EXPECT_FALSE(vcrc_is_right(*frame));
}

TEST(Frame, EncodesAnAdaptersAcknowledgeByteForByte) {
  const Packet ack{.path = {.local_lid = Lid{1}, .remote_lid = Lid{4}},
                   .bth = {.opcode = opcode(Service::kRc, Operation::kAcknowledge),
                           .migration_request = true,
                           .destination_qp = Qpn{0x87'0408},
                           .psn = Psn{0xd4'0a55}},
                   .aeth = {.syndrome = 0x1f, .message_sequence_number = 1}};
  Octets<30> out{};
  ASSERT_TRUE(encode_frame({}, ack, out));
  EXPECT_EQ(text::hex(out), text::hex(local_packet()));
}

TEST(Frame, RefusesWhatDoesNotFit) {
  Buffer out(2 * kMaxFrameSize);
  const Buffer payload(kMaxPayload + 1);
  EXPECT_EQ(encode_frame({}, {.payload = payload}, out).error(), FrameError::kNoRoom);
  EXPECT_EQ(encode_frame({}, {}, MutableBytes{out}.first(25)).error(), FrameError::kNoRoom);
  EXPECT_EQ(encode_frame({}, {.path = {.sl = 16}}, out).error(), FrameError::kTooWide);
  EXPECT_EQ(encode_frame({}, {.bth = {.psn = Psn{1U << 24U}}}, out).error(), FrameError::kTooWide);
}

struct Route {
  Link link;
  Path path;
};

std::array<Route, 5> routes() {
  const Path ipv6{.local_gid = Gid::link_local(Guid{1}),
                  .remote_gid = Gid::link_local(Guid{2}),
                  .flow_label = 0xabcde,
                  .traffic_class = 9,
                  .hop_limit = 255};
  const Path ipv4{
      .local_gid = Gid::from_ipv4(1), .remote_gid = Gid::from_ipv4(2), .hop_limit = 255};
  return {{{Link::kInfiniBand, {.local_lid = Lid{1}, .remote_lid = Lid{2}, .sl = 3}},
           {Link::kInfiniBand, ipv6},
           {Link::kRoceV1, ipv6},
           {Link::kRoceV2, ipv6},
           {Link::kRoceV2, ipv4}}};
}

Buffer encoded(Link link, const Packet& packet) {
  Octets<kMaxFrameSize> out{};
  const Bytes bytes = *encode_frame({.link = link}, packet, out);
  return {bytes.begin(), bytes.end()};
}

TEST(Frame, EveryOpcodeSurvivesEveryLink) {
  Random random{1};
  for (const Route& route : routes()) {
    for (unsigned code = 0; code < 256; ++code) {
      Buffer payload(code % 16 == 11 ? kMaxPayload : random.next() % 40);
      test::fill_randomly(payload, random);
      Packet packet{route.path,
                    test::random_message<Bth>(random),
                    test::random_message<Deth>(random),
                    test::random_message<Xrceth>(random),
                    test::random_message<Reth>(random),
                    test::random_message<Aeth>(random),
                    test::random_message<Immediate>(random),
                    payload};
      packet.bth.opcode = static_cast<std::uint8_t>(code);
      const Buffer bytes = encoded(route.link, packet);
      auto frame = decode_frame(route.link, bytes);
      ASSERT_TRUE(frame) << code;
      ASSERT_TRUE(icrc_is_right(route.link, *frame)) << code;
      ASSERT_TRUE(std::ranges::equal(frame->packet.payload, payload)) << code;
      ASSERT_EQ(frame->packet.path, route.path.reversed()) << code;
      frame->packet.path = route.path;
      ASSERT_EQ(encoded(route.link, frame->packet), bytes) << code;
    }
  }
}

// Each input has an allocation of its own size, so that AddressSanitizer sees a read past it.

TEST(Frame, EveryCutIsReportedAsTruncated) {
  for (const Route& route : routes()) {
    const Buffer whole = encoded(route.link, packet_of({.path = route.path}));
    const std::size_t end = whole.size() - (route.link == Link::kInfiniBand ? kVcrcSize : 0);
    for (std::size_t size = 0; size < end; ++size) {
      const Buffer cut(whole.data(), whole.data() + size);
      ASSERT_EQ(decode_error(route.link, cut), FrameError::kTruncated) << size;
    }
  }
}

TEST(Frame, GarbageIsRefusedOrStaysInsideItsBytes) {
  Random random{2};
  int accepted = 0;
  int refused = 0;
  for (const Route& route : routes()) {
    const Buffer whole = encoded(route.link, {.path = route.path, .bth = {.opcode = 0x0b}});
    for (int round = 0; round < 3000; ++round) {
      Buffer bytes = whole;
      const MutableBytes tail = MutableBytes{bytes}.subspan(random.next() % bytes.size());
      test::fill_randomly(tail.first(round % 2 == 0 ? 1 : tail.size()), random);
      const auto frame = decode_frame(route.link, bytes);
      ++(frame ? accepted : refused);
      if (!frame) continue;
      ASSERT_EQ(frame->covered.size() + frame->trailer.size(), bytes.size());
      ASSERT_GE(frame->trailer.size(), kIcrcSize);
      ASSERT_LE(std::to_address(frame->packet.payload.end()), frame->trailer.data());
    }
  }
  EXPECT_GT(accepted, 1000);
  EXPECT_GT(refused, 1000);
}

TEST(Frame, TellsOtherTrafficFromContradictoryLengths) {
  const auto error_with = [](std::size_t index, std::uint8_t value) {
    Buffer bytes = roce_packet();
    bytes[index] = value;
    return decode_error(Link::kRoceV2, bytes);
  };
  EXPECT_EQ(error_with(9, 6), FrameError::kOtherTraffic);     // TCP.
  EXPECT_EQ(error_with(6, 0x20), FrameError::kOtherTraffic);  // A fragment.
  EXPECT_EQ(error_with(23, 0), FrameError::kOtherTraffic);    // Another UDP port.
  EXPECT_EQ(error_with(25, 0x24), FrameError::kMalformed);    // The UDP length.
}

TEST(Datagram, IsAWholeMadForQp1WithTheManagementQKey) {
  const Datagram datagram;
  EXPECT_TRUE(datagram_of(packet_of(datagram)));
  EXPECT_FALSE(datagram_of(packet_of({.remote_qp = Qpn{2}})));
  EXPECT_FALSE(datagram_of(packet_of({.qkey = QKey{1}})));
  Packet cut = packet_of(datagram);
  cut.payload = cut.payload.first(kMadSize - 4);
  EXPECT_FALSE(datagram_of(cut));
}

}  // namespace
}  // namespace fpgacm::mad
