// How a connection ends, and what it says of that.
#include "host/bench.hpp"

namespace fpgacm {
namespace {

class Life : public Bench {
 protected:
  Life() { options.qp = {.queue_pair = qp}; }
  void TearDown() override { wire.set_hook({}); }

  QueuePair qp = must(pc.create_qp({.send_depth = 2}));
  MutableBytes memory = must(qp.allocate(8)).bytes;
};

TEST_F(Life, AQueuePairThatFailsClosesItsConnectionWithNoOnePollingIt) {
  const Connection link = must(connect());
  EXPECT_EQ(link.why_closed(), std::nullopt);
  must(qp.post({.op = Work::Op::kWrite, .local = memory, .rkey = 1}));
  const Event event = pc.wait(1s).value();
  EXPECT_EQ(event.kind, Event::Kind::kDisconnected);
  EXPECT_THAT(event.error.value().cause, HasSubstr("refused access"));
  EXPECT_EQ(link.why_closed().value().cause, event.error->cause);
  EXPECT_EQ(qp.poll().value().status, Completion::Status::kRemoteAccess);
}

TEST_F(Life, AnOrderlyEndSaysWhoseItWas) {
  Host server = must(embedded.add_host(kOtherPc));
  must(server.listen(kDefaultService));
  Connection ours = must(pc.start_connect(kOtherPc, kDefaultService, options));
  const Connection theirs = must(server.accept());
  must(ours.disconnect());
  EXPECT_EQ(ours.why_closed().value().code, ErrorCode::kCancelled);
  EXPECT_EQ(theirs.why_closed().value().code, ErrorCode::kDisconnected);
  EXPECT_EQ(server.poll().value().error, std::nullopt);
}

TEST_F(Life, APeerThatDiesWhileIdleIsFoundWithinTheLimitAtAnyPhase) {
  for (auto phase = 0ms; phase < 1s; phase += 130ms) {
    wire.set_hook({});
    must(embedded.add_device(kBoard, {.pattern = true}));
    const Connection link = must(pc.connect(kBoard, kDefaultService, {.qp = {.liveness = 1s}}));
    EXPECT_FALSE(pc.wait(10s + phase));
    wire.set_hook([](fabric::Transit& frame) { frame.delays.clear(); });
    EXPECT_FALSE(pc.wait(499ms));
    EXPECT_EQ(pc.wait(502ms).value().error.value().code, ErrorCode::kTimedOut);
  }
}

TEST_F(Life, ProbesAreInvisibleAndTakeNoRoom) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  options.qp.liveness = 100ms;
  int acks = 0;
  wire.set_hook([&](fabric::Transit& frame) {
    acks += mad::is_response(mad::operation_of(frame.packet.bth.opcode)) ? 1 : 0;
  });
  const Connection link = must(connect());
  must(qp.post({.id = 1}));
  EXPECT_FALSE(pc.wait(1min));
  must(qp.post({.id = 2}));
  EXPECT_EQ(qp.post({}).error().code, ErrorCode::kExhausted);
  EXPECT_FALSE(pc.wait(1min));
  EXPECT_EQ(qp.poll().value().id, 1U);
  EXPECT_EQ(qp.poll().value().id, 2U);
  EXPECT_FALSE(qp.poll());
  EXPECT_GT(acks, 1000);
  wire.set_hook({});
}

TEST_F(Life, LivenessNeedsAQueuePairThatCanProbe) {
  const auto cause = [&](const ConnectOptions& with) {
    return pc.connect(kBoard, kDefaultService, with).error().cause;
  };
  EXPECT_THAT(cause({.qp_type = QpType::kUc, .qp = {.liveness = 1s}}),
              HasSubstr("an RC queue pair"));
  EXPECT_THAT(cause({.qp = {.handshake_only = true, .liveness = 1s}}),
              HasSubstr("an RC queue pair"));
  EXPECT_THAT(cause({.qp = {.liveness = 0s}}), HasSubstr("at least 1 ms"));
}

TEST_F(Life, CountersHaveStableNamesAndCountResends) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  const Connection link = must(connect());
  wire.set_hook([lost = false](fabric::Transit& frame) mutable {
    if (!std::exchange(lost, true)) frame.delays.clear();
  });
  for (int i = 0; i < 2; ++i) must(qp.post({.local = memory}));
  for (int i = 0; i < 2; ++i) must(qp.wait());
  std::string all;
  for (const Counter& counter : link.counters())
    all += counter.name + "=" + std::to_string(counter.value) + " ";
  EXPECT_EQ(all,
            "qp.bytes_in=0 qp.bytes_out=32 qp.packets_in=2 qp.packets_out=4 qp.resends=2 "
            "qp.timeouts=0 qp.naks_in=1 qp.rnr_naks_in=0 qp.out_of_sequence=0 qp.duplicates=0 "
            "qp.no_receive=0 qp.dropped.no_access=0 qp.dropped.invalid=0 qp.dropped.incomplete=0 "
            "qp.dropped.not_running=0 qp.dropped.wrong_source=0 "
            "qp.dropped.wrong_service=0 qp.dropped.stale=0 ");
}

}  // namespace
}  // namespace fpgacm
