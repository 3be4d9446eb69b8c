// The device on the embedded fabric, with a scripted host on another port.
#include "sim/device/device.hpp"

#include <gmock/gmock.h>

#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "data/apps/test_apps.hpp"
#include "data/qp/soft/adapter.hpp"
#include "mad/qp_rules.hpp"
#include "port/fabric/fabric.hpp"
#include "tests/fpga_ref/bench.hpp"

namespace fpgacm::device {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Path kToDevice = ref::kArrival.reversed();

class OnFabric : public testing::Test, fabric::Party {
 protected:
  void TearDown() override { fabric_->detach(*this); }
  void service() override { EXPECT_TRUE(device_->service()); }
  [[nodiscard]] Time next_deadline() const override { return device_->next_deadline(); }

  std::unique_ptr<port::Transport> plug(Lid lid) {
    return *fabric_->add_port(
        {.port_guid = Guid{0x100U + lid.value}, .lid = lid, .mtu = Mtu::k2048});
  }
  void start(Options options = {}) {
    options.seed = 1;
    options.on_event = [this](const ref::Event& event) {
      events_.emplace_back(name_of(event.kind));
      if (refuse_) device_->disconnect(event.slot);
    };
    options.on_error = [this](std::size_t, const Error& error) { events_.push_back(error.cause); };
    device_ = *SoftDevice::create(*port_, std::move(options));
    fabric_->attach(*this, port_->port().port_guid);
  }
  template <class Message>
  void send(const Message& message) {
    ASSERT_TRUE(host_->send(mad::packet_of(ref::datagram_with(message, kToDevice))));
    fabric_->run_for(milliseconds{1});
  }
  /// Runs the fabric until the host has a message, which must be of this kind.
  template <class Message>
  Message expect() {
    std::optional<mad::Packet> packet;
    fabric_->run_until([&] { return packet || (packet = host_->receive()); });
    const mad::Mad mad =
        mad::datagram_of(packet.value_or(mad::Packet{})).value_or(mad::Datagram{}).mad;
    EXPECT_EQ(mad::cm_attribute(mad), Message::kAttribute);
    return mad::decode_cm<Message>(mad);
  }
  mad::Rep connect(const mad::Req& req) {
    send(req);
    const auto rep = expect<mad::Rep>();
    send(ref::answer<mad::Rtu>(rep));
    return rep;
  }

  std::shared_ptr<fabric::Fabric> fabric_ = fabric::Fabric::create();
  std::unique_ptr<port::Transport> port_ = plug(kToDevice.remote_lid);
  std::unique_ptr<port::Transport> host_ = plug(kToDevice.local_lid);
  std::unique_ptr<SoftDevice> device_;
  std::vector<std::string> events_;
  bool refuse_ = false;
};

TEST_F(OnFabric, ServesBothDefaultServicesWithItsPrivateData) {
  start({.private_data = {1, 2, 3}});
  EXPECT_EQ(connect(ref::req_from(1)).private_data, (mad::Octets<196>{1, 2, 3}));
  mad::Req req = ref::req_from(2);
  req.service_id = kDefaultIpService;
  EXPECT_EQ(connect(req).local_ca_guid, port_->port().node_guid);
  EXPECT_THAT(events_, ElementsAre("opened", "established", "opened", "established"));
  fabric_->run_for(data::kPause);
  EXPECT_EQ(device_->next_deadline(), kNever);
}

TEST_F(OnFabric, TakesNoMtuAboveItsPorts) {
  start();
  mad::Req req = ref::req_from(1);
  req.path_mtu = Mtu::k4096;
  send(req);
  EXPECT_EQ(mad::ari_mtu(expect<mad::Rej>()), Mtu::k2048);
}

TEST_F(OnFabric, TheCallbackCanRefuse) {
  start({.private_data = {1}});
  refuse_ = true;
  send(ref::req_from(1));
  EXPECT_EQ(expect<mad::Rej>().private_data[0], 0);
  EXPECT_THAT(events_, ElementsAre("opened", "closed"));
}

TEST_F(OnFabric, ShutsDownWithTimersThatStartAtTheCall) {
  start();
  const mad::Rep rep = connect(ref::req_from(1));
  fabric_->run_for(std::chrono::hours{3});  // Longer than 32 bits of ticks.
  const Time called = fabric_->now();
  device_->disconnect_all();
  expect<mad::Dreq>();
  expect<mad::Dreq>();
  EXPECT_EQ(std::chrono::floor<milliseconds>(fabric_->now() - called), milliseconds{67});
  send(ref::req_from(2));
  EXPECT_EQ(expect<mad::Rej>().reason, RejectReason::kInvalidServiceId);
  EXPECT_FALSE(device_->idle());
  send(ref::answer<mad::Drep>(rep));
  EXPECT_TRUE(device_->idle());
}

TEST_F(OnFabric, ARebootedHostWithANewQpnGetsTheOnlySlot) {
  start({.slots = 1});
  mad::Req req = ref::req_from(1);
  connect(req);
  ++req.local_comm_id.value;
  ++req.local_qpn.value;
  const Time asked = fabric_->now();
  send(req);
  for (int probe = 0; probe < 4; ++probe) expect<mad::Rep>();
  expect<mad::Dreq>();
  EXPECT_EQ(expect<mad::Rep>().remote_comm_id, req.local_comm_id);
  EXPECT_EQ(std::chrono::floor<seconds>(fabric_->now() - asked), seconds{1});
}

TEST_F(OnFabric, OnlyThePeersDataStandsForTheRtu) {
  start();
  send(ref::req_from(1));
  mad::Packet data{.path = kToDevice};
  data.bth.opcode = mad::opcode(mad::Service::kRc, mad::Operation::kSendOnly);
  const auto rep = expect<mad::Rep>();
  data.bth.destination_qp = rep.local_qpn;
  data.bth.psn = rep.starting_psn;
  mad::Packet late = data;  // For the QPN's last owner.
  late.bth.psn.value ^= 0x1000U;
  ASSERT_TRUE(host_->send(late));
  mad::Packet foreign = data;
  foreign.path.local_lid = Lid{9};

  ASSERT_TRUE(plug(Lid{9})->send(foreign));
  fabric_->run_for(milliseconds{1});
  EXPECT_EQ(device_->counters().stray_packets, 1U);
  EXPECT_THAT(events_, ElementsAre("opened"));
  ASSERT_TRUE(host_->send(data));
  fabric_->run_for(milliseconds{1});
  EXPECT_THAT(events_, ElementsAre("opened", "established"));
}

TEST_F(OnFabric, ACallDoesBoundedWork) {
  device_ = *SoftDevice::create(*port_, {});
  for (std::size_t i = 0; i <= SoftDevice::kPacketsPerCall; ++i) send(mad::Rtu{});
  service();
  EXPECT_EQ(device_->counters().cm.dropped_unknown, SoftDevice::kPacketsPerCall);
  EXPECT_EQ(device_->next_deadline(), fabric_->now());
  service();
  EXPECT_EQ(device_->counters().cm.dropped_unknown, SoftDevice::kPacketsPerCall + 1);
}

/// The host has a queue pair in software too.
class WithData : public OnFabric {
 protected:
  void link(Options options) {
    start(std::move(options));
    mad::Req req = ref::req_from(1);
    req.local_qpn = endpoint_->qpn();
    req.retry_count = req.rnr_retry_count = 7;
    ASSERT_TRUE(
        endpoint_->activate(mad::qp_attributes(Role::kActive, req, connect(req), kToDevice)));
  }
  Completion complete() {
    std::optional<Completion> completion;
    for (int turn = 0; turn < 10'000 && !completion; ++turn) {
      while (const auto packet = host_->receive()) adapter_->handle(*packet);
      adapter_->service();
      completion = endpoint_->poll();
      if (!completion) fabric_->run_for(std::chrono::microseconds{10});
    }
    return completion.value();
  }

  std::unique_ptr<data::Adapter> adapter_ = data::make_soft_adapter(*host_, 1);
  std::shared_ptr<data::Endpoint> endpoint_ = *adapter_->create(QpType::kRc, Role::kActive, {});
  MutableBytes memory_ = endpoint_->allocate(20'000, Access::kLocal)->bytes;
};

TEST_F(WithData, WithNoAppMessagesAreTaken) {
  link({});
  EXPECT_EQ(adapter_->next_deadline(), kNever);
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(endpoint_->post({.local = memory_.first(i)}));
  EXPECT_EQ(adapter_->next_deadline(), fabric_->now());
  for (int i = 0; i < 20; ++i) EXPECT_EQ(complete().status, Completion::Status::kSuccess);
  EXPECT_EQ(adapter_->next_deadline(), kNever);
  EXPECT_EQ(adapter_->poll_first_data(), endpoint_->qpn());
  EXPECT_FALSE(adapter_->poll_first_data());
}

TEST_F(WithData, AnAppEchoes) {
  link({.app = data::open_echo});
  memory_[9'998] = 42;
  ASSERT_TRUE(endpoint_->post_receive(1, memory_.last(10'000)));
  ASSERT_TRUE(endpoint_->post({.local = memory_.first(9'999)}));
  EXPECT_EQ(complete().kind, Completion::Kind::kWork);
  EXPECT_EQ(complete().length, 9'999U);
  EXPECT_EQ(memory_[19'998], 42);
}

TEST_F(WithData, ADeadPeerLosesItsSlotWithoutADrep) {
  link({.app = data::open_echo});
  ASSERT_TRUE(endpoint_->post({}));
  adapter_->service();
  fabric_->run_for(milliseconds{20});
  EXPECT_THAT(events_,
              ElementsAre("opened", "established", HasSubstr("not acknowledge"), "closed"));
  EXPECT_TRUE(device_->idle());
}

TEST_F(WithData, BothEndsLearnOfAWrongKey) {
  link({});
  ASSERT_TRUE(endpoint_->post({.op = Work::Op::kWrite, .local = memory_.first(1)}));
  EXPECT_EQ(complete().status, Completion::Status::kRemoteAccess);
  EXPECT_THAT(events_, ElementsAre("opened", "established", HasSubstr("may not reach")));
}

TEST_F(WithData, AnEndpointOutlivesItsAdapter) {
  link({});
  ASSERT_TRUE(endpoint_->post({}));
  adapter_.reset();
  host_.reset();
  ASSERT_TRUE(endpoint_->post({.local = memory_}));
  EXPECT_EQ(endpoint_->poll().value().status, Completion::Status::kFlushed);
  EXPECT_EQ(endpoint_->poll().value().status, Completion::Status::kFlushed);
}

TEST_F(WithData, MisuseIsNamed) {
  std::vector<std::uint8_t> foreign(1);
  EXPECT_THAT(endpoint_->post_receive(0, foreign).error().cause, HasSubstr("registered memory"));
  EXPECT_THAT(endpoint_->post({}).error().cause, HasSubstr("not connected"));
  EXPECT_EQ(adapter_->adopt(nullptr).error().code, ErrorCode::kUnsupported);
}

TEST_F(OnFabric, AnAppsRefusalCarriesOnlyWhatIsMeantForThePeer) {
  start({.app = [](data::Endpoint&, Bytes) -> Result<data::OpenedApp> {
    return data::telling_peer({ErrorCode::kSystem, "/private"}, std::string(200, 'x'));
  }});
  send(ref::req_from(1));
  const auto rej = expect<mad::Rej>();
  EXPECT_EQ(rej.reason, RejectReason::kConsumer);
  EXPECT_THAT(rej.private_data, testing::Each('x'));
  EXPECT_THAT(events_, ElementsAre("opened", HasSubstr("/private"), "closed"));
}

TEST_F(OnFabric, BadOptionsAreNamed) {
  const auto cause = [&](const Options& options) {
    const auto device = SoftDevice::create(*port_, options);
    return device ? "" : device.error().cause;
  };
  EXPECT_THAT(cause({.slots = 0}), HasSubstr("slots: 1 to"));
  EXPECT_THAT(cause({.qp_types = {}, .datagrams = false}), HasSubstr("QP types"));
  EXPECT_THAT(cause({.private_data = std::vector<std::uint8_t>(197)}), HasSubstr("197 bytes"));
}

}  // namespace
}  // namespace fpgacm::device
