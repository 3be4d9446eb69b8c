#include "port/fabric/fabric.hpp"

#include <gtest/gtest.h>

namespace fpgacm::fabric {
namespace {

using namespace std::chrono_literals;
using port::Transport;

Result<> send(Transport& from, Lid to, PKey pkey = kDefaultPKey) {
  return from.send(mad::packet_of({.path = {.remote_lid = to, .pkey = pkey}}));
}

struct Scripted : Party {
  void service() override { on_service(); }
  [[nodiscard]] Time next_deadline() const override { return deadline; }

  std::function<void()> on_service;
  Time deadline = kNever;
};

struct Fabrics : testing::Test {
  std::shared_ptr<Fabric> net = Fabric::create({.queue_depth = 2});
  std::unique_ptr<Transport> a =
      *net->add_port({.port_guid = Guid{0xa}, .pkeys = {kDefaultPKey, PKey{5}}});
  std::unique_ptr<Transport> b =
      *net->add_port({.port_guid = Guid{0xb}, .pkeys = {kDefaultPKey, PKey{5}}});
};

TEST_F(Fabrics, WaitingRunsTheOtherPartiesAndEndsWhenNothingCanHappen) {
  Scripted echo;
  echo.on_service = [&] {
    while (const auto packet = b->receive()) EXPECT_TRUE(b->send(*packet));
  };
  net->attach(echo, Guid{0xb});
  ASSERT_TRUE(send(*a, b->port().lid));
  ASSERT_TRUE(a->wait(kNever, {}));
  EXPECT_EQ(a->now(), 2us);
  EXPECT_EQ(a->receive().value_or(mad::Packet{}).path.remote_lid, b->port().lid);
  EXPECT_FALSE(a->wait(kNever, {}));
  EXPECT_TRUE(a->wait(5s, {}));
  EXPECT_EQ(a->now(), 5s);
  net->detach(echo);
}

TEST_F(Fabrics, NeverEntersAPartyThatIsWaitingOrRunning) {
  Scripted party;
  int calls = 0;
  party.deadline = 1ms;
  party.on_service = [&] {
    ++calls;
    net->run_for(1s);
    net->detach(party);
  };
  net->attach(party, Guid{0xa});
  a->wait(1s, {});
  EXPECT_EQ(calls, 0);
  b->wait(3s, {});
  EXPECT_EQ(calls, 1);
}

TEST_F(Fabrics, AStuckPartyDoesNotStopTheClock) {
  Scripted stuck;
  stuck.deadline = {};
  stuck.on_service = [] {};
  net->attach(stuck, Guid{0xb});
  net->run_for(5ms);
  EXPECT_EQ(net->now(), 5ms);
  net->detach(stuck);
}

TEST_F(Fabrics, CountsDropsByCause) {
  const Lid to = b->port().lid;
  EXPECT_TRUE(send(*a, Lid{99}));
  EXPECT_TRUE(send(*a, to, PKey{0x8005}));  // Both are limited members.
  EXPECT_FALSE(send(*a, to, PKey{0x8006}));
  net->set_hook([](Transit& frame) { frame.bytes[100] ^= 1U; });
  EXPECT_TRUE(send(*a, to));
  net->set_hook([](Transit& frame) { frame.bytes.resize(30); });
  EXPECT_TRUE(send(*a, to));
  net->set_hook([](Transit& frame) { frame.delays = {1us, 2us, 3us}; });
  EXPECT_TRUE(send(*a, to));
  net->run_for(1ms);
  EXPECT_EQ(a->drops().undeliverable, 1);
  EXPECT_EQ(b->drops().wrong_pkey, 1);
  EXPECT_EQ(b->drops().bad_crc, 1);
  EXPECT_EQ(b->drops().malformed, 1);
  EXPECT_EQ(b->drops().queue_full, 1);
}

TEST_F(Fabrics, ARebootedPortComesBackEmpty) {
  const Lid lid = b->port().lid;
  EXPECT_TRUE(send(*a, lid));
  net->run_for(1ms);
  EXPECT_FALSE(net->add_port({.port_guid = Guid{0xb}}));
  EXPECT_FALSE(net->set_lid(Guid{0xa}, lid));
  b.reset();
  b = *net->add_port({.port_guid = Guid{0xb}});
  EXPECT_EQ(b->port().lid, lid);
  EXPECT_FALSE(b->receive());
  net.reset();
  EXPECT_TRUE(send(*a, lid));
  EXPECT_TRUE(b->wait(kNever, {}));
}

}  // namespace
}  // namespace fpgacm::fabric
