// Which port a Host and the commands take, beside ports that have nothing to do with the peer.
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <fpgacm/host.hpp>

#include "port/sysfs/machine.hpp"
#include "support/events.hpp"
#include "support/skip.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

using enum LinkState;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kUdp = "UDP port 4791";
constexpr const char* kBoard = "192.0.2.7";  // On `plain`.
constexpr const char* kGuid = "0x0002c90300a1b2c3";
constexpr const char* kItsGid = "fe80::2:c903:a1:b2c3";

// The port's name, or else the error.
std::string opened(const HostOptions& options = {}) {
  const auto host = Host::open(options);
  return host ? host->port().name : to_string(host.error());
}

std::string towards(const char* peer, HostOptions options = {}) {
  options.towards = *parse_peer(peer);
  return opened(options);
}

// The source address, or else the error.
std::string route_to(const char* peer, const HostOptions& options = {}) {
  auto host = Host::open(options);
  const auto path = host ? host->resolve(*parse_peer(peer)) : host.error();
  return path ? to_string(path->local_gid) : to_string(path.error());
}

using Choice = Machine;

TEST_F(Choice, AnUnpluggedBystanderIsPassedOver) {
  add_ethernet({"onboard0", 1, kDown, "lom"}, 2);
  add({"vpi0", 1, kDown, "", {"fe80::101"}});
  EXPECT_EQ(towards(kBoard), kUdp);
  EXPECT_EQ(towards("fe80::ff:fe00:7"), kUdp);
  EXPECT_EQ(opened(), kUdp);
  EXPECT_EQ(route_to(kBoard), "192.0.2.1");
  // A GUID does need the InfiniBand port, whenever it is given.
  EXPECT_THAT(towards(kGuid), HasSubstr("vpi0 port 1 is down"));
  EXPECT_THAT(towards(kItsGid), HasSubstr("vpi0 port 1 is down"));
  EXPECT_THAT(route_to(kGuid), HasSubstr("vpi0 port 1 is down"));
}

TEST_F(Choice, EveryCommandPassesItOver) {
  add_ethernet({"onboard0", 1, kDown, "lom"}, 2);
  for (const char* server : {"listen", "device"}) {
    const auto process = listening({{FPGACM_PROGRAM, server}});
    EXPECT_THAT(process->stop().out, HasSubstr(kUdp)) << server;
  }
  add_ethernet({"other0", 1, kActive, "storage"}, 3, "198.51.100.1");
  for (const char* command : {"path", "connect", "lookup", "check"}) {
    const Outcome outcome = fpgacm({command, kBoard, "-v", "--timeout", "100"});
    EXPECT_THAT(outcome.err, HasSubstr("using udp, since the route to 192.0.2.7 leaves by plain"))
        << command;
    EXPECT_THAT(outcome.out + outcome.err, Not(HasSubstr("cable"))) << command;
  }
}

TEST_F(Choice, ABystanderOnAnotherNetworkServesOnlyThatNetwork) {
  add_ethernet({"other0", 1, kActive, "storage"}, 2, "198.51.100.1");
  add({"vpi0", 1, kActive, "", {"fe80::101"}});
  EXPECT_EQ(towards(kBoard), kUdp);
  EXPECT_EQ(towards("203.0.113.9"), kUdp);
  EXPECT_EQ(towards("198.51.100.7"), "other0 port 1");
  EXPECT_EQ(towards(kGuid), "vpi0 port 1");
  const auto names_udp = AllOf(HasSubstr("leaves by plain"), HasSubstr("Backend::kUdp"));
  EXPECT_THAT(towards(kBoard, {.backend = Backend::kKernel}), names_udp);
  EXPECT_THAT(towards(kBoard, {.backend = Backend::kUmad}), names_udp);
  EXPECT_THAT(route_to(kBoard), names_udp);
  EXPECT_EQ(towards(kBoard, {.ca = "other0"}), "other0 port 1");
  EXPECT_EQ(route_to(kBoard, {.ca = "other0"}), "198.51.100.1");
}

TEST_F(Choice, APortIsCalledDownOnlyIfItIsWanted) {
  add_ethernet({"board0", 1, kDown, "direct"}, 2, "203.0.113.1");
  const auto is_down = HasSubstr("board0 port 1 is down");
  EXPECT_THAT(opened(), AllOf(is_down, HasSubstr("Backend::kUdp")));
  add_ethernet({"other0", 1, kActive, "storage"}, 3, "198.51.100.1");
  EXPECT_THAT(towards("203.0.113.7"), is_down);
  EXPECT_THAT(opened({.ca = "board0"}), is_down);
  EXPECT_THAT(opened({.bind = *parse_gid("203.0.113.1")}), is_down);
  EXPECT_EQ(towards(kBoard), kUdp);
  EXPECT_EQ(opened(), "other0 port 1");
}

TEST_F(Choice, AnExchangeMayBeHeldOnAnotherNetworkThanTheData) {
  add_ethernet({"onboard0", 1, kDown, "lom"}, 2);
  EXPECT_EQ(towards(kBoard, {.exchange = {Exchange::kUdp}}), kUdp);
  add({"vpi0", 1, kActive, "", {"fe80::101"}});
  for (const Exchange kind : {Exchange::kUdp, Exchange::kPingpong})
    EXPECT_EQ(towards(kBoard, {.exchange = {kind}}), "vpi0 port 1");
  EXPECT_EQ(towards(kBoard), kUdp);
}

TEST_F(Choice, WithNoRouteAPortThatIsDownIsNamed) {
  add_ethernet({"board0", 1, kDown, "direct"}, 2);
  ip("route delete default");
  EXPECT_THAT(towards("203.0.113.7"),
              AllOf(HasSubstr("route"), HasSubstr("board0 port 1 is down")));
}

TEST_F(Choice, ALinkWithNoSubnetManagerIsNoBystander) {
  add_ethernet({"onboard0", 1, kDown, "lom"}, 2);
  add({"vpi0", 1, kInit, "", {"fe80::101"}});
  EXPECT_THAT(opened(), HasSubstr("opensm"));
  EXPECT_EQ(towards(kBoard), kUdp);
}

TEST_F(Choice, WithNoPeerAPortThatHasAnAddressGoesFirst) {
  add_ethernet({"a0", 1, kActive, "idle"}, 2);
  EXPECT_EQ(opened(), "a0 port 1");
  add_ethernet({"b0", 1, kActive, "storage"}, 3, "198.51.100.1");
  EXPECT_EQ(opened(), "b0 port 1");
}

TEST_F(Choice, APortWithOnlyRoceV1IsLeftToUdp) {
  add_ethernet({"old0", 1, kActive, "direct", {}, false}, 2, "203.0.113.1");
  EXPECT_EQ(towards("203.0.113.7"), kUdp);
  EXPECT_EQ(route_to("203.0.113.7"), "203.0.113.1");
  EXPECT_THAT(opened({.bind = *parse_gid("203.0.113.1")}), HasSubstr(kUdp));
  const auto says_so =
      AllOf(HasSubstr("only RoCEv1"), HasSubstr("Backend::kUdp"), Not(HasSubstr("IP address")));
  EXPECT_THAT(towards("203.0.113.7", {.backend = Backend::kKernel}), says_so);
  EXPECT_THAT(opened({.ca = "old0"}), says_so);
}

TEST_F(Choice, OnACardWithBothLinksAGidGoesWhereItsGuidDoes) {
  add_ethernet({"vpi0", 1, kActive, "direct"}, 2, "203.0.113.1");
  add({"vpi0", 2, kActive, "", {"fe80::102"}});
  for (const HostOptions& options : {HostOptions{}, HostOptions{.ca = "vpi0"}}) {
    EXPECT_EQ(towards(kGuid, options), "vpi0 port 2");
    EXPECT_EQ(towards(kItsGid, options), "vpi0 port 2");
    EXPECT_EQ(towards("203.0.113.7", options), "vpi0 port 1");
  }
  EXPECT_EQ(towards(kGuid, {.port = 1}), "vpi0 port 1");
  // A Host that was not told of its peer has taken the first.
  EXPECT_THAT(route_to(kGuid), HasSubstr("HostOptions::port = 2"));
  EXPECT_THAT(route_to(kItsGid), HasSubstr("HostOptions::port = 2"));
  EXPECT_EQ(route_to("fe80::ff:fe00:7"), "fe80::2");

  ip(fmt::format("neighbour add {} lladdr 02:00:00:00:00:07 dev direct", kItsGid));
  EXPECT_EQ(towards(kGuid), "vpi0 port 1");
  EXPECT_EQ(towards(kItsGid), "vpi0 port 1");
  ip("neighbour add fe80::7 lladdr 02:00:00:00:00:07 dev plain");
  EXPECT_EQ(towards("fe80::7"), kUdp);
  EXPECT_EQ(route_to("fe80::7", {.towards = *parse_peer("fe80::7")}), "fe80::1");
}

TEST_F(Choice, AnUnpluggedInfiniBandPortYieldsOnlyAnAddressMadeFromAMac) {
  add_ethernet({"vpi0", 1, kActive, "direct"}, 2);
  add({"vpi0", 2, kDown, "", {"fe80::102"}});
  EXPECT_EQ(towards("fe80::ff:fe00:7"), "vpi0 port 1");
  EXPECT_THAT(towards(kItsGid), HasSubstr("vpi0 port 2 is down"));
}

TEST_F(Choice, AGidTakesThePortOnItsSubnet) {
  add({"vpi0", 1, kActive, "", {"fec0:0:0:1::101"}});
  add({"vpi0", 2, kActive, "", {"fec0:0:0:2::102"}});
  EXPECT_EQ(towards("fec0:0:0:2::7"), "vpi0 port 2");
  EXPECT_EQ(towards("fec0:0:0:3::7"), "vpi0 port 1");  // Behind a router.
}

TEST_F(Choice, AnIpoibAddressTakesThePortOfItsInterface) {
  const os::Descriptor tun{::open("/dev/net/tun", O_RDWR | O_CLOEXEC)};
  ifreq request{.ifr_ifrn = {"ib1"}};
  request.ifr_flags = IFF_TUN;
  SKIP_UNLESS(tun && ioctl(tun.get(), TUNSETIFF, &request) == 0, "this user may not make a tun");
  ASSERT_EQ(ioctl(tun.get(), TUNSETLINK, ARPHRD_INFINIBAND), 0);
  ip("link set ib1 up");
  ip("address add 203.0.113.1/24 dev ib1");
  write("net/ib1/address", "80:00:02:08:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:01:02");
  add({"vpi0", 1, kActive, "", {"fe80::101"}});
  add({"vpi0", 2, kActive, "", {"fe80::102"}});
  EXPECT_EQ(towards("203.0.113.7"), "vpi0 port 2");
}

TEST_F(Choice, AnIpoibPortOrALidMeansInfiniBandWhateverTheRoute) {
  add({"vpi0", 1, kDown, "", {"fe80::101"}});
  for (const char* command : {"path", "connect", "lookup", "check", "doctor"}) {
    for (const auto& [option, value] : {std::pair{"--ipoib-port", kGuid}, {"--dlid", "3"}}) {
      EXPECT_THAT(fpgacm({command, kBoard, option, value}).err, HasSubstr("vpi0 port 1 is down"))
          << command << ' ' << option;
    }
  }
}

TEST_F(Choice, APathToThePortItselfHasItsMtuAndNotTheLoopbacks) {
  add_ethernet({"board0", 1, kActive, "direct"}, 2, "203.0.113.1");
  EXPECT_EQ(Host::open()->resolve(*parse_peer("203.0.113.1"))->mtu, Mtu::k1024);
}

TEST_F(Choice, AnAdapterWithManyPortsIsSeen) {
  for (int number = 1; number <= 20; ++number) add({"switchdev0", number, kDown, "none"});
  add_ethernet({"switchdev0", 12, kActive, "direct"}, 2, "203.0.113.1");
  std::filesystem::remove("/sys/class/infiniband/switchdev0/ports/3/rate");  // Unreadable.
  EXPECT_EQ(towards("203.0.113.7"), "switchdev0 port 12");
  EXPECT_EQ(Host::open()->port().node_guid, Guid{0x0002'c903'0000'0100});
  EXPECT_THAT(opened({.port = 20}), HasSubstr("switchdev0 port 20 is down"));
  EXPECT_THAT(opened({.port = 21}), HasSubstr("or another that 'fpgacm doctor' lists"));
}

}  // namespace
}  // namespace fpgacm::test
