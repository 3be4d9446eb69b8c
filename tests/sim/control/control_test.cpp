// The device's registers and identity, with real hosts on the embedded fabric.
#include <fpgacm/control.hpp>

#include <memory>
#include <utility>
#include <vector>

#include "host/bench.hpp"
#include "sim/device/device.hpp"

namespace fpgacm::device {
namespace {

using testing::ElementsAre;

class DeviceControl : public testing::Test, fabric::Party {
 protected:
  ~DeviceControl() override { wire.detach(*this); }
  void service() override { must(device->service()); }
  [[nodiscard]] Time next_deadline() const override { return device->next_deadline(); }

  void start(Options options) {
    options.on_event = [this](const ref::Event&) { ++events; };
    device = must(SoftDevice::create(*port, std::move(options)));
    wire.attach(*this, kBoard);
  }
  static std::uint64_t counter(const BoardInfo& info, const std::string& name) {
    return std::ranges::find(info.counters, name, &Counter::name)->value;
  }

  EmbeddedFabric embedded;
  fabric::Fabric& wire = host::Access::fabric(embedded);
  std::unique_ptr<port::Transport> port = must(wire.add_port({.port_guid = kBoard}));
  std::unique_ptr<SoftDevice> device;
  Host pc = must(embedded.add_host(kPc));
  Host other = must(embedded.add_host(kOtherPc));
  int events = 0;
};

TEST_F(DeviceControl, ItTellsWhoItIsWhateverItServes) {
  start({.services = {ServiceId{7}},
         .qp_types = {QpType::kUc},
         .datagrams = false,
         .guid = Guid{0x77},
         .name = std::string(32, 'n'),
         .version = 9});
  wire.run_for(3s);
  const BoardInfo info = must(pc.identify(kBoard));
  EXPECT_EQ(info.guid, Guid{0x77});
  EXPECT_EQ(info.name, std::string(32, 'n'));
  EXPECT_EQ(info.version, 9U);
  EXPECT_EQ(info.uptime, 3s);
  EXPECT_THAT(info.capabilities, ElementsAre("uc"));
  EXPECT_EQ(pc.control(kBoard).error().rejection->reason, RejectReason::kInvalidServiceId);
}

TEST_F(DeviceControl, TheRegistersHostsLeaveTheOnlySlotToTheStream) {
  Options options{.slots = 1, .registers = 64};
  options.run(App::send_frames());
  start(options);
  std::vector<Control> controls;
  while (controls.size() < RegisterMemory::kHosts) controls.push_back(must(other.control(kBoard)));
  EXPECT_FALSE(other.control(kBoard));
  EXPECT_EQ(events, 0);
  EXPECT_EQ(must(pc.identify(kBoard)).streams, 0U);

  std::optional stream = must(pc.receive(kBoard, {.ring_size = 4096}));
  must(stream->next());
  must(controls.front().write_word(4, 5));
  EXPECT_EQ(must(controls.back().read_word(4)), 5U);
  EXPECT_FALSE(other.control(kBoard));
  EXPECT_EQ(device->counters().cm.probes, 0U);
  const BoardInfo busy = must(other.identify(kBoard));
  EXPECT_THAT(busy.capabilities, ElementsAre("registers", "stream", "frames", "rc", "uc"));
  EXPECT_EQ(busy.controls, RegisterMemory::kHosts);
  EXPECT_EQ(busy.streams, 1U);
  EXPECT_EQ(busy.streams_to, Peer{Gid::link_local(kPc)});
  EXPECT_GT(counter(busy, "sent_bytes"), 0U);
  EXPECT_GT(counter(busy, "stalls"), 0U);

  stream.reset();
  wire.run_for(1s);
  const BoardInfo idle = must(other.identify(kBoard));
  EXPECT_EQ(idle.streams, 0U);
  EXPECT_EQ(idle.last_close, "the host disconnected");
  EXPECT_EQ(counter(idle, "connections"), 1U);
  EXPECT_GE(counter(idle, "sent_bytes"), counter(busy, "sent_bytes"));
}

TEST_F(DeviceControl, AnAllowListCoversBoth) {
  start({.allowed_peers = {kPc}, .registers = 64, .key = 5});
  const Error refused = other.control(kBoard, {.key = 6}).error();
  EXPECT_EQ(refused.rejection->reason, RejectReason::kConsumer);
  EXPECT_EQ(device->identity().wrong_keys, 0U);  // A stranger cannot try keys.
  EXPECT_FALSE(other.control(kBoard, {.key = 5}));
  EXPECT_TRUE(must(pc.control(kBoard, {.key = 5})).info());
  EXPECT_FALSE(other.identify(kBoard));
}

TEST_F(DeviceControl, StoppingEndsTheRegistersConnectionsToo) {
  start({.registers = 64});
  const Control control = must(pc.control(kBoard));
  EXPECT_FALSE(device->idle());
  device->disconnect_all();
  wire.run_for(1s);
  EXPECT_TRUE(device->idle());
  EXPECT_FALSE(other.control(kBoard));
}

TEST_F(DeviceControl, WhatCannotWorkIsRefusedAtTheStart) {
  EXPECT_THAT(SoftDevice::create(*port, {.name = std::string(33, 'n')}).error().cause,
              HasSubstr("holds 32"));
  EXPECT_THAT(
      SoftDevice::create(*port, {.services = {kControlIpService}, .registers = 4}).error().cause,
      HasSubstr("is that of the registers"));
}

}  // namespace
}  // namespace fpgacm::device
