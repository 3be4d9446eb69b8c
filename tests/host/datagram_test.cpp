#include "host/bench.hpp"
#include "port/expiring_cache.hpp"

namespace fpgacm {
namespace {

using Payload = std::vector<std::uint8_t>;

class Datagrams : public Bench {
 protected:
  const Payload hello{1, 2, 3};
};

TEST_F(Datagrams, EverySizeUpToTheMtuIsEchoedAfterOneLookup) {
  for (const std::size_t size : {0, 1, 255, 4096}) {
    const Payload bytes(size, 0x5a);
    must(pc.send_to(kBoard, kDefaultService, bytes, 7));
    const ReceivedDatagram echo = must(pc.receive_from(1s));
    EXPECT_EQ(echo.bytes, bytes);
    EXPECT_EQ(echo.immediate, 7U);
  }
  EXPECT_EQ(count(pc, "sidr.lookups"), 1U);
  EXPECT_EQ(pc.receive_from(0ms).error().code, ErrorCode::kTimedOut);
}

TEST_F(Datagrams, WhatCannotBeSentIsAnError) {
  DatagramAddress to =
      must(pc.lookup(kBoard, kDefaultService, {.path = {.mtu = Mtu::k256}})).address;
  EXPECT_THAT(pc.send_to(to, Payload(257)).error().cause,
              HasSubstr("257 bytes, but the MTU is 256"));
  to.qpn = Qpn{1};
  EXPECT_THAT(pc.send_to(to, hello).error().cause, HasSubstr("reserved"));
  EXPECT_THAT(pc.send_to(kBoard, ServiceId{9}, hello).error().cause, HasSubstr("SIDR status 1"));
  EXPECT_THAT(pc.lookup(kBoard, kDefaultService, {.private_data = Payload(217)}).error().cause,
              HasSubstr("216"));
  EXPECT_THAT(pc.serve_datagrams(kDefaultService, {.private_data = Payload(137)}).error().cause,
              HasSubstr("136"));
  EXPECT_EQ(count(pc, "ud.sent"), 0U);
}

TEST_F(Datagrams, ALookupIsRepeatedUntilItsTimeout) {
  const Time start = wire.now();
  int frames = 0;
  wire.set_hook([&](fabric::Transit&) { ++frames; });
  const auto found =
      pc.lookup(Guid{77}, kDefaultService, {.path = {.dlid = Lid{99}}, .timeout = 1s});
  wire.set_hook({});
  EXPECT_EQ(found.error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(wire.now() - start, 1s);
  EXPECT_EQ(frames, 10);
}

TEST_F(Datagrams, AHostServesAndAnswersItsSender) {
  Host server = must(embedded.add_host(kOtherPc));
  must(server.serve_datagrams(kDefaultService, {.private_data = hello}));
  must(server.serve_datagrams(ServiceId{5}, {.qpn = Qpn{0x42}}));
  EXPECT_EQ(must(pc.lookup(kOtherPc, ServiceId{5})).address.qpn, Qpn{0x42});
  const LookupResult found = must(pc.lookup(kOtherPc));
  EXPECT_EQ(found.address.qpn, must(server.datagram_qpn()));
  EXPECT_EQ(Payload(found.private_data.begin(), found.private_data.begin() + 3), hello);

  must(pc.send_to(found.address, hello));
  const ReceivedDatagram request = must(server.receive_from(1s));
  EXPECT_FALSE(request.immediate);
  must(server.send_to(request.sender, Payload(4096, 9)));
  EXPECT_EQ(must(pc.receive_from(1s)).bytes, Payload(4096, 9));
}

TEST_F(Datagrams, ARestartedPeerIsFoundAgain) {
  for (int boot = 0; boot < 2; ++boot) {
    Host server = must(embedded.add_host(kOtherPc));
    must(server.serve_datagrams(kDefaultService));
    must(pc.send_to(kOtherPc, kDefaultService, hello));
    EXPECT_EQ(must(server.receive_from(1s)).bytes, hello);
    EXPECT_FALSE(pc.receive_from(10s));
  }
}

TEST_F(Datagrams, UnreadOnesAreBoundedAndTheRestCounted) {
  for (int i = 0; i < 1030; ++i) {
    must(pc.send_to(kBoard, kDefaultService, hello));
    wire.run_for(1ms);
  }
  EXPECT_EQ(count(pc, "ud.dropped.overflow"), 6U);
}

TEST_F(Datagrams, AThousandHostsReachOneQp) {
  const Qpn first = must(pc.lookup(kBoard)).address.qpn;
  for (std::uint32_t i = 0; i < 1000; ++i) {
    Host client = must(embedded.add_host(Guid{0x1000 + i}, {.max_connections = 1}));
    must(client.send_to(kBoard, kDefaultService, hello, i));
    const ReceivedDatagram echo = must(client.receive_from(1s));
    ASSERT_EQ(echo.immediate, i);
    ASSERT_EQ(echo.sender.qpn, first);
  }
}

TEST(ExpiringCache, TheOldestGivesWay) {
  port::ExpiringCache<int, int> cache{2, 10s};
  for (const int key : {3, 1, 2}) cache.put(Time{key == 3 ? 0 : key}, key, key);
  EXPECT_EQ(cache.find(1s, 3), nullptr);
  EXPECT_NE(cache.find(1s, 1), nullptr);
  EXPECT_EQ(cache.find(11s, 2), nullptr);
}

}  // namespace
}  // namespace fpgacm
