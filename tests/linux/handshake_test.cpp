// Each of our ends against the kernel's CM and the stock librdmacm programs.
#include <fmt/format.h>

#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kFromLinux = "66726f6d204c696e757800";

Arguments rping(const std::string& address, const std::string& size = "3001") {
  return {"rping", "-c", "-a", address, "-p", "7471", "-C", "5", "-S", size, "-V", "-v"};
}

// rping can exit with 0 after a failure, so count the pings that it verified.
void expect_pings(const Outcome& outcome) {
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("rdma-ping-4: ")) << outcome.err;
}

void expect_ucmatose(Guest& client, const std::string& address) {
  const Outcome outcome = client.run({"ucmatose", "-s", address, "-p", "7471", "-c", "3"});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("data transfers complete"));
}

// `connect` makes the command that reaches `server` with the options that it is given.
template <class Connect>
void expect_accepted(Guest& server, const std::string& to, const std::string& from,
                     Connect connect) {
  const auto linux_side = listening(server.command({FPGACM_LISTENER, to, "7471", "accept"}));
  const Outcome ours = run(connect({"connect", to, "--private-data", "c0ffee"}));
  ASSERT_TRUE(succeeded(ours));
  const json link = event_in(ours, "established");
  EXPECT_THAT(link.at("private_data"), StartsWith(kFromLinux));
  const Outcome theirs = linux_side->finish();
  EXPECT_THAT(theirs.out, HasSubstr(fmt::format("request from {} to {} with c0ffee00", from, to)));
  EXPECT_THAT(theirs.out,
              HasSubstr("on QP " + link.at("local").at("dest_qp_num").get<std::string>()));
  EXPECT_THAT(theirs.out, HasSubstr("RDMA_CM_EVENT_DISCONNECTED"));
}

template <class Connect>
void expect_rejections(Guest& server, Connect connect) {
  const Outcome nobody = run(connect({"connect", server.ipv4(), "--service-id", "tcp:9"}));
  EXPECT_EQ(nobody.status, 1);
  EXPECT_EQ(event_in(nobody, "error")["error"]["reason"], 8) << nobody.err;

  const auto linux_side =
      listening(server.command({FPGACM_LISTENER, server.ipv4(), "7471", "reject"}));
  const Outcome refused = run(connect({"connect", server.ipv4()}));
  EXPECT_EQ(refused.status, 1);
  const json error = event_in(refused, "error").at("error");
  EXPECT_EQ(error.at("reason"), 28);
  EXPECT_THAT(error.at("private_data"), StartsWith(kFromLinux));
  EXPECT_TRUE(succeeded(linux_side->finish()));
}

TEST_F(Linux, RpingPassesAgainstTheDevice) {
  const auto fpga = device({"--app", "rping"});
  for (const char* address : {kRigIpv4, kRigIpv6, "fe80::ff:fe00:100%eth0"}) {
    SCOPED_TRACE(address);
    expect_pings(guest().run(rping(address)));
    next_event(*fpga, "disconnected");
  }
  EXPECT_TRUE(succeeded(fpga->stop()));
}

TEST_F(Linux, RpingPassesWithLoss) {
  const auto fpga = device({"--app", "rping", "--bind", kRigIpv4});
  const Loss loss{2};
  expect_pings(guest().run(rping(kRigIpv4, "60000")));
  EXPECT_GT(Loss::dropped(), 0);
}

TEST_F(Linux, UcmatosePassesAgainstTheDevice) {
  const auto fpga = device({"--app", "echo"});
  expect_ucmatose(guest(), kRigIpv4);
}

TEST_F(Linux, StockClientsPassAgainstAUdpListener) {
  const auto server = listening(over_udp({"listen", "--app", "rping"}));
  expect_pings(guest().run(rping(kRigIpv4)));
}

TEST_F(Linux, AnMtuThatTheRouteCannotCarryDrawsRej26) {
  const auto route = [](const char* verb) {
    return succeeded(run({{"ip", "route", verb, guest().ipv4(), "dev", "br0", "mtu", "900"}}));
  };
  ASSERT_TRUE(route("add"));
  for (const char* command : {"device", "listen"}) {
    const auto server = listening(over_udp({command, "--app", "rping"}));
    EXPECT_THAT(guest().run(rping(kRigIpv4)).err, HasSubstr("REJECTED, error 26")) << command;
    expect_pings(other_guest().run(rping(kRigIpv4)));
  }
  EXPECT_TRUE(route("delete"));
}

TEST_F(Linux, TheIbPortSpaceHasAnIpCmHeaderToo) {
  const auto fpga = device({"--app", "echo", "--service-id", "ib:7471"});
  EXPECT_TRUE(succeeded(guest().run({"ucmatose", "-P", "ib", "-s", kRigIpv4, "-p", "7471"})));
  EXPECT_EQ(next_event(*fpga, "established").at("service_id"), "0x00000000013f1d2f");
}

TEST_F(Linux, TsharkReadsTheWire) {
  const std::string file = rig().shared().file("wire.pcap");
  const auto fpga = device({"--app", "rping"});
  Capture capture{file, 3};
  expect_pings(guest().run(rping(kRigIpv4)));
  capture.finish();
  const std::vector<std::string> lines = lines_of(run({{"tshark", "-r", file}}).out);
  EXPECT_THAT(lines, testing::Contains(ContainsRegex("192.0.2.100 .* 192.0.2.1 .*ConnectReply")));
}

TEST_F(Linux, UdpConnectsToAListener) {
  expect_accepted(guest(), guest().ipv4(), kRigIpv4, over_udp);
  expect_accepted(guest(), guest().ipv6(), kRigIpv6, over_udp);
}

TEST_F(Linux, UdpReportsRejections) { expect_rejections(guest(), over_udp); }

TEST_F(Linux, AGuidReachesAListenerAtItsLinkLocalAddress) {
  const auto linux_side = listening(guest().command({FPGACM_LISTENER, "::", "7471", "accept"}));
  EXPECT_TRUE(
      succeeded(run(over_udp({"connect", "0000:00ff:fe00:0001", "--service-id", "tcp:7471"}))));
  EXPECT_THAT(linux_side->finish().out, HasSubstr("to " + guest().link_local()));
}

TEST_P(Adapter, ConnectsToAListener) {
  expect_accepted(other_guest(), other_guest().ipv4(), guest().ipv4(), in_guest);
  expect_accepted(other_guest(), other_guest().ipv6(), guest().ipv6(), in_guest);
}

TEST_P(Adapter, ReportsRejections) { expect_rejections(other_guest(), in_guest); }

TEST_P(Adapter, AcceptsStockClients) {
  auto server = listening(in_guest({"listen", "--app", "rping"}));
  expect_pings(other_guest().run(rping(guest().ipv4())));
  expect_pings(other_guest().run(rping(guest().ipv6())));
  EXPECT_TRUE(succeeded(server->stop()));
  server = listening(in_guest({"listen", "--app", "echo"}));
  expect_ucmatose(other_guest(), guest().ipv4());
  EXPECT_TRUE(succeeded(server->stop()));
}

TEST_P(Adapter, TheFirstByteOfPrivateDataSurvivesBothWays) {
  const auto fpga = device({"--private-data", "fe01"});
  const Outcome ours = run(in_guest({"connect", kRigIpv4, "--private-data", "ff02"}));
  EXPECT_THAT(event_in(ours, "established").at("private_data"), StartsWith("fe0100"));
  EXPECT_THAT(next_event(*fpga, "established").at("private_data"), HasSubstr("ff0200"));
}

TEST_P(Adapter, AUsersOwnQueuePairEndsInRtsAndCarriesData) {
  const auto fpga = device({"--app", "echo"});
  const Outcome outcome = guest().run({FPGACM_OWN_QP, kRigIpv4, GetParam()});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_EQ(outcome.out, "RTS\nhello\nERR\n");
}

}  // namespace
}  // namespace fpgacm::test
