// The public stream API, against devices on the embedded fabric.
#include <deque>

#include "host/stream/fixture.hpp"
#include "judge/crc32.hpp"
#include "mad/frame.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

TEST(Pattern, IsLittleEndianCountersFromAnyOffset) {
  Blob bytes(13);
  fill_pattern(8 * 0x0102 + 1, bytes);
  EXPECT_EQ(text::hex(bytes), "01000000000000030100000000");
  Blob longer = pattern(10'000);
  EXPECT_EQ(find_pattern_fault(3, Bytes{longer}.subspan(3)), std::nullopt);
  longer[9'000] ^= 1U;
  EXPECT_EQ(find_pattern_fault(3, Bytes{longer}.subspan(3)), 8'997U);
}

class StreamOfSize : public Streams, public testing::WithParamInterface<std::size_t> {};

TEST_P(StreamOfSize, ArrivesWholeThoughOneFrameInTwentyIsLost) {
  const Blob sent = pattern(GetParam());
  must(embedded.add_device(kBoard, {.stream = sent}));
  lose_one_in(20);
  Stream stream = receive({.ring_size = 11 * 8192, .slot_size = 8192});
  EXPECT_EQ(stream.status().size, sent.size());
  EXPECT_EQ(must(read_all(stream)), sent);
  EXPECT_EQ(stream.status().crc32, judge::fast_crc32(0, sent.data(), sent.size()));
}

INSTANTIATE_TEST_SUITE_P(Sizes, StreamOfSize, testing::Values(0, 1, 4098, 8192, 30 * 8192 + 3));

TEST_F(Streams, AStallIsBlamedOnTheFirstPsnOnlyIfThatWasWrong) {
  for (const std::uint32_t shift : {0U, 0x8000U}) {
    must(embedded.add_device(kBoard, {.pattern = true}));
    wire.set_hook([shift](fabric::Transit& frame) {
      const auto datagram = mad::datagram_of(frame.packet);
      if (datagram || mad::is_response(mad::operation_of(frame.packet.bth.opcode))) return;
      mad::Packet shifted = frame.packet;
      shifted.bth.psn.value += shift;
      ASSERT_TRUE(mad::encode_frame({}, shifted, frame.bytes));
    });
    ReceiveOptions with = kSmallRing;
    with.connect.qp.psn = Psn{0x123456};
    Stream stream = receive(with);
    const bool has_data = static_cast<bool>(stream.next(1s));
    cut_the_cable();
    EXPECT_EQ(has_data, shift == 0);
    const std::string cause = read_all(stream).error().cause;
    EXPECT_EQ(cause.find("PSN 0x12b456") != std::string::npos, shift != 0) << cause;
    EXPECT_EQ(cause.find("wrong_first_psn") != std::string::npos, shift != 0) << cause;
  }
}

TEST_F(Streams, LossAmongSmallSlotsIsNoMtuBlackHole) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  Stream stream = receive();
  lose_one_in(5);
  for (int i = 0; i < 50; ++i) must(stream.next(1min));
  cut_the_cable();
  EXPECT_THAT(read_all(stream).error().cause, testing::Not(HasSubstr("mtu_black_hole")));
}

TEST_F(Streams, ABlackHoleIsAssertedOnlyOnProofAndNeverOfADeadBoard) {
  const auto cause_with = [&](std::size_t size, Mtu mtu, std::size_t largest_frame) {
    must(embedded.add_device(kBoard, {.mtu = mtu, .stream = pattern(size)}));
    wire.set_hook([&](fabric::Transit& frame) {
      if (!mad::is_management(frame.packet) && frame.bytes.size() > largest_frame)
        frame.delays.clear();
    });
    Stream stream = receive({.connect = {.timeout = largest_frame == 0 ? 1s : 50s}});
    const Error error = read_all(stream).error();
    wire.set_hook({});
    return error.cause;
  };
  EXPECT_THAT(cause_with(3300, Mtu::k2048, 1500), HasSubstr("hole): packets with up to 1252"));
  EXPECT_THAT(cause_with(8192, Mtu::k4096, 1500), HasSubstr("hole): if the peer sent full"));
  EXPECT_THAT(cause_with(8192, Mtu::k4096, 0), testing::Not(HasSubstr("hole")));
}

TEST_F(Streams, TheWholeRingAbsorbsAStallOfAnyLength) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  Stream stream = receive({.ring_size = 100 * kSlot, .slot_size = kSlot});
  wire.run_for(10min);
  EXPECT_EQ(stream.status().ring_fill, 100 * kSlot);
  EXPECT_EQ(stream.status().size, std::nullopt);
  for (std::uint64_t offset = 0; offset < 300 * kSlot; offset += kSlot) {
    const Chunk chunk = must(stream.next());
    ASSERT_EQ(chunk.offset(), offset);
    ASSERT_EQ(find_pattern_fault(offset, chunk.bytes()), std::nullopt);
  }
  EXPECT_EQ(stream.status().ring_high_water, 100 * kSlot);
  EXPECT_FALSE(pc.poll());
}

TEST_F(Streams, ARingOfAnySizeHoldsNineTenthsOfIt) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  for (const std::size_t size : {4096U, 5000U, 100'001U, (4U << 20U) - 1, 20U << 20U}) {
    Stream stream = receive({.ring_size = size});
    wire.run_for(1s);
    stream.stop();
    EXPECT_GE(must(read_all(stream)).size(), size * 9 / 10) << size;
  }
}

TEST_F(Streams, AChunkThatIsKeptIsNotOverwritten) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  Blob memory(kSlot * kSlots + 7);
  Stream stream = receive({.slot_size = kSlot, .memory = memory});
  Chunk kept = must(stream.next());
  EXPECT_EQ(kept.bytes().data(), memory.data());
  for (std::size_t i = 1; i < kSlots; ++i) must(stream.next());
  EXPECT_EQ(stream.next(1s).error().code, ErrorCode::kTimedOut);
  EXPECT_EQ(find_pattern_fault(0, kept.bytes()), std::nullopt);
  EXPECT_TRUE(kept.give_back());
  EXPECT_EQ(must(stream.next()).offset(), kSlot * kSlots);
}

TEST_F(Streams, AChunkOutlivesItsStream) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  const Chunk kept = must(receive().next());
  wire.run_for(1s);
  EXPECT_TRUE(std::ranges::equal(kept.bytes(), pattern(kSlot)));
}

TEST_F(Streams, StoppingKeepsWhatHasArrived) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  Stream stream = receive();
  wire.run_for(1s);
  stream.stop();
  EXPECT_EQ(must(read_all(stream)), pattern(kSlot * kSlots));
  must(stream.close());
}

TEST_F(Streams, ABoardThatDiesIsNoticedInTimeAndAfterItsData) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  ReceiveOptions watched = kSmallRing;
  watched.connect.qp.liveness = 400ms;
  Stream stream = receive(watched);
  wire.run_for(10s);
  cut_the_cable();
  wire.run_for(401ms);
  EXPECT_FALSE(stream.status().connected);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("400 ms"));
  EXPECT_EQ(stream.status().bytes, kSlot * kSlots);
  EXPECT_TRUE(stream.ended());
}

TEST_F(Streams, ReconnectingMarksTheBreakAndBacksOff) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  ReceiveOptions patient = kSmallRing;
  patient.reconnect = true;
  patient.connect.timeout = 100ms;
  Stream stream = receive(patient);
  wire.run_for(1s);
  cut_the_cable();
  for (std::size_t i = 0; i < kSlots; ++i) EXPECT_THAT(must(stream.next()).gaps(), IsEmpty());
  EXPECT_THAT(must(stream.next()).gaps(), ElementsAre(FieldsAre(Gap::Cause::kBreak, kSlot * kSlots,
                                                                0, HasSubstr("100 ms"), 0)));
  const std::uint64_t asked = count(pc, "sa.requests");
  EXPECT_EQ(stream.next(1min).error().code, ErrorCode::kTimedOut);
  EXPECT_THAT(count(pc, "sa.requests") - asked, testing::AllOf(testing::Gt(10U), testing::Lt(25U)));

  wire.set_hook({});
  must(embedded.add_device(kBoard, {.pattern = true}));
  const Chunk first = must(stream.next(6s));
  EXPECT_EQ(first.offset(), kSlot * kSlots);
  EXPECT_TRUE(std::ranges::equal(first.bytes(), pattern(kSlot)));
  EXPECT_EQ(stream.status().breaks, 1U);
}

TEST_F(Streams, ToReconnectIsAlsoToWaitForALateBoard) {
  EXPECT_EQ(pc.receive(Guid{0x99}).error().code, ErrorCode::kUnknownPeer);
  Stream stream = must(pc.start_receive(Guid{0x99}, {.reconnect = true}));
  EXPECT_THAT(stream.wait_connected(1min).error().cause, HasSubstr(to_string(Guid{0x99})));
  must(embedded.add_device(Guid{0x99}, {.stream = pattern(100)}));
  EXPECT_EQ(must(read_all(stream)), pattern(100));
}

TEST_F(Streams, ABoardThatNeverComesIsGivenUpAfterTheDuration) {
  const auto stream = pc.receive(Guid{0x99}, {.reconnect = true, .duration = 1min});
  EXPECT_EQ(stream.error().code, ErrorCode::kUnknownPeer);
}

TEST_F(Streams, OneThreadWaitsOnManyBoards) {
  std::deque<Stream> streams;
  std::vector<Stream*> all;
  for (std::uint64_t board = 1; board <= 5; ++board) {
    must(embedded.add_device(Guid{board}, {.stream = pattern(board * 5000)}));
    all.push_back(&streams.emplace_back(must(pc.start_receive(Guid{board}, kSmallRing))));
  }
  while (!std::ranges::all_of(streams, &Stream::ended)) {
    must(pc.wait_any(all, 1s));
    for (Stream& stream : streams) {
      if (stream.ready() && !stream.ended()) must(stream.next(0ms));
    }
  }
  for (std::size_t i = 0; i < 5; ++i) EXPECT_EQ(streams[i].status().bytes, (i + 1) * 5000);
}

/// Every byte is either given, and right, or lies in a gap.
void expect_accounted_for(Stream& stream, std::size_t size, const std::function<void()>& hold) {
  std::vector<int> claims(size);
  const auto claim = [&](std::uint64_t offset, std::uint64_t length) {
    for (std::uint64_t i = offset; i < offset + length; ++i) ++claims.at(i);
  };
  while (!stream.ended()) {
    Chunk chunk = must(stream.next(1min));
    for (const Gap& gap : chunk.gaps()) claim(gap.offset, gap.length);
    hold();
    const bool right = !find_pattern_fault(chunk.offset(), chunk.bytes());
    if (!chunk.give_back()) continue;
    EXPECT_TRUE(right);
    claim(chunk.offset(), chunk.bytes().size());
  }
  EXPECT_EQ(std::ranges::count(claims, 1), std::ssize(claims));
  EXPECT_EQ(stream.status().bytes + stream.status().lost_bytes, size);
  EXPECT_GT(stream.status().gaps, 0U);
  EXPECT_GT(stream.status().bytes, 0U);
}

TEST_F(Streams, OnUcEachLossIsAGapInItsPlace) {
  must(embedded.add_device(kBoard, {.mtu = Mtu::k256, .stream = pattern(40'000)}));
  Stream stream = must(pc.start_receive(kBoard, {.connect = {.qp_type = QpType::kUc},
                                                 .ring_size = 64 * 1024,
                                                 .slot_size = 1024,
                                                 .allow_gaps = true}));
  lose_one_in(15);
  expect_accounted_for(stream, 40'000, [] {});
}

TEST_F(Streams, AReaderThatIsTooSlowForAFreeRunningBoardIsTold) {
  must(embedded.add_device(kBoard, {.stream = pattern(300'000)}));
  ReceiveOptions free = kSmallRing;
  free.free_running = free.allow_gaps = true;
  Stream stream = receive(free);
  expect_accounted_for(stream, 300'000,
                       [&] { wire.run_for(std::chrono::microseconds{random.next() % 3}); });
}

TEST_F(Streams, MisuseIsNamed) {
  const auto cause = [&](const ReceiveOptions& with) {
    return pc.receive(kBoard, with).error().cause;
  };
  EXPECT_THAT(cause({}), HasSubstr("offers no stream"));
  EXPECT_THAT(cause({.ring_size = 4095}), HasSubstr("too small"));
  EXPECT_THAT(cause({.slot_size = 1000}), HasSubstr("power of two"));
  EXPECT_THAT(cause({.ring_size = 4096, .slot_size = 1024}),
              HasSubstr("too small for 8 slots of 1024"));
  EXPECT_THAT(cause({.connect = {.qp_type = QpType::kXrc}}), HasSubstr("RC or UC"));
  EXPECT_THAT(cause({.connect = kConnectNoQp}), HasSubstr("its own queue pair"));
  EXPECT_THAT(cause({.dma_buf = 3}), HasSubstr("a mapping"));
}

}  // namespace
}  // namespace fpgacm
