// SIDR and datagrams against the kernel's CM and the stock udaddy.
#include "linux/fixture.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

// `listen` prints each datagram, and all of that must fit the pipe that we do not read meanwhile.
void expect_udaddy(Guest& client, const std::string& address) {
  const Outcome outcome = client.run({"udaddy", "-s", address, "-c", "3", "-S", "301"});
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.out, HasSubstr("data transfers complete"));
}

// `lookup` makes the command that has the options that it is given.
template <class Lookup>
void expect_udaddy_server(Guest& server, const std::string& address, Lookup lookup) {
  Process udaddy{server.command({"stdbuf", "-oL", "udaddy", "-b", address})};
  ASSERT_TRUE(udaddy.wait_for_line("starting server"));
  const Arguments words{"lookup",     address,  "--service-id", "udp:7174",
                        "--datagram", "c0ffee", "--count",      "10"};
  Outcome ours = run(lookup(words));
  // It prints nothing once it listens.
  for (int i = 0; i < 20 && ours.out.find("status 1") != std::string::npos; ++i) {
    ours = run(lookup(words));
  }
  ASSERT_TRUE(succeeded(ours));
  EXPECT_EQ(event_in(ours, "lookup").at("qkey"), "0x01234567");
  const json answer = event_in(ours, "datagram");
  EXPECT_EQ(answer.at("qpn"), event_in(ours, "lookup").at("qpn"));
  EXPECT_EQ(answer.at("path").at("dgid"), address);
  EXPECT_EQ(answer.at("data").get<std::string>().size(), 200U);
  const Outcome theirs = udaddy.finish();
  EXPECT_TRUE(succeeded(theirs));
  EXPECT_THAT(theirs.out, HasSubstr("data transfers complete"));

  const Outcome nobody = run(lookup({"lookup", address}));
  EXPECT_EQ(nobody.status, 1);
  EXPECT_THAT(nobody.out, HasSubstr("udp:7471 with SIDR status 1"));
}

TEST_F(Linux, UdaddyPassesAgainstTheDevice) {
  const auto board = device({"--app", "echo"});
  expect_udaddy(guest(), kRigIpv4);
  expect_udaddy(guest(), kRigIpv6);
}

TEST_F(Linux, UdaddyIsToldThatThereIsNoSuchService) {
  const auto board = device({});
  const Outcome outcome = guest().run({"udaddy", "-s", kRigIpv4});
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("RDMA_CM_EVENT_UNREACHABLE, error: 1"));
}

TEST_F(Linux, UdaddyPassesAgainstListenOnUdp) {
  const auto ours = listening({fpgacm({"listen", "--transport", "udp", "--app", "echo"})});
  expect_udaddy(guest(), kRigIpv4);
}

TEST_F(Linux, LookupOnUdpPassesAgainstUdaddy) {
  for (const std::string& address : {guest().ipv4(), guest().ipv6()}) {
    expect_udaddy_server(guest(), address, over_udp);
  }
}

TEST_P(Adapter, LookupPassesAgainstUdaddy) {
  expect_udaddy_server(other_guest(), other_guest().ipv4(), in_guest);
  expect_udaddy_server(other_guest(), other_guest().ipv6(), in_guest);
}

TEST_P(Adapter, UdaddyPassesAgainstListen) {
  const auto ours = listening(in_guest({"listen", "--service-id", "udp:7174", "--app", "echo"}));
  expect_udaddy(other_guest(), guest().ipv4());
  expect_udaddy(other_guest(), guest().ipv6());
}

TEST_P(Adapter, OneServiceTakesDatagramsAndConnections) {
  const auto ours = listening(
      in_guest({"listen", "--service-id", "ib:7", "--app", "echo", "--private-data", "abcd"}));
  const Outcome found = run({fpgacm({"lookup", guest().ipv4(), "--transport", "udp", "--service-id",
                                     "ib:7", "--datagram", "c0ffee", "--count", "100"})});
  ASSERT_TRUE(succeeded(found));
  EXPECT_THAT(event_in(found, "lookup").at("private_data"), testing::StartsWith("abcd00"));
  EXPECT_EQ(event_in(found, "datagram").at("data"), "c0ffee");
  EXPECT_TRUE(succeeded(
      run({fpgacm({"connect", guest().ipv4(), "--transport", "udp", "--service-id", "ib:7"})})));
}

TEST_P(Adapter, TheDeviceEchoesInTheIbPortSpace) {
  const auto board = device({"--app", "echo", "--qp-type", "ud", "--service-id", "ib:7"});
  const Outcome ours = run(in_guest(
      {"lookup", kRigIpv4, "--service-id", "ib:7", "--datagram", "c0ffee", "--count", "100"}));
  ASSERT_TRUE(succeeded(ours));
  EXPECT_EQ(event_in(ours, "datagram").at("data"), "c0ffee");
}

}  // namespace
}  // namespace fpgacm::test
