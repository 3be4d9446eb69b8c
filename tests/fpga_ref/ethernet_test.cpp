// The Ethernet port, with a host's frames written byte by byte from the RFCs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "fpga_ref/link/ethernet/port.hpp"

namespace fpgacm::ref {
namespace {

using Wire = std::vector<std::uint8_t>;

Wire from_hex(const std::string& text) {
  std::string digits;
  std::ranges::copy_if(text, std::back_inserter(digits), [](char c) { return c != ' '; });
  Wire bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(digits.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

Wire padded(Wire frame) {
  frame.resize(std::max<std::size_t>(frame.size(), 60));
  return frame;
}

Wire with(Wire frame, std::size_t offset, const std::string& hex) {
  std::ranges::copy(from_hex(hex), frame.data() + offset);
  return frame;
}

constexpr mad::Mac kBoardMac{0x0200'0000'0002};
constexpr mad::Mac kHostMac{0x0200'0000'0001};
constexpr mad::Mac kOtherMac{0x0200'0000'0009};
constexpr Gid kBoard4 = Gid::from_ipv4(0xc000'0202);
constexpr Gid kHost4 = Gid::from_ipv4(0xc000'0201);
constexpr Gid kBoard6 = Gid::from(0x2001'0db8'0000'0000, Guid{2});
constexpr Gid kHost6 = Gid::from(0x2001'0db8'0000'0000, Guid{1});

const std::string kToBoard = "020000000002 020000000001";
const std::string kToHost = "020000000001 020000000002";
const std::string kToGroup = "3333ff000002 020000000001";
const std::string kBoardHex = "20010db8 00000000 00000000 00000002";
const std::string kHostHex = "20010db8 00000000 00000000 00000001";
const std::string kGroupHex = "ff020000 00000000 00000001 ff000002";
const std::string kAllNodesHex = "ff020000 00000000 00000000 00000001";
const std::string kNobodyHex(32, '0');
const std::string kAskForBoard = "87000000 00000000" + kBoardHex;
const std::string kHostOption = "0101 020000000001";

const std::string kArpQuestion =
    "0806 0001 0800 06 04 0001 020000000001 c0000201 000000000000 c0000202";
const std::string kArpAnswer =
    "0806 0001 0800 06 04 0002 020000000002 c0000202 020000000001 c0000201";
const Wire kArpRequest = from_hex("ffffffffffff 020000000001" + kArpQuestion);
const Wire kPing4 = from_hex(kToBoard + "0800 4500001f 00004000 4001b6da c0000201 c0000202" +
                             "0800339b 00010001 616263");

// Fills in the length and the checksum, by way of the pseudo-header written out in full.
Wire icmp6(const std::string& macs, const std::string& from, const std::string& to,
           const std::string& message) {
  Wire frame = from_hex(macs + "86dd 60000000 00003aff" + from + to + message);
  Wire covered = from_hex(from + to + "00000000 0000003a" + message);
  frame[19] = covered[35] = static_cast<std::uint8_t>(frame.size() - 54);
  const std::uint16_t checksum = mad::internet_checksum(covered);
  frame[56] = static_cast<std::uint8_t>(checksum >> 8U);
  frame[57] = static_cast<std::uint8_t>(checksum);
  return frame;
}

Wire solicitation(const std::string& message) {
  return icmp6(kToGroup, kHostHex, kGroupHex, message);
}

Wire advertisement(const std::string& flags, const std::string& mac) {
  return icmp6(kToBoard, kHostHex, kBoardHex,
               "88000000" + flags + "000000" + kHostHex + "0201" + mac);
}

mad::Packet packet_between(const Gid& local, const Gid& remote,
                           mad::Service service = mad::Service::kRc) {
  return {.path = {.local_gid = local, .remote_gid = remote, .pkey = kDefaultPKey, .hop_limit = 64},
          .bth = {.opcode = mad::opcode(service, mad::Operation::kSendOnly)}};
}

Wire roce(mad::Mac from_mac, const mad::Packet& packet) {
  Wire frame(kMaxEthernetFrame);
  const Bytes ip =
      *mad::encode_frame({.link = mad::Link::kRoceV2}, packet, MutableBytes{frame}.subspan(14));
  const mad::Envelope envelope{kBoardMac, from_mac, mad::ether_type_of(packet.path.remote_gid)};
  frame.resize(mad::seal_ethernet(envelope, ip.size(), frame).size());
  return frame;
}

struct Nic {
  explicit Nic(const Gid& ip, std::uint16_t vlan = 0, std::uint8_t priority = 0)
      : port({.mac = kBoardMac, .ip = ip, .vlan = vlan, .priority = priority}) {}

  Wire poll() {
    out.fill(0xee);
    const Bytes frame = port.poll_frame(out);
    return {frame.begin(), frame.end()};
  }
  Wire answer(const Wire& frame) {
    EXPECT_FALSE(port.read(frame));
    return poll();
  }
  /// Where a packet for `ip` goes. Zero if it is dropped.
  mad::Mac route(const Gid& ip, mad::Service service = mad::Service::kRc) {
    const Bytes frame = port.write(packet_between(port.state().gid, ip, service), out);
    return frame.empty() ? mad::Mac{} : mad::decode_ethernet(frame)->envelope.destination;
  }

  EthernetPort port;
  mad::Octets<kMaxEthernetFrame> out{};
};

// The frame is counted, draws no answer, and teaches the port nothing.
void expect_dropped(const Gid& board, const Wire& frame, std::uint32_t PortDrops::*cause) {
  SCOPED_TRACE(testing::PrintToString(frame));
  Nic nic{board};
  EXPECT_EQ(nic.answer(frame), Wire{});
  EXPECT_EQ(nic.port.drops().*cause, 1U);
  EXPECT_EQ(nic.route(board.is_ipv4() ? kHost4 : kHost6), mad::Mac{});
}

TEST(Ethernet, AMacAndAGuidGiveEachOther) {
  EXPECT_EQ(mad::guid_of(mad::Mac{0x3456'789a'bcde}), Guid{0x3656'78ff'fe9a'bcde});  // RFC 2464
  EXPECT_EQ(mad::mac_of(Guid{0x3656'78ff'fe9a'bcde}), mad::Mac{0x3456'789a'bcde});
  EXPECT_EQ(mad::mac_of(Guid{0x0002'c903'00a1'b2c3}), mad::Mac{0x0202'c9a1'b2c3});
  for (const std::uint64_t guid :
       {0ULL, ~0ULL, 0x0200'00ff'fe00'0000ULL, 0x0100'00ff'fe00'0001ULL}) {
    EXPECT_TRUE(mad::is_unicast(mad::mac_of(Guid{guid}))) << guid;
  }
}

TEST(Ethernet, NamesWhatIsWrongWithAConfig) {
  using testing::HasSubstr;
  const auto fault = [](const EthernetConfig& config) { return find_fault(config); };
  EXPECT_EQ(fault({.mac = kBoardMac, .ip = kBoard4, .vlan = 4094, .priority = 7}), nullptr);
  EXPECT_THAT(fault({.mac = mad::kBroadcastMac, .ip = kBoard4}), HasSubstr("MAC"));
  EXPECT_THAT(fault({.mac = kBoardMac, .ip = Gid::from_ipv4(0)}), HasSubstr("IP address"));
  EXPECT_THAT(fault({.mac = kBoardMac, .ip = kBoard4, .vlan = 4095}), HasSubstr("VLAN"));
  EXPECT_THAT(fault({.mac = kBoardMac, .ip = kBoard4, .priority = 8}), HasSubstr("priority"));
  EXPECT_THAT(fault({.mac = kBoardMac, .ip = kBoard4, .mtu = Mtu{0}}), HasSubstr("MTU"));
  EXPECT_THAT(fault({.mac = kBoardMac, .ip = kBoard4, .tick_ns = 0}), HasSubstr("tick"));
}

TEST(Ethernet, AnswersArpAndLearnsWhoAsked) {
  Nic nic{kBoard4};
  EXPECT_EQ(nic.answer(kArpRequest), padded(from_hex(kToHost + kArpAnswer)));
  EXPECT_EQ(nic.route(kHost4), kHostMac);
  const Wire probe = with(kArpRequest, 28, "00000000");
  EXPECT_EQ(nic.answer(probe), padded(with(from_hex(kToHost + kArpAnswer), 38, "00000000")));
}

TEST(Ethernet, DropsArpThatIsWrongOrNotForIt) {
  expect_dropped(kBoard4, with(kArpRequest, 0, "020000000009"), &PortDrops::not_ours);
  expect_dropped(kBoard4, with(kArpRequest, 14, "0006"), &PortDrops::not_ours);
  expect_dropped(kBoard4, with(kArpRequest, 20, "0003"), &PortDrops::not_ours);
  expect_dropped(kBoard4, with(kArpRequest, 38, "c0000203"), &PortDrops::not_ours);
  expect_dropped(kBoard6, kArpRequest, &PortDrops::not_ours);
  expect_dropped(kBoard4, with(kArpRequest, 6, "03"), &PortDrops::malformed);
  expect_dropped(kBoard4, with(kArpRequest, 18, "08"), &PortDrops::malformed);
  expect_dropped(kBoard4, with(kArpRequest, 22, "ffffffffffff"), &PortDrops::malformed);
  expect_dropped(kBoard4, with(kArpRequest, 28, "c0000202"), &PortDrops::malformed);
}

TEST(Ethernet, DropsAFrameThatIsCutAnywhere) {
  for (const auto& [board, whole] : {std::pair{kBoard4, kArpRequest},
                                     {kBoard4, kPing4},
                                     {kBoard6, solicitation(kAskForBoard + kHostOption)},
                                     {kBoard6, roce(kHostMac, packet_between(kHost6, kBoard6))}}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      expect_dropped(board, {whole.data(), whole.data() + size}, &PortDrops::malformed);
    }
  }
}

TEST(Ethernet, AnswersPingWithoutItsPadding) {
  const Wire reply = from_hex(kToHost + "0800 4500001f 00004000 ff01f7d9 c0000202 c0000201" +
                              "00003b9b 00010001 616263");
  EXPECT_EQ(Nic{kBoard4}.answer(with(padded(kPing4), 50, "ffff")), padded(reply));
  EXPECT_EQ(Nic{kBoard6}.answer(icmp6(kToBoard, kHostHex, kBoardHex, "80000000 00010001 616263")),
            icmp6(kToHost, kBoardHex, kHostHex, "81000000 00010001 616263"));
  expect_dropped(kBoard4, with(kPing4, 22, "41"), &PortDrops::bad_crc);
  expect_dropped(kBoard4, with(kPing4, 44, "64"), &PortDrops::bad_crc);
  expect_dropped(kBoard6, kPing4, &PortDrops::not_ours);
}

TEST(Ethernet, CountsAnAnswerThatFindsNoRoom) {
  Nic nic{kBoard4};
  nic.port.read(kPing4);
  nic.port.read(kArpRequest);
  EXPECT_EQ(nic.port.drops().busy, 1U);
  EXPECT_EQ(nic.port.ticks_until_due(), 0U);
  EXPECT_TRUE(nic.port.poll_frame(MutableBytes{nic.out}.first(59)).empty());
  EXPECT_EQ(nic.port.drops().unsendable, 1U);
  EXPECT_EQ(nic.port.ticks_until_due(), kNeverDue);
}

TEST(Ethernet, AnswersASolicitationForEitherAddress) {
  Nic nic{kBoard6};
  const std::string unknown_option = "0e01 000000000000";
  EXPECT_EQ(
      nic.answer(solicitation(kAskForBoard + unknown_option + kHostOption)),
      icmp6(kToHost, kBoardHex, kHostHex, "88000000 60000000" + kBoardHex + "0201 020000000002"));
  EXPECT_EQ(nic.route(kHost6), kHostMac);
  const std::string link_local = "fe800000 00000000 000000ff fe000002";
  EXPECT_EQ(
      Nic{kBoard4}.answer(icmp6(kToBoard, kHostHex, link_local, "87000000 00000000" + link_local)),
      icmp6(kToHost, link_local, kHostHex, "88000000 60000000" + link_local + "0201 020000000002"));
}

TEST(Ethernet, TellsAllNodesThatItsAddressIsTaken) {
  EXPECT_EQ(Nic{kBoard6}.answer(icmp6(kToGroup, kNobodyHex, kGroupHex, kAskForBoard)),
            icmp6("333300000001 020000000002", kBoardHex, kAllNodesHex,
                  "88000000 20000000" + kBoardHex + "0201 020000000002"));
}

TEST(Ethernet, DropsDiscoveryThatBreaksTheRules) {
  const std::string sound = kAskForBoard + kHostOption;
  for (const Wire& frame : {
           with(solicitation(sound), 21, "fe"),  // It has passed a router.
           solicitation("8701" + sound.substr(4)),
           solicitation(fmt::format("87000000 00000000{}{}", kAllNodesHex, kHostOption)),
           solicitation(sound + "0e00 000000000000"),
           solicitation(sound + "0e02 000000000000"),
           solicitation(sound + "0e01"),
           solicitation(kAskForBoard + "0101 ffffffffffff"),
           icmp6(kToGroup, kNobodyHex, kGroupHex, sound),
           icmp6(kToBoard, kNobodyHex, kBoardHex, kAskForBoard),
           icmp6(kToGroup, "00000000 00000000 0000ffff c0000201", kGroupHex, sound),
           icmp6(kToGroup, kHostHex, kAllNodesHex, "88000000 60000000" + kHostHex),
       }) {
    expect_dropped(kBoard6, frame, &PortDrops::malformed);
  }
  expect_dropped(kBoard6, with(solicitation(sound), 85, "07"), &PortDrops::bad_crc);
  expect_dropped(kBoard6, solicitation("87000000 00000000" + kHostHex), &PortDrops::not_ours);
}

TEST(Ethernet, SpeaksOnlyOnItsVlan) {
  const auto tagged = [](const std::string& tag) {
    return from_hex(kToBoard + "8100" + tag + kArpQuestion);
  };
  Nic nic{kBoard4, 100, 3};
  EXPECT_EQ(nic.answer(tagged("0064")), padded(from_hex(kToHost + "8100 6064" + kArpAnswer)));
  EXPECT_EQ(nic.answer(tagged("0065")), Wire{});
  EXPECT_EQ(nic.answer(kArpRequest), Wire{});
  expect_dropped(kBoard4, tagged("0064"), &PortDrops::not_ours);
}

Wire with_tag(Wire frame, const std::string& tag) {
  const Wire bytes = from_hex("8100" + tag);
  frame.insert(frame.begin() + 12, bytes.begin(), bytes.end());
  return frame;
}

TEST(Ethernet, AnswersArpAndPingWithTheirPriority) {
  Nic nic{kBoard4};
  EXPECT_EQ(nic.answer(with_tag(kArpRequest, "6000")),
            padded(from_hex(kToHost + "8100 6000" + kArpAnswer)));
  EXPECT_EQ(nic.answer(kArpRequest), padded(from_hex(kToHost + kArpAnswer)));
  Wire echo = with_tag(nic.answer(kPing4), "a000");
  echo.resize(60);
  EXPECT_EQ(nic.answer(with_tag(kPing4, "b000")), echo);  // Drop eligibility is not copied.
}

TEST(Ethernet, SendsToEachPeerWithThePriorityOfItsRdmaPackets) {
  const Gid other = Gid::from_ipv4(0xc000'0209);
  const auto priority_to = [](Nic& nic, const Gid& ip) {
    const Bytes frame = nic.port.write(packet_between(kBoard4, ip), nic.out);
    return mad::decode_ethernet(frame).value().envelope.priority;
  };
  const Wire plain = roce(kHostMac, packet_between(kHost4, kBoard4));
  Nic nic{kBoard4};
  ASSERT_TRUE(nic.port.read(with_tag(plain, "6000")));
  ASSERT_TRUE(nic.port.read(roce(kOtherMac, packet_between(other, kBoard4))));
  nic.answer(kArpRequest);
  EXPECT_EQ(priority_to(nic, kHost4), 3);
  EXPECT_EQ(priority_to(nic, other), 0);
  ASSERT_TRUE(nic.port.read(plain));
  EXPECT_EQ(priority_to(nic, kHost4), 0);

  Nic fixed{kBoard4, 0, 5};
  ASSERT_TRUE(fixed.port.read(with_tag(plain, "6000")));
  EXPECT_EQ(priority_to(fixed, kHost4), 5);
}

TEST(Ethernet, LearnsOnlyFromAPacketThatPassesEveryCheck) {
  const Wire sound = roce(kHostMac, packet_between(kHost4, kBoard4));
  mad::Packet foreign = packet_between(kHost4, kBoard4);
  foreign.path.pkey = PKey{0x8001};
  expect_dropped(kBoard4, with(sound, 53, "01"), &PortDrops::bad_crc);
  expect_dropped(kBoard4, with(sound, 0, "ffffffffffff"), &PortDrops::not_ours);
  expect_dropped(kBoard4, with(sound, 12, "86dd"), &PortDrops::malformed);
  expect_dropped(kBoard4, roce(kHostMac, foreign), &PortDrops::wrong_pkey);
  expect_dropped(kBoard4, roce(kHostMac, packet_between(kHost4, kHost4)), &PortDrops::not_ours);
  Nic nic{kBoard4};
  EXPECT_TRUE(nic.port.read(with(sound, 40, "1234")));  // The UDP checksum does not count.
  EXPECT_EQ(nic.route(kHost4), kHostMac);
}

TEST(Ethernet, AsksForAnUnknownNeighbourButNotTooOften) {
  Nic nic{kBoard4};
  const Wire question =
      padded(from_hex("ffffffffffff 020000000002 0806 0001 0800 06 04 0001 020000000002 c0000202 "
                      "000000000000 c0000201"));
  std::vector<int> asked_at;
  for (int millisecond = 0; millisecond < 600; ++millisecond, nic.port.tick(1)) {
    ASSERT_EQ(nic.route(kHost4), mad::Mac{});
    if (nic.port.ticks_until_due() != 0) continue;
    EXPECT_EQ(nic.poll(), question);
    asked_at.push_back(millisecond);
  }
  EXPECT_THAT(asked_at, testing::ElementsAre(0, 269, 538));
  EXPECT_EQ(nic.answer(with(kArpRequest, 20, "0002")), Wire{});
  EXPECT_EQ(nic.route(kHost4), kHostMac);

  nic.port.tick(35'000);
  EXPECT_EQ(nic.route(kHost4), kHostMac);
  EXPECT_EQ(nic.poll(), question);
}

TEST(Ethernet, SolicitsAndHeedsTheOverrideFlag) {
  Nic nic{kBoard6};
  nic.answer(advertisement("60", "020000000009"));  // Nobody has asked.
  EXPECT_EQ(nic.route(kHost6), mad::Mac{});
  EXPECT_EQ(nic.poll(),
            icmp6("3333ff000001 020000000002", kBoardHex, "ff020000 00000000 00000001 ff000001",
                  "87000000 00000000" + kHostHex + "0101 020000000002"));
  nic.answer(advertisement("40", "020000000001"));
  nic.answer(advertisement("40", "020000000009"));
  EXPECT_EQ(nic.route(kHost6), kHostMac);
  nic.answer(advertisement("20", "020000000009"));
  EXPECT_EQ(nic.route(kHost6), kOtherMac);
}

TEST(Ethernet, FollowsAHostThatAnnouncesANewMac) {
  Nic nic{kBoard4};
  nic.answer(kArpRequest);
  EXPECT_EQ(nic.answer(with(kArpRequest, 22, "020000000009 c0000201 000000000000 c0000201")),
            Wire{});
  EXPECT_EQ(nic.route(kHost4), kOtherMac);
}

TEST(Ethernet, AFloodOfStrangersEvictsNoPartner) {
  Nic nic{kBoard4};
  const auto routed = [](std::uint32_t number) { return Gid::from_ipv4(0x0a00'0000 + number); };
  const auto converse = [&](std::uint32_t number, mad::Service service) {
    EXPECT_TRUE(nic.port.read(roce(kOtherMac, packet_between(routed(number), kBoard4, service))));
    EXPECT_EQ(nic.route(routed(number), service), kOtherMac);
  };
  // Connections that are long over give way to new ones.
  constexpr std::uint32_t kConnections = 40;
  for (std::uint32_t i = 0; i < kConnections; ++i) converse(i, mad::Service::kRc);
  for (std::uint32_t i = 1000; i < 1300; ++i) converse(i, mad::Service::kUd);
  for (std::uint32_t i = kConnections - Neighbours::kMaxPartners; i < kConnections; ++i) {
    EXPECT_EQ(nic.route(routed(i)), kOtherMac) << i;
  }
  EXPECT_EQ(nic.route(routed(1000), mad::Service::kUd), mad::Mac{});
}

}  // namespace
}  // namespace fpgacm::ref
