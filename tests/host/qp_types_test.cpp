// UC and XRC data through the public API, on the embedded fabric.
#include <algorithm>
#include <numeric>

#include "host/bench.hpp"

namespace fpgacm {
namespace {

using testing::ElementsAre;
using Op = Work::Op;

constexpr std::size_t kLong = 10'000;  // Three packets.

// One host connected to another.
class QpTypes : public Bench {
 protected:
  ~QpTypes() override { wire.set_hook({}); }

  void join(QpType type, std::vector<std::uint8_t> reply = {}) {
    sender = must(pc.create_qp({.type = type}));
    receiver = must(server.create_qp({.type = type, .role = Role::kPassive, .srqs = 2}));
    out = must(sender->allocate(2 * kLong)).bytes;
    std::iota(out.begin(), out.end(), 1);
    in = must(receiver->allocate(3 * kLong, Access::kRemoteReadWrite));
    must(server.listen(kDefaultService));
    link = must(pc.start_connect(kOtherPc, kDefaultService,
                                 {.qp_type = type, .qp = {.queue_pair = sender}}));
    accepted = must(server.accept({{.queue_pair = receiver}, std::move(reply)}));
  }

  MutableBytes slot(std::size_t index) const { return in.bytes.subspan(index * kLong, kLong); }
  bool holds(std::size_t index, std::size_t offset) const {
    return std::ranges::equal(slot(index), out.subspan(offset, kLong));
  }
  void send(std::size_t offset, Srqn srq = {}) {
    must(sender->post({.local = out.subspan(offset, kLong), .remote_srq = srq}));
  }

  void lose_data_packet(int which) {
    wire.set_hook([which](fabric::Transit& frame) mutable {
      if (!mad::is_management(frame.packet) && which-- == 0) frame.delays.clear();
    });
  }

  Host server = must(embedded.add_host(kOtherPc));
  std::optional<QueuePair> sender;
  std::optional<QueuePair> receiver;
  std::optional<Connection> link;
  std::optional<Connection> accepted;
  MutableBytes out;
  Buffer in;
};

class LostPacket : public QpTypes, public testing::WithParamInterface<int> {};

TEST_P(LostPacket, OnUcLosesItsMessageOnly) {
  join(QpType::kUc);
  lose_data_packet(3 + GetParam());
  for (std::size_t i = 0; i < 3; ++i) {
    must(receiver->post_receive(i, slot(i)));
    send(i);
  }
  for (int i = 0; i < 2; ++i) EXPECT_EQ(must(receiver->wait()).length, kLong);
  EXPECT_TRUE(holds(0, 0));
  EXPECT_TRUE(holds(1, 2));
  EXPECT_EQ(receiver->wait().error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(link->state(), Connection::State::kEstablished);
}

TEST_P(LostPacket, OnXrcIsSentAgainAndDataReachesTwoSrqs) {
  join(QpType::kXrc);
  lose_data_packet(GetParam());
  const std::vector<Srqn> srqs = receiver->srqs();
  ASSERT_EQ(srqs.size(), 2);
  must(receiver->post_receive(10, slot(0)));
  must(receiver->post_receive(srqs[1], 11, slot(1)));
  for (const std::size_t i : {1, 0}) {
    send(i + 5, srqs[i]);
    const Completion done = must(receiver->wait());
    EXPECT_EQ(done.srq, srqs[i]);
    EXPECT_EQ(done.id, 10 + i);
    EXPECT_TRUE(holds(i, i + 5));
    must(sender->wait());
  }
}

INSTANTIATE_TEST_SUITE_P(FirstMiddleLast, LostPacket, testing::Range(0, 3));

TEST_F(QpTypes, TheRepNamesTheFirstSrqAheadOfTheUsersData) {
  join(QpType::kXrc, {0xab});
  EXPECT_THAT(Bytes{link->info().private_data}.first(5), ElementsAre(0, 0, 0, 1, 0xab));
  EXPECT_EQ(must(srq_in(link->info().private_data)), receiver->srqs().front());
  EXPECT_THAT(to_private_data(Srqn{0x123456}), ElementsAre(0, 0x12, 0x34, 0x56));
  for (const std::vector<std::uint8_t>& none :
       {std::vector<std::uint8_t>{0, 0, 1}, {0, 0, 0, 0}, {1, 0, 0, 1}}) {
    EXPECT_FALSE(srq_in(none));
  }
}

TEST_F(QpTypes, PrivateDataIsNotCutToMakeRoomForTheSrq) {
  EXPECT_THAT([&] { join(QpType::kXrc, std::vector<std::uint8_t>(193)); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("holds 192")));
  EXPECT_TRUE(server.accept({.private_data = std::vector<std::uint8_t>(192)}));
}

TEST_F(QpTypes, XrcWritesAndReads) {
  join(QpType::kXrc);
  Work work{.op = Op::kWrite,
            .local = out.first(kLong),
            .remote_address = in.remote.address,
            .rkey = in.remote.rkey,
            .immediate = 7,
            .remote_srq = receiver->srqs().back()};
  must(receiver->post_receive(work.remote_srq, 0));
  must(sender->post(work));
  EXPECT_EQ(must(receiver->wait()).srq, work.remote_srq);
  must(sender->wait());
  work.op = Op::kRead;
  work.immediate.reset();
  work.local = out.last(kLong);
  must(sender->post(work));
  must(sender->wait());
  EXPECT_TRUE(holds(0, 0) && holds(0, kLong));
}

class UnknownSrq : public QpTypes, public testing::WithParamInterface<Op> {};

TEST_P(UnknownSrq, DrawsANakAndFlushesEverySrq) {
  join(QpType::kXrc);
  for (const Srqn srq : receiver->srqs()) must(receiver->post_receive(srq, 0, slot(0)));
  must(sender->post({.op = GetParam(),
                     .local = out.first(8),
                     .remote_address = in.remote.address,
                     .rkey = in.remote.rkey,
                     .remote_srq = Srqn{3}}));
  EXPECT_THAT(sender->wait().error().cause, HasSubstr("found the request invalid"));
  EXPECT_EQ(in.bytes[0], 0);
  for (const Srqn srq : receiver->srqs()) {
    const Completion flushed = receiver->poll().value();
    EXPECT_EQ(flushed.status, Completion::Status::kFlushed);
    EXPECT_EQ(flushed.srq, srq);
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, UnknownSrq, testing::Values(Op::kSend, Op::kWrite, Op::kRead));

TEST_F(QpTypes, AnEmptySrqDoesNotBorrowFromAnother) {
  join(QpType::kXrc);
  must(receiver->post_receive(0, slot(0)));
  send(0, receiver->srqs().back());
  EXPECT_EQ(receiver->wait(20ms).error().code, ErrorCode::kTimedOut);
  must(receiver->post_receive(receiver->srqs().back(), 1, slot(1)));
  EXPECT_EQ(must(receiver->wait()).id, 1);
}

TEST_F(QpTypes, XrcGoesOneWay) {
  join(QpType::kXrc);
  EXPECT_THAT(receiver->post({}).error().cause, HasSubstr("only receives"));
  EXPECT_THAT(sender->post_receive(0).error().cause, HasSubstr("no receive queue"));
  EXPECT_THAT(receiver->post_receive(Srqn{9}, 0).error().cause, HasSubstr("no SRQ 0x000009"));
  EXPECT_FALSE(sender->post({.remote_srq = Srqn{1U << 24U}}));
  EXPECT_FALSE(pc.create_qp({.type = QpType::kXrc, .role = Role::kPassive, .srqs = 0}));
  const auto target = must(pc.create_qp({.type = QpType::kXrc, .role = Role::kPassive}));
  options = {.qp_type = QpType::kXrc, .qp = {.queue_pair = target}};
  EXPECT_THAT(connect().error().cause, HasSubstr("target cannot connect"));
}

TEST_F(QpTypes, TheDeviceTakesMessagesOnTwoSrqs) {
  options = {.qp_type = QpType::kXrc};
  const Connection board = must(connect());
  QueuePair qp = board.queue_pair().value();
  const Srqn first = must(srq_in(board.info().private_data));
  const Srqn second{must(pc.lookup(kBoard, ip_service(PortSpace::kIb, 7482))).address.qpn.value};
  EXPECT_NE(first, second);
  for (int i = 0; i < 20; ++i) {
    must(qp.post({.remote_srq = i % 2 == 0 ? first : second}));
    must(qp.wait());
  }
  must(qp.post({.remote_srq = Srqn{second.value + 1}}));
  EXPECT_FALSE(qp.wait());
}

}  // namespace
}  // namespace fpgacm
