// The active side of a trace, sent to a device; and the command.
#include "tools/replay/live.hpp"

#include <gmock/gmock.h>

#include <fpgacm/embedded.hpp>

#include "host/api/access.hpp"
#include "port/fabric/fabric.hpp"
#include "support/network.hpp"
#include "support/process.hpp"

namespace fpgacm::replay {
namespace {

using test::linux_trace;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Guid kBoard{0x0002c90300a1b2c3};

class AtEmbeddedDevice : public testing::Test {
 protected:
  std::string replay(const std::string& name, std::size_t steps = kMaxMessages) {
    auto reader = trace::Reader::open(linux_trace(name).string());
    auto script = load(*reader);
    script->steps.resize(std::min(steps, script->steps.size()));
    const ServiceId service = mad::decode_cm<mad::Req>(script->steps[0].mad()).service_id;
    EXPECT_TRUE(embedded.add_device(kBoard, {.services = {serves ? service : kDefaultService}}));
    fabric::Fabric& fabric = host::Access::fabric(embedded);
    const auto port = fabric.add_port({.port_guid = Guid{2}});
    fabric.set_hook([&](fabric::Transit& transit) {
      const auto datagram = mad::datagram_of(transit.packet);
      if (!datagram || !mad::is_cm_message(mad::header_of(datagram->mad))) return;
      wire.push_back(type_of(datagram->mad));
      if (silent) transit.delays.clear();
    });
    const auto result = play_at(**port, *script, {.peer = kBoard, .timeout = Milliseconds{2000}});
    if (!result) return result.error().cause;
    return result->difference ? to_string(*result->difference) : "same";
  }

  bool serves = true;
  bool silent = false;
  std::vector<Type> wire;
  EmbeddedFabric embedded;
};

TEST_F(AtEmbeddedDevice, RoceTracesPlayOnInfiniBand) {
  for (const char* name :
       {"rping", "rc-private-data", "uc", "xrc", "lost-rtu", "stale-connection", "sidr", "udaddy"})
    EXPECT_EQ(replay(name), "same") << name;
  serves = false;
  EXPECT_EQ(replay("reject-no-listener"), "same");
  EXPECT_EQ(replay("rping"), "frame 2: the trace has REP, the replay sends REJ 8");
}

TEST_F(AtEmbeddedDevice, WhatTheTraceLeavesOpenIsClosed) {
  EXPECT_EQ(replay("rping", 3), "same");
  EXPECT_THAT(wire, ElementsAre(Type::kReq, Type::kRep, Type::kRtu, Type::kDreq, Type::kDrep));
}

TEST_F(AtEmbeddedDevice, WhatADifferenceLeavesOpenIsClosed) {
  EXPECT_EQ(replay("reject-by-consumer"), "frame 2: the trace has REJ 28, the replay sends REP");
  EXPECT_THAT(wire, ElementsAre(Type::kReq, Type::kRep, Type::kDreq, Type::kDrep));
}

TEST_F(AtEmbeddedDevice, SilenceEndsAtTheTimeout) {
  silent = true;
  EXPECT_EQ(replay("rping"), "frame 2: the trace has REP, the replay sends nothing");
  EXPECT_THAT(wire, ElementsAre(Type::kReq, Type::kRej));
  EXPECT_LE(host::Access::fabric(embedded).now(), std::chrono::seconds{3});
}

test::Outcome replay_command(const std::string& name, const test::Arguments& options) {
  test::Arguments arguments{FPGACM_PROGRAM, "replay", linux_trace(name)};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return test::run({arguments});
}

TEST(ReplayCommand, ExitStatusAndJson) {
  const test::Outcome same = replay_command("rping", {"--as", "active"});
  EXPECT_EQ(same.status, 0);
  EXPECT_EQ(same.out, "active: 3 messages as in the trace, no difference\n");
  const test::Outcome differs = replay_command("mra", {"--as", "device", "--json"});
  EXPECT_EQ(differs.status, 1);
  EXPECT_THAT(differs.out,
              HasSubstr(R"({"side":"device","matched":0,"skipped":0,"difference":)"
                        R"({"frame":3,"type":"MRA","field":"type","in_trace":"MRA",)"
                        R"("replayed":"REP"},"findings":[{"code":"depth_above_offer")"));
  EXPECT_EQ(replay_command("rping", {}).status, 2);
  EXPECT_EQ(replay_command("rping", {"--as", "device", "--dlid", "4"}).status, 2);
  EXPECT_EQ(replay_command("absent", {"--as", "device"}).status, 2);
}

TEST(ReplayCommand, PlaysAtTheDeviceOverUdp) {
  ENTER_OWN_NETWORK();
  test::Process device{{{FPGACM_PROGRAM, "device", "--transport", "udp", "--bind", "127.0.0.2",
                         "--service-id", "tcp:7001", "--service-id", "udp:7004"}}};
  ASSERT_TRUE(device.wait_for_line("listening"));
  const test::Arguments live{"--to", "127.0.0.2", "--transport", "udp", "--bind", "127.0.0.1"};
  for (const char* name : {"rc-private-data", "rc-private-data", "lost-rtu", "stale-connection",
                           "reject-no-listener", "sidr"}) {
    const test::Outcome outcome = replay_command(name, live);
    EXPECT_EQ(outcome.status, 0) << name << ": " << outcome.err;
  }
  const test::Outcome refused = replay_command("rping", live);
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("REJ 8"));
  EXPECT_EQ(device.stop().status, 0);
}

}  // namespace
}  // namespace fpgacm::replay
