// Any one message of a connection's life is lost, repeated or late, and both sides still agree.
// The same scenario runs against both passive state machines.
#include <memory>
#include <tuple>

#include "host/bench.hpp"
#include "host/core.hpp"
#include "sim/device/device.hpp"

namespace fpgacm {
namespace {

// What the passive side believes.
class PassiveSide : public fabric::Party {
 public:
  virtual void disconnect() = 0;

  std::vector<QpAttributes> established;
  int open = 0;
};

class DeviceSide final : public PassiveSide {
 public:
  explicit DeviceSide(std::unique_ptr<port::Transport> port)
      : port_(std::move(port)),
        device_(must(device::SoftDevice::create(
            *port_, {.seed = 1, .on_event = [this](const ref::Event& event) { note(event); }}))) {}

  void service() override { must(device_->service()); }
  [[nodiscard]] Time next_deadline() const override { return device_->next_deadline(); }
  void disconnect() override { device_->disconnect(slot_); }

 private:
  void note(const ref::Event& event) {
    if (event.kind == ref::EventKind::kOpened) ++open;
    if (event.kind == ref::EventKind::kClosed) --open;
    if (event.kind != ref::EventKind::kEstablished) return;
    established.push_back(event.qp);
    slot_ = event.slot;
  }

  std::unique_ptr<port::Transport> port_;
  std::unique_ptr<device::SoftDevice> device_;
  std::size_t slot_ = 0;
};

class HostSide final : public PassiveSide {
 public:
  explicit HostSide(std::unique_ptr<port::Transport> port)
      : host_(must(host::Access::open(std::move(port), {.max_connections = 4}))),
        core_(host::Access::core(host_)) {
    must(host_.listen(kDefaultService));
  }

  void service() override {
    while (const auto event = host_.poll()) note(*event);
  }
  [[nodiscard]] Time next_deadline() const override { return core_->next_deadline(); }
  void disconnect() override { links_.front().start_disconnect(); }

 private:
  void note(const Event& event) {
    if (event.kind == Event::Kind::kRequest) {
      ++open;
      links_.push_back(must(host_.start_accept(event.connection, kAcceptNoQp)));
    } else if (event.kind == Event::Kind::kEstablished) {
      established.push_back(event.info.qp);
    } else {
      --open;
    }
  }

  Host host_;
  std::shared_ptr<host::Core> core_;
  std::vector<Connection> links_;
};

enum class Closer { kActive, kPassive, kBoth };

// Each copy of the frame arrives after one of the delays.
const std::vector<std::vector<Duration>> kFaults{
    {},      {1us, 1us}, {1us, 700ms}, {1us, 20s}, {1us, 5min},  // Lost; repeated.
    {100us}, {700ms},    {3s},         {20s},      {5min}};      // Late.

template <class Side>
int live_one_life(Closer closer, Duration held, int victim, const std::vector<Duration>& delays) {
  EmbeddedFabric embedded;
  fabric::Fabric& wire = host::Access::fabric(embedded);
  Host pc = must(embedded.add_host(kPc, {.max_connections = 4}));
  Side passive{must(wire.add_port({.port_guid = kBoard}))};
  wire.attach(passive, kBoard);
  int frames = 0;
  wire.set_hook([&](fabric::Transit& frame) {
    if (frames++ == victim) frame.delays = delays;
  });

  Connection link = must(pc.connect(kBoard, kDefaultService, kConnectNoQp));
  wire.run_for(held);
  if (closer != Closer::kActive) {
    wire.run_until([&] { return !passive.established.empty(); });
    passive.disconnect();
  }
  if (closer != Closer::kPassive) link.start_disconnect();
  wire.run_for(20min);
  wire.detach(passive);
  wire.set_hook({});

  const Event end = pc.poll().value();
  EXPECT_EQ(end.kind, Event::Kind::kDisconnected);
  EXPECT_FALSE(end.error) << to_string(*end.error);
  EXPECT_FALSE(pc.poll());
  EXPECT_EQ(passive.open, 0);
  EXPECT_EQ(passive.next_deadline(), kNever);
  EXPECT_EQ(host::Access::core(pc)->next_deadline(), kNever);
  EXPECT_EQ(passive.established.size(), 1U);
  for (const QpAttributes& theirs : passive.established) {
    const QpAttributes& ours = link.info().qp;
    EXPECT_EQ(
        std::tie(ours.qp_num, ours.dest_qp_num, ours.sq_psn, ours.rq_psn, ours.path.mtu),
        std::tie(theirs.dest_qp_num, theirs.qp_num, theirs.rq_psn, theirs.sq_psn, theirs.path.mtu));
  }
  return frames;
}

template <class Side>
class OneFault : public testing::Test {};
using PassiveSides = testing::Types<DeviceSide, HostSide>;
TYPED_TEST_SUITE(OneFault, PassiveSides, );

TYPED_TEST(OneFault, LeavesBothSidesAgreeing) {
  for (const Closer closer : {Closer::kActive, Closer::kPassive, Closer::kBoth}) {
    for (const Duration held : {0s, 10s}) {
      const int frames = live_one_life<TypeParam>(closer, held, -1, {});
      ASSERT_EQ(frames, closer == Closer::kBoth ? 9 : 7);  // With the path's query and answer.
      for (int victim = 0; victim < frames; ++victim) {
        for (std::size_t fault = 0; fault < kFaults.size(); ++fault) {
          SCOPED_TRACE(fmt::format("closer {}, held {}, frame {}, fault {}",
                                   static_cast<int>(closer), text::duration(held), victim, fault));
          live_one_life<TypeParam>(closer, held, victim, kFaults[fault]);
          if (this->HasFailure()) return;
        }
      }
    }
  }
}

}  // namespace
}  // namespace fpgacm
