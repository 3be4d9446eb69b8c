// Posting and polling in batches, as a data worker does.
#include <array>

#include "data/qp/endpoint.hpp"
#include "data/qp/verbs/fixture.hpp"

namespace fpgacm {
namespace {

class Batches : public OnAdapter {
 protected:
  static constexpr std::size_t kEach = 16;
  static constexpr std::uint32_t kDepth = 100;

  /// The board sends it back.
  void echo(std::uint8_t number) {
    outgoing[0] = number;
    must(qp.post({.local = outgoing}));
    run_adapter_alone();
  }
  void run_adapter_alone() {
    for (const Time end = wire.now() + 1ms; wire.now() < end;) adapter.wait(end, {});
  }

  QueuePair qp = must(pc.create_qp({.send_depth = kDepth, .receive_depth = kDepth}));
  data::Endpoint& endpoint = *host::Access::endpoint(qp);
  MutableBytes buffers = must(qp.allocate(kDepth * kEach)).bytes;
  MutableBytes outgoing = must(qp.allocate(5)).bytes;
};

TEST_F(Batches, ReceivesGoInChainsEachWithItsOwnBuffer) {
  must(embedded.add_device(kBoard));
  must(endpoint.post_receives(buffers, kEach));
  EXPECT_EQ(adapter.doorbells, 2U);
  EXPECT_EQ(endpoint.post_receives(buffers.first(kEach), kEach).error().code,
            ErrorCode::kExhausted);
  const Connection link = connect({.qp = {.queue_pair = qp}});
  for (std::uint8_t i = 0; i < kDepth; ++i) {
    echo(i + 1);
    EXPECT_EQ(buffers[i * kEach], i + 1);
  }
}

TEST_F(Batches, OfAChainThatIsRefusedOnlyThoseAheadCountAsPosted) {
  adapter.receives_to_take = 10;
  EXPECT_FALSE(endpoint.post_receives(buffers, kEach));
  adapter.receives_to_take = SIZE_MAX;
  EXPECT_TRUE(endpoint.post_receives(buffers.subspan(10 * kEach), kEach));
  EXPECT_FALSE(endpoint.post_receives(buffers.first(kEach), kEach));
}

TEST_F(Batches, CompletionsComeInOrderWhetherOrNotSomeWereCollectedEarlier) {
  must(embedded.add_device(kBoard));
  for (std::uint64_t i = 0; i < 3; ++i) must(qp.post_receive(i, buffers.first(kEach)));
  const Connection link = connect({.qp = {.queue_pair = qp}});
  std::array<Completion, 8> batch;
  echo(0);
  endpoint.catch_up();
  echo(1);
  ASSERT_EQ(endpoint.poll_batch(batch), 4U);
  echo(2);
  ASSERT_EQ(endpoint.poll_batch(std::span{batch}.subspan(4)), 2U);
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(batch[2 * i].kind, Completion::Kind::kWork);
    EXPECT_THAT(batch[2 * i + 1],
                FieldsAre(Completion::Kind::kReceived, Completion::Status::kSuccess, i, 5,
                          std::nullopt, Srqn{}));
  }
}

}  // namespace
}  // namespace fpgacm
