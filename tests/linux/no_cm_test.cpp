// Connections with no CM, against the stock ibv_rc_pingpong and real verbs queue pairs.
#include <thread>

#include "linux/fixture.hpp"
#include "mad/frame.hpp"
#include "rig/files.hpp"
#include "support/traces.hpp"

namespace fpgacm::test {
namespace {

using testing::HasSubstr;

Arguments operator+(Arguments words, const Arguments& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

// Drops the first datagram that matches, on its way in or out.
class LoseFirst {
 public:
  LoseFirst(const std::string& hook, const std::string& match) {
    EXPECT_TRUE(succeeded(run(
        {{"nft", "table bridge first { chain lose { type filter hook " + hook + " priority 0; " +
                     match + " numgen inc mod 1000000 == 0 counter drop; }; }"}})));
  }
  LoseFirst(const LoseFirst&) = delete;
  LoseFirst& operator=(const LoseFirst&) = delete;
  ~LoseFirst() {
    EXPECT_THAT(run({{"nft", "list table bridge first"}}).out, HasSubstr("counter packets 1 "));
    run({{"nft", "delete table bridge first"}});
  }
};

class NoCm : public Linux {
 protected:
  // GID 1 is the guest's IPv4 address.
  static Launch stock(const Arguments& words) {
    return guest().command(Arguments{"ibv_rc_pingpong", "-g", "1", "-e"} + words);
  }

  static void await_stock_server() {
    for (int tries = 0; tries < 200; ++tries) {
      if (guest()
              .run({"grep", "-q", ":4853 0*:0000 0A", "/proc/net/tcp", "/proc/net/tcp6"})
              .status == 0)
        return;
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
    FAIL() << "ibv_rc_pingpong does not listen";
  }

  // Returns the MTU that the host programmed.
  static int stream(const Arguments& device_options = {}, const Arguments& host_options = {}) {
    const Files files{rig().shared(), kMebibyte};
    const std::string wire = rig().shared().file("no-cm.pcap");
    const auto fpga =
        device(Arguments{"--exchange", "udp", "--send", files.source} + device_options);
    Capture capture{wire, 1000};
    const Outcome host = run(
        guest().command(fpgacm(files.receive() + Arguments{"--exchange", "udp"} + host_options)));
    files.expect_whole(host);
    capture.finish();
    for (const CapturedFrame& frame : read_frames(wire)) {
      EXPECT_FALSE(mad::is_management(mad::decode_frame(frame.link, frame.bytes)->packet))
          << frame.number;
    }
    const json mtu = event_in(host, "established")["local"]["path"]["mtu"];
    EXPECT_EQ(next_event(*fpga, "established")["local"]["path"]["mtu"], mtu);
    next_event(*fpga, "disconnected");
    return mtu;
  }
};

TEST_F(NoCm, StockPingpongPassesAgainstTheDevice) {
  const auto fpga = device({"--exchange", "pingpong"});
  const Outcome client = run(stock({kRigIpv4}));
  EXPECT_TRUE(succeeded(client));
  EXPECT_THAT(client.out, HasSubstr("1000 iters in"));
  next_event(*fpga, "disconnected");
}

TEST_F(NoCm, StockPingpongPassesWithOtherSettings) {
  const auto fpga = device({"--exchange", "pingpong", "--size", "777", "--iters", "9", "--mtu",
                            "256", "--exchange-port", "4000"});
  EXPECT_TRUE(succeeded(run(stock({"-s", "777", "-n", "9", "-m", "256", "-p", "4000", kRigIpv4}))));
}

TEST_F(NoCm, ConnectPassesAgainstTheStockServer) {
  const Arguments words{"connect", guest().ipv4(), "--exchange", "pingpong"};
  for (const Launch& client : {Launch{fpgacm(words + Arguments{"--transport", "udp"})},
                               other_guest().command(fpgacm(words))}) {
    Process server{stock({"--chk"})};
    await_stock_server();
    const Outcome ours = run(client);
    ASSERT_TRUE(succeeded(ours));
    EXPECT_EQ(event_in(ours, "pingpong")["iterations"], 1000);
    const Outcome theirs = server.finish();
    EXPECT_TRUE(succeeded(theirs));
    EXPECT_THAT(theirs.out, HasSubstr("1000 iters in"));
    EXPECT_THAT(theirs.out, testing::Not(HasSubstr("invalid data")));
  }
}

// The kernel's CM is loaded, so the CM class is not to be had.
TEST_F(NoCm, AFileStreamsAfterTheUdpExchange) { EXPECT_EQ(stream(), 1024); }

TEST_F(NoCm, AFileStreamsThoughTheOpenIsLost) {
  const LoseFirst loss{"prerouting", "udp dport 18516"};
  stream();
}

TEST_F(NoCm, AFileStreamsThoughTheAcceptIsLost) {
  const LoseFirst loss{"output", "udp sport 18516"};
  stream();
}

TEST_F(NoCm, AFileStreamsWithTheSmallerMtu) {
  EXPECT_EQ(stream({"--mtu", "512"}), 512);
  EXPECT_EQ(stream({}, {"--mtu", "256"}), 256);
}

TEST_F(NoCm, AVerbsQpIsConnectedByHand) {
  Process host{guest().command(
      fpgacm({"listen", "--exchange", "manual", "--peer", kRigIpv4, "--peer-qpn", "0x123",
              "--send-psn", "100", "--receive-psn", "0xfffffe", "--iters", "5"}))};
  const std::string qpn = next_event(host, "listening")["qpn"];
  EXPECT_TRUE(succeeded(run({fpgacm({"connect", guest().ipv4(), "--transport", "udp", "--exchange",
                                     "manual", "--qpn", "0x123", "--peer-qpn", qpn, "--send-psn",
                                     "0xfffffe", "--receive-psn", "100", "--iters", "5"})})));
  EXPECT_EQ(event_in(host.finish(), "pingpong")["iterations"], 5);
}

}  // namespace
}  // namespace fpgacm::test
