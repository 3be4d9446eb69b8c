// Where the drivers differ from each other, and from Soft-RoCE.
#include "cli/idle_qps.hpp"
#include "data/qp/verbs/fixture.hpp"
#include "os/mapping.hpp"

namespace fpgacm {
namespace {

TEST_P(EachDriver, AMissingKindOfQueuePairIsNamedWithWhatToUseInstead) {
  const auto uc = pc.receive(kBoard, {.connect = {.qp_type = QpType::kUc}});
  const auto xrc = pc.create_qp({.type = QpType::kXrc});
  ASSERT_EQ(static_cast<bool>(uc), driver.has_uc);
  ASSERT_EQ(static_cast<bool>(xrc), driver.has_xrc);
  if (uc) return;
  EXPECT_EQ(uc.error().code, ErrorCode::kUnsupported);
  EXPECT_THAT(uc.error().cause, HasSubstr("has no UC"));
  EXPECT_THAT(next_step_of(uc.error(), Spelling::kCommandLine), HasSubstr("--free-running"));
  EXPECT_THAT(xrc.error().cause, HasSubstr("has no XRC"));
  EXPECT_TRUE(must(pc.receive(kBoard, {.free_running = true})).status().free_running);
}

TEST_P(EachDriver, AStopWithChunksOnTheirWayIsASuccessAtAnyMoment) {
  for (auto delay = 0us; delay < 12us; ++delay) {
    Stream stream = must(pc.receive(kBoard, kSmallRing));
    for (int i = 0; i < 20; ++i) must(stream.next(1s));
    const std::uint64_t given = stream.status().bytes;
    wire.run_for(delay);
    stream.stop();
    const Blob rest = must(read_all(stream));
    EXPECT_TRUE(std::ranges::equal(rest, Bytes{pattern(given + rest.size())}.subspan(given)));
  }
}

TEST_P(EachDriver, WhatIsPostedAfterTheEndIsFlushedInItsTurn) {
  QueuePair qp = must(pc.create_qp());
  must(qp.post_receive(1));
  must(connect({.qp = {.queue_pair = qp}}).disconnect());
  must(qp.post_receive(2));
  must(qp.post({.id = 3}));
  must(qp.post_receive(4));
  std::vector<std::uint64_t> flushed;
  while (const auto done = qp.poll()) {
    EXPECT_EQ(done->status, Completion::Status::kFlushed);
    flushed.push_back(done->id);
  }
  EXPECT_THAT(flushed, ElementsAre(1, 3, 2, 4));
}

TEST_P(EachDriver, AQueuePairIsUsedAgainOnlyWhereThatWorks) {
  must(embedded.add_device(kBoard));
  cli::IdleQps idle;
  std::optional<Qpn> last;
  for (int round = 0; round < 2; ++round) {
    Connection link = connect({.qp = {.queue_pair = must(idle.take(pc, QpType::kRc))}});
    EXPECT_EQ(std::exchange(last, link.info().qp.qp_num) == link.info().qp.qp_num,
              round == 1 && driver.reset == fake::Reset::kWorks);
    must(link.disconnect());
    idle.keep(link);
  }
  const Result<> reset = must(pc.create_qp()).reset();
  ASSERT_EQ(static_cast<bool>(reset), driver.reset == fake::Reset::kWorks);
  if (reset) return;
  EXPECT_EQ(reset.error().code, ErrorCode::kUnsupported);
}

TEST_P(EachDriver, ARingOfSixteenGibibytesNeedsNoMoreReceivesThanItHas) {
  const os::Mapping untouched = os::Mapping::reserve(std::size_t{16} << 30U);
  ASSERT_EQ(mprotect(untouched.bytes().data(), 1 << 20, PROT_READ | PROT_WRITE), 0);
  must(embedded.add_device(kBoard, {.stream = pattern(100'000)}));
  Stream stream = must(pc.receive(kBoard, {.memory = untouched.bytes()}));
  EXPECT_EQ(must(read_all(stream)), pattern(100'000));
}

TEST_P(EachDriver, DatagramsGoOnAfterASendThatFailedOrSayWhyNot) {
  must(embedded.add_device(kBoard));
  adapter.longest_datagram = 4;
  must(pc.send_to(kBoard, kDefaultService, Blob(5)));
  EXPECT_FALSE(pc.receive_from(1ms));
  EXPECT_EQ(count(pc, "ud.dropped.too_long"), 1U);
  const Result<> sent = pc.send_to(kBoard, kDefaultService, Blob(4));
  if (driver.has_sqe) {
    EXPECT_EQ(must(pc.receive_from(1s)).bytes, Blob(4));
    EXPECT_EQ(count(pc, "ud.sent"), 1U);
  } else {
    EXPECT_THAT(sent.error().cause, HasSubstr("cannot resume"));
  }
}

INSTANTIATE_TEST_SUITE_P(Drivers, EachDriver, testing::ValuesIn(fake::kDrivers),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace fpgacm
