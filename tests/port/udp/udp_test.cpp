// The udp transport on real sockets, in a network namespace of the test's own.
#include "port/udp/udp.hpp"

#include <gmock/gmock.h>
#include <linux/if_ether.h>
#include <poll.h>

#include "mad/frame.hpp"
#include "os/descriptor.hpp"
#include "port/routes.hpp"
#include "port/umad/choice.hpp"
#include "support/network.hpp"
#include "support/printers.hpp"
#include "support/process.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

using testing::ElementsAreArray;
using testing::HasSubstr;
using Buffer = std::vector<std::uint8_t>;

constexpr mad::Link kRoce = mad::Link::kRoceV2;
constexpr std::array<std::uint8_t, 5> kPayload{1, 2, 3, 4, 5};

Gid ip(std::string_view text) { return *parse_gid(text); }

mad::Packet packet(std::string_view from, std::string_view to, Bytes payload = kPayload) {
  return {
      .path = {.local_gid = ip(from), .remote_gid = ip(to), .traffic_class = 0x68, .hop_limit = 9},
      .bth = {.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendOnly)},
      .payload = payload};
}

Buffer frame_of(const mad::Packet& content, std::uint16_t source_port = mad::kRoceV2Port) {
  Buffer bytes(mad::kMaxFrameSize);
  bytes.resize(mad::encode_frame({kRoce, source_port}, content, bytes)->size());
  return bytes;
}

TEST(RoceMtu, LeavesRoomForTheHeaders) {
  EXPECT_EQ(roce_mtu(1119), Mtu::k512);
  EXPECT_EQ(roce_mtu(1500), Mtu::k1024);
  EXPECT_EQ(roce_mtu(4191), Mtu::k2048);
  EXPECT_EQ(roce_mtu(4192), Mtu::k4096);
}

class UdpPort : public testing::Test {
 protected:
  void SetUp() override {
    ENTER_OWN_NETWORK();
    add_address("lo", "2001:db8::1");
    add_address("lo", "2001:db8::2");
  }

  static void configure(const std::string& words) {
    const test::Outcome outcome = test::run({{"sh", "-c", test::find_program("ip") + " " + words}});
    ASSERT_EQ(outcome.status, 0) << words << ": " << outcome.err;
  }

  // Linux adds an IPv6 address's local route later, from a work queue. Until then, packets to the
  // address are lost.
  static void add_address(const std::string& link, const std::string& address) {
    configure(fmt::format("address add {} dev {} {}", address, link,
                          address.find(':') == std::string::npos ? "" : "nodad"));
    const std::string host = address.substr(0, address.find('/'));
    const test::Launch local_route{
        {"ip", "route", "show", "table", "all", "type", "local", host, "dev", link}};
    const auto deadline = std::chrono::steady_clock::now() + test::kPatience;
    while (test::run(local_route).out.empty()) {
      ASSERT_TRUE(std::chrono::steady_clock::now() < deadline) << "no local route to " << host;
    }
  }

  static void add_link(const std::string& name, int mtu, const std::string& address) {
    configure(fmt::format("link add {} mtu {} type bridge", name, mtu));
    configure(fmt::format("link set {} addrgenmode none", name));
    configure(fmt::format("link set {} up", name));
    add_address(name, address);
  }

  static std::unique_ptr<Transport> open(std::string_view bind = "::") {
    auto port = open_udp({ip(bind)});
    if (!port) throw std::runtime_error(to_string(port.error()));
    return std::move(*port);
  }

  static mad::Packet next(Transport& port) {
    for (const Time deadline = port.now() + test::kPatience; port.now() < deadline;) {
      if (const auto arrived = port.receive()) return *arrived;
      port.wait(deadline, {});
    }
    throw std::runtime_error("no packet came");
  }
};

TEST_F(UdpPort, TwoBoundPortsShareAMachine) {
  for (const auto& [here, there] :
       {std::pair{"127.0.0.1", "127.0.0.2"}, {"2001:db8::1", "2001:db8::2"}}) {
    const auto a = open(here);
    const auto b = open(there);
    EXPECT_NE(a->port().node_guid, b->port().node_guid);
    ASSERT_TRUE(a->send(packet(here, there)));
    const mad::Packet arrived = next(*b);
    EXPECT_THAT(arrived.payload, ElementsAreArray(kPayload));
    EXPECT_EQ(arrived.path.local_gid, ip(there));
    EXPECT_EQ(arrived.path.remote_gid, ip(here));
    EXPECT_EQ(arrived.path.traffic_class, 0x68);
  }
}

TEST_F(UdpPort, TheIcrcIsRightForTheHeaderThatTheKernelWrites) {
  const auto port = open();
  for (const auto& [from, to] :
       {std::pair{"127.0.0.7", "127.0.0.9"}, {"2001:db8::2", "2001:db8::1"}}) {
    const bool ipv4 = ip(from).is_ipv4();
    const os::Descriptor tap{socket(AF_PACKET, SOCK_DGRAM, htons(ipv4 ? ETH_P_IP : ETH_P_IPV6))};
    for (int i = 0; i < 3; ++i) {  // An identification that counted up would show.
      ASSERT_TRUE(port->send(packet(from, to)));
      EXPECT_EQ(next(*port).path.local_gid, ip(to));
      Buffer wire(200);
      ASSERT_GT(recv(tap.get(), wire.data(), wire.size(), 0), 0);
      const auto frame = mad::decode_frame(kRoce, wire);
      ASSERT_TRUE(frame);
      EXPECT_TRUE(mad::icrc_is_right(kRoce, *frame));
      EXPECT_EQ(frame->packet.path.remote_gid, ip(from));
      EXPECT_EQ(wire[ipv4 ? 8 : 7], 9) << "the hop limit";
    }
  }
}

TEST_F(UdpPort, BadDatagramsAreCountedByCause) {
  const auto port = open();
  for (const char* address : {"127.0.0.1", "2001:db8::1"}) {
    const int family = family_of(ip(address));
    const os::Descriptor sender{socket(family, SOCK_DGRAM, 0)};
    const SocketAddress from = socket_address(family, ip(address), 50'000);
    const SocketAddress to = socket_address(family, ip(address), mad::kRoceV2Port);
    ASSERT_EQ(bind(sender.get(), &from.any, sizeof from), 0);
    mad::Packet content = packet(address, address);
    const auto datagram = [&] {
      const Buffer frame = frame_of(content, 50'000);
      return Buffer{frame.begin() + static_cast<long>(mad::link_headers_size(kRoce, content.path)),
                    frame.end()};
    };
    const Buffer good = datagram();
    Buffer damaged = good;
    damaged[mad::Bth::kSize] ^= 1U;
    content.path.pkey = PKey{0x8001};
    for (const Buffer& bytes :
         {Buffer{}, Buffer(12), Buffer(17), Buffer(9000), damaged, datagram(), good}) {
      ASSERT_GE(sendto(sender.get(), bytes.data(), bytes.size(), 0, &to.any, sizeof to), 0);
    }
    EXPECT_THAT(next(*port).payload, ElementsAreArray(kPayload));
  }
  EXPECT_EQ(port->drops().malformed, 8U);
  EXPECT_EQ(port->drops().bad_crc, 2U);
  EXPECT_EQ(port->drops().wrong_pkey, 2U);
}

TEST_F(UdpPort, DamageThatLooksLikeAnotherIdentificationIsDroppedAndAJumpIsNot) {
  const auto port = open("127.0.0.1");
  const os::Descriptor sender{socket(AF_INET, SOCK_DGRAM, 0)};
  const SocketAddress from = socket_address(AF_INET, ip("127.0.0.2"), 50'000);
  const SocketAddress to = socket_address(AF_INET, ip("127.0.0.1"), mad::kRoceV2Port);
  ASSERT_EQ(bind(sender.get(), &from.any, sizeof from), 0);
  const Buffer payload(1024, 7);
  mad::Packet content = packet("127.0.0.2", "127.0.0.1", payload);
  for (const std::uint16_t id : std::to_array<std::uint16_t>({1, 2, 3, 9000, 9001, 20'000})) {
    content.bth.psn = Psn{id};
    content.bth.destination_qp = Qpn{9};
    Buffer frame(mad::kMaxFrameSize);
    frame.resize(
        mad::encode_frame({kRoce, 50'000, mad::portable_crc32, id}, content, frame)->size());
    if (id == 2) frame[201] ^= 8U;
    ASSERT_GE(sendto(sender.get(), &frame[28], frame.size() - 28, 0, &to.any, sizeof to), 0);
  }
  for (const std::uint32_t psn : {1, 3, 9000, 9001}) {
    const mad::Packet arrived = next(*port);
    EXPECT_EQ(arrived.bth.psn, Psn{psn});
    EXPECT_THAT(arrived.payload, ElementsAreArray(payload));
  }
  EXPECT_FALSE(port->receive());
  EXPECT_EQ(port->drops().bad_crc, 1U);
  EXPECT_EQ(port->dropped_from(ip("127.0.0.2")).findings.at(0).code, "bad_icrc");
  EXPECT_EQ(port->dropped_from(ip("127.0.0.2")).findings.at(1).code, "icrc_unconfirmed");
}

TEST_F(UdpPort, AnOverflowIsCountedThoughNothingFollowsIt) {
  constexpr std::uint64_t kSent = 20'000;
  const auto port = open();
  const Buffer payload(4096, 7);
  for (std::uint64_t i = 0; i < kSent; ++i)
    ASSERT_TRUE(port->send(packet("127.0.0.1", "127.0.0.2", payload)));
  std::uint64_t received = 0;
  for (; port->receive(); ++received) ASSERT_EQ(port->drops().queue_full, 0U) << "they came later";
  EXPECT_LT(received, kSent);
  EXPECT_EQ(port->drops().queue_full, kSent - received);
}

TEST_F(UdpPort, ABurstArrivesInOrderAndABatchNeverSleeps) {
  const auto port = open();
  mad::Packet sent = packet("127.0.0.1", "127.0.0.2");
  for (; sent.bth.psn.value < 100; ++sent.bth.psn.value) ASSERT_TRUE(port->send(sent));
  for (std::uint32_t psn = 0; psn < 100; ++psn) {
    const Time deadline = port->now() + test::kPatience;
    port->wait(deadline, {});
    ASSERT_LT(port->now(), deadline);
    EXPECT_EQ(next(*port).bth.psn, Psn{psn});
  }
}

TEST_F(UdpPort, HeldPacketsGoInOrderPastOneThatIsRefused) {
  add_link("small", 1500, "192.0.2.1/24");
  const auto port = open();
  const Buffer too_long(2048);
  mad::Packet sent = packet("127.0.0.1", "127.0.0.2");
  port->hold_sends();
  for (; sent.bth.psn.value < 50; ++sent.bth.psn.value) {
    ASSERT_TRUE(port->send(sent));
    if (sent.bth.psn.value == 0) {
      EXPECT_FALSE(port->receive()) << "it should be held";
    }
    if (sent.bth.psn.value % 20 == 0) {
      EXPECT_TRUE(port->send(packet("192.0.2.1", "192.0.2.9", too_long)));
    }
  }
  EXPECT_EQ(port->release_sends(), 3U);
  for (std::uint32_t psn = 0; psn < 50; ++psn) EXPECT_EQ(next(*port).bth.psn, Psn{psn});
  EXPECT_EQ(port->drops().undeliverable, 3U);
  EXPECT_FALSE(port->send(packet("192.0.2.1", "192.0.2.9", too_long)));
  EXPECT_EQ(port->release_sends(), 0U);
}

TEST_F(UdpPort, SegmentsArriveAsPacketsWhetherOrNotTheKernelCutsThem) {
  const auto port = open();
  for (const char* most_segments : {"1000", "1"}) {
    configure(fmt::format("link set lo gso_max_segs {}", most_segments));
    for (const auto& [from, to] :
         {std::pair{"127.0.0.1", "127.0.0.2"}, {"2001:db8::2", "2001:db8::1"}}) {
      std::vector<Buffer> payloads;
      for (const std::size_t size : {1024, 1024, 256, 256, 1024, 3}) {
        for (int i = 0; i < 14; ++i)
          payloads.emplace_back(size, static_cast<std::uint8_t>(payloads.size()));
      }
      port->hold_sends();
      for (const Buffer& payload : payloads) {
        mad::Packet sent = packet(from, to, payload);
        sent.bth.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kWriteMiddle);
        ASSERT_TRUE(port->send(sent));
      }
      EXPECT_EQ(port->release_sends(), 0U);
      for (const Buffer& payload : payloads)
        EXPECT_THAT(next(*port).payload, ElementsAreArray(payload));
    }
  }
}

// Each IP packet's class, as the kernel wrote it, until the link has been quiet or `most` have
// come.
std::vector<int> classes_on_the_wire(const os::Descriptor& tap, std::size_t most) {
  std::vector<int> classes;
  pollfd readable{.fd = tap.get(), .events = POLLIN};
  mad::Octets<2> start;
  while (classes.size() < most && poll(&readable, 1, 5000) == 1 &&
         recv(tap.get(), start.data(), start.size(), 0) > 0) {
    classes.push_back(start[0] >> 4U == 4 ? start[1] : (start[0] << 4U | start[1] >> 4U) & 0xff);
  }
  return classes;
}

// A MAD, and then the parts of a long message whose class changes on the way.
void send_in_classes(Transport& port, mad::Packet data, const std::vector<int>& classes) {
  mad::Datagram management{.path = data.path};
  management.path.traffic_class = static_cast<std::uint8_t>(classes.front());
  ASSERT_TRUE(port.send(mad::packet_of(management)));
  data.bth.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kWriteMiddle);
  port.hold_sends();
  for (const int each : std::span{classes}.subspan(1)) {
    data.path.traffic_class = static_cast<std::uint8_t>(each);
    ASSERT_TRUE(port.send(data));
  }
  EXPECT_EQ(port.release_sends(), 0U);
}

TEST_F(UdpPort, EachPacketLeavesInItsPathsTrafficClass) {
  configure("link set lo gso_max_segs 1");  // So that the tap sees each segment.
  const std::vector<int> classes{0xc0, 0x68, 0x68, 0x68, 0x6a, 0x6a, 0, 0xff};
  const Buffer payload(1024);
  for (const auto& [from, to] :
       {std::pair{"127.0.0.1", "127.0.0.2"}, {"2001:db8::2", "2001:db8::1"}}) {
    for (const char* bind : {"::", from}) {
      SCOPED_TRACE(fmt::format("to {} from a socket on {}", to, bind));
      const auto peer = std::string_view{bind} == from ? open(to) : nullptr;  // Or ICMP would come.
      const auto port = open(bind);
      const auto data_port = port->open_data_port(kFirstDataPortQpn);
      const os::Descriptor tap{
          socket(AF_PACKET, SOCK_DGRAM, htons(ip(to).is_ipv4() ? ETH_P_IP : ETH_P_IPV6))};
      const auto expect_classes = [&, sent = packet(from, to, payload)](Transport& sender) {
        send_in_classes(sender, sent, classes);
        EXPECT_EQ(classes_on_the_wire(tap, classes.size()), classes);
      };
      expect_classes(*port);
      expect_classes(**data_port);
      port->vary({.source_port = true, .ip_identification = true});
      expect_classes(*port);
    }
  }
}

TEST_F(UdpPort, AChangedRouteIsSoonSeen) {
  add_link("jumbo", 9000, "198.51.100.1/24");
  const auto port = open();
  EXPECT_EQ(port->mtu_towards(ip("198.51.100.9")), Mtu::k4096);
  configure("link set jumbo mtu 1500");
  port->wait(port->now() + std::chrono::milliseconds{101}, {});
  EXPECT_EQ(port->mtu_towards(ip("198.51.100.9")), Mtu::k1024);
}

TEST_F(UdpPort, TheMtuIsTheInterfacesOrTheRoutes) {
  add_link("small", 1500, "192.0.2.1/24");
  add_link("jumbo", 9000, "198.51.100.1/24");
  configure("route add 203.0.113.0/24 dev jumbo mtu 2200");
  EXPECT_EQ(open("198.51.100.1")->port().mtu, Mtu::k4096);
  const auto port = open();
  EXPECT_EQ(port->port().mtu, Mtu::k1024);
  EXPECT_EQ(*port->route_to(ip("192.0.2.9")), (Path{.local_gid = ip("192.0.2.1"),
                                                    .remote_gid = ip("192.0.2.9"),
                                                    .hop_limit = 64,
                                                    .mtu = Mtu::k1024}));
  EXPECT_EQ(port->mtu_towards(ip("198.51.100.9")), Mtu::k4096);
  EXPECT_EQ(port->mtu_towards(ip("203.0.113.9")), Mtu::k2048);
  const Result<> sent = port->send(packet("192.0.2.1", "192.0.2.9", Buffer(2048)));
  ASSERT_FALSE(sent);
  EXPECT_THAT(sent.error().next_step, HasSubstr("PathOptions::mtu"));
}

TEST_F(UdpPort, ALinkLocalPeerNeedsBindOnlyIfThereAreSeveralLinks) {
  add_link("one", 1500, "fe80::1/64");
  EXPECT_EQ(open()->route_to(ip("fe80::9"))->local_gid, ip("fe80::1"));
  add_link("two", 9000, "fe80::2/64");
  const auto unsure = open()->route_to(ip("fe80::9"));
  ASSERT_FALSE(unsure);
  EXPECT_THAT(unsure.error().next_step, HasSubstr("fe80::2 (two)"));
  EXPECT_EQ(open("fe80::2")->mtu_towards(ip("fe80::9")), Mtu::k4096);
}

TEST_F(UdpPort, AnAdaptersSourceIsItsGidThatSuitsThePeer) {
  add_link("other", 9000, "fe80::2/64");
  add_link("roce", 1500, "fe80::1/64");
  add_address("roce", "192.0.2.1/24");
  add_address("roce", "198.51.100.1/24");
  const UmadPort port{.gids = {{0, ip("fe80::1")}, {1, ip("192.0.2.1")}, {2, ip("198.51.100.1")}}};
  EXPECT_EQ(route_from(port, {}, ip("198.51.100.9"))->local_gid, ip("198.51.100.1"));
  EXPECT_EQ(route_from(port, {}, ip("fe80::9"))->local_gid, ip("fe80::1"));
  EXPECT_EQ(route_from(port, {}, ip("fe80::9"))->mtu, Mtu::k1024);
  EXPECT_FALSE(route_from(port, {}, ip("2001:db8::2")));
}

TEST_F(UdpPort, TheGuidSurvivesARestart) {
  const Guid first = open("127.0.0.2")->port().node_guid;
  EXPECT_NE(first, Guid{});
  EXPECT_EQ(open("127.0.0.2")->port().node_guid, first);
}

TEST_F(UdpPort, ErrorsNameTheNextStep) {
  const auto expect = [](const auto& result, const char* cause, const char* next_step) {
    ASSERT_FALSE(result) << cause;
    EXPECT_THAT(result.error().cause, HasSubstr(cause));
    EXPECT_THAT(result.error().next_step, HasSubstr(next_step));
  };
  expect(open_udp({ip("192.0.2.1")}), "has the address 192.0.2.1", "127.0.0.1");
  expect(open()->route_to(ip("192.0.2.1")), "no route to 192.0.2.1", "ip route get");
  const auto port = open("127.0.0.1");
  expect(open_udp({}), "4791 is taken", "HostOptions::bind");
  expect(open_udp({ip("127.0.0.1")}), "is taken", "HostOptions::bind");
  expect(port->route_to(ip("::1")), "one is IPv4 and one IPv6", "HostOptions::bind");
  expect(port->route_to(ip("224.0.0.1")), "not the address of one host", "");
}

}  // namespace
}  // namespace fpgacm::port
