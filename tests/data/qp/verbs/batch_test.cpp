// Posting and polling in batches, as a data worker does.
#include <endian.h>

#include <array>
#include <cerrno>

#include "data/qp/verbs/fake_verbs.hpp"
#include "support/must.hpp"

namespace fpgacm::data {
namespace {

class Batches : public FakeVerbs {
 protected:
  static constexpr std::size_t kEach = 16;
  static constexpr std::uint32_t kDepth = 100;

  Batches() {
    device->attributes.max_qp_wr = kDepth;
    endpoint = test::must(make_verbs_endpoint(device, QpType::kRc, Role::kActive,
                                              {.receive = kDepth, .srqs = 0}, {}));
    buffers = test::must(endpoint->allocate(kDepth * kEach, Access::kLocal)).bytes;
    chains.clear();
    takes = SIZE_MAX;
    fake.context.context.ops.post_recv = [](ibv_qp*, ibv_recv_wr* each, ibv_recv_wr** refused) {
      chains.emplace_back();
      for (; each != nullptr && takes > 0; each = each->next, --takes) {
        chains.back().push_back(*each->sg_list);
        receive_id = each->wr_id;
      }
      *refused = each;
      return each == nullptr ? 0 : ENOMEM;
    };
  }

  static inline std::vector<std::vector<ibv_sge>> chains;
  static inline std::size_t takes = 0;
  static inline std::uint64_t receive_id = 0;
  std::shared_ptr<Endpoint> endpoint;
  MutableBytes buffers;
};

TEST_F(Batches, ReceivesGoInChainsEachWithItsOwnBuffer) {
  test::must(endpoint->post_receives(buffers, kEach));
  ASSERT_THAT(chains, testing::ElementsAre(testing::SizeIs(64), testing::SizeIs(36)));
  EXPECT_EQ(chains[1].back().addr, reinterpret_cast<std::uintptr_t>(buffers.last(kEach).data()));
  EXPECT_EQ(chains[1].back().length, kEach);
  EXPECT_EQ(endpoint->post_receives(buffers.first(kEach), kEach).error().code,
            ErrorCode::kExhausted);
}

TEST_F(Batches, OfAChainThatIsRefusedOnlyThoseAheadCountAsPosted) {
  takes = 10;
  EXPECT_FALSE(endpoint->post_receives(buffers, kEach));
  takes = SIZE_MAX;
  EXPECT_TRUE(endpoint->post_receives(buffers.subspan(10 * kEach), kEach));
  EXPECT_FALSE(endpoint->post_receives(buffers.first(kEach), kEach));
}

TEST_F(Batches, CompletionsComeInOrderWhetherOrNotSomeWereCollectedEarlier) {
  test::must(endpoint->post_receives(buffers, kEach));
  const auto written = [](std::uint32_t number) {
    ibv_wc done{.wr_id = receive_id, .opcode = IBV_WC_RECV_RDMA_WITH_IMM, .byte_len = 5};
    done.imm_data = htobe32(number);
    done.wc_flags = IBV_WC_WITH_IMM;
    return done;
  };
  std::array<Completion, 8> batch;
  fake.completions = {written(0)};
  static_cast<void>(endpoint->signs_of_life());
  fake.completions = {written(1)};
  ASSERT_EQ(endpoint->poll_batch(batch), 2U);
  fake.completions = {written(2)};
  ASSERT_EQ(endpoint->poll_batch(std::span{batch}.subspan(2)), 1U);
  for (std::uint32_t i = 0; i < 3; ++i) {
    EXPECT_EQ(batch[i].immediate, i);
    EXPECT_EQ(batch[i].kind, Completion::Kind::kWritten);
    EXPECT_EQ(batch[i].length, 5U);
  }
}

}  // namespace
}  // namespace fpgacm::data
