// A stream ends in success only if all that the board sent was given, and the board was there.
#include "host/stream/fixture.hpp"

namespace fpgacm {
namespace {

class Verdict : public Streams, public testing::WithParamInterface<QpType> {
 protected:
  Verdict() {
    must(board.listen(kDefaultService));
    wanted.connect.qp_type = GetParam();
  }

  void start(std::optional<std::uint64_t> size = {}) {
    stream = must(pc.start_receive(kOtherPc, wanted));
    writer = must(board.send({.size = size}));
  }
  void send(std::size_t size) {
    must(writer->write(pattern(size)));
    wire.run_for(10ms);
  }
  void lose_long_frames() {
    wire.set_hook([](fabric::Transit& frame) {
      if (!mad::is_management(frame.packet) && frame.bytes.size() > 200) frame.delays.clear();
    });
  }

  Host board = must(embedded.add_host(kOtherPc));
  ReceiveOptions wanted{.ring_size = 64 << 10};
  std::optional<Stream> stream;
  std::optional<StreamWriter> writer;
};

TEST_P(Verdict, ABoardThatWaitsForAnHourIsAlive) {
  start(2000);
  send(1000);
  wire.run_for(1h);
  send(1000);
  must(writer->finish());
  EXPECT_EQ(must(read_all(*stream)).size(), 2000U);
}

TEST_P(Verdict, AnIdleBoardProvesAStop) {
  start();
  send(1000);
  wire.run_for(1min);
  const Time asked = wire.now();
  stream->stop();
  EXPECT_EQ(must(read_all(*stream)).size(), 1000U);
  must(stream->close());
  EXPECT_LT(wire.now() - asked, 1ms);
}

TEST_P(Verdict, ABoardThatNeverSentAByteIsNoSuccess) {
  wanted.allow_gaps = true;
  wanted.duration = 2s;
  start();
  const Error verdict = read_all(*stream).error();
  EXPECT_EQ(verdict.code, ErrorCode::kIncomplete);
  EXPECT_THAT(verdict.cause, HasSubstr("no byte came"));
}

TEST_P(Verdict, AnEmptyStreamThatEndsIsWhole) {
  start(0);
  must(writer->finish());
  EXPECT_THAT(must(read_all(*stream)), IsEmpty());
}

TEST_P(Verdict, ABoardThatDiesJustAheadOfTheStopIsFound) {
  wanted.allow_gaps = true;
  start();
  send(1000);
  cut_the_cable();
  stream->stop();
  EXPECT_THAT(read_all(*stream).error().cause,
              testing::ContainsRegex("5000 ms|does not acknowledge"));
  EXPECT_EQ(stream->status().bytes, 1000U);
  EXPECT_FALSE(stream->close());
}

TEST_P(Verdict, ADeadBoardIsFoundByDefault) {
  start();
  send(1000);
  cut_the_cable();
  wire.run_for(5001ms);
  EXPECT_FALSE(stream->status().connected);
  EXPECT_EQ(read_all(*stream).error().code, ErrorCode::kTimedOut);
}

TEST_P(Verdict, LossThatLastsToTheEndIsNoSuccess) {
  start();
  send(1000);
  lose_long_frames();
  send(500);
  stream->stop();
  EXPECT_FALSE(read_all(*stream));
  EXPECT_EQ(stream->status().bytes, 1000U);
  EXPECT_EQ(stream->status().lost_bytes, GetParam() == QpType::kUc ? 500U : 0U);
}

TEST_P(Verdict, AGapIsAnErrorAtTheEndUnlessItIsAllowed) {
  for (const bool allowed : {false, true}) {
    wanted.allow_gaps = allowed;
    start(300);
    send(100);
    must(writer->skip(100));
    send(100);
    must(writer->finish());
    const Result<Blob> all = read_all(*stream);
    EXPECT_EQ(all ? ErrorCode::kCancelled : all.error().code,
              allowed ? ErrorCode::kCancelled : ErrorCode::kIncomplete);
    EXPECT_EQ(stream->status().bytes, 200U);
    EXPECT_EQ(stream->status().lost_bytes, 100U);
  }
}

TEST_P(Verdict, SoIsABreak) {
  wanted.reconnect = true;
  for (const bool allowed : {false, true}) {
    wanted.allow_gaps = allowed;
    start();
    send(100);
    writer.reset();
    must(stream->next(1s));
    EXPECT_THAT(must(stream->next(1s)).gaps(),
                ElementsAre(testing::Field(&Gap::why, HasSubstr("as when an MTU falls"))));
    writer = must(board.send({}));
    send(100);
    stream->stop();
    const Result<Blob> all = read_all(*stream);
    EXPECT_THAT(all ? "whole" : all.error().cause, HasSubstr(allowed ? "whole" : "broke once"));
  }
}

TEST_P(Verdict, ABoardThatNeverCameBackIsNoSuccessThoughBreaksAreAllowed) {
  wanted.reconnect = wanted.allow_gaps = true;
  for (const auto dead_for : {0s, 60s}) {
    wire.set_hook({});
    start();
    send(100);
    cut_the_cable();
    wire.run_for(dead_for);
    stream->stop();
    EXPECT_THAT(read_all(*stream).error().cause, HasSubstr("was not there at the end"));
    EXPECT_EQ(stream->status().breaks, 1U);
  }
}

TEST_P(Verdict, AStopShortOfTheAnnouncedLengthIsNoSuccess) {
  wanted.allow_gaps = true;
  start(200);
  send(100);
  must(stream->close());
  EXPECT_THAT(stream->outcome().value().error().cause, HasSubstr("short of the length"));
  EXPECT_THAT(read_all(*stream).error().cause, HasSubstr("short of the length"));
  EXPECT_EQ(stream->status().bytes, 100U);
}

TEST_P(Verdict, NorIsLeavingWhatHasArrivedOfItUnlessOneReadsOn) {
  start(200);
  send(100);
  send(100);
  must(writer->finish());
  must(stream->next(1s));
  must(stream->close());
  EXPECT_EQ(stream->outcome().value().error().code, ErrorCode::kIncomplete);
  must(stream->next(1s));
  EXPECT_TRUE(stream->outcome().value());
  EXPECT_THAT(must(read_all(*stream)), IsEmpty());
}

TEST_P(Verdict, OneWhoHasHadMaxBytesMayLeave) {
  wanted.max_bytes = 50;
  start(200);
  send(100);
  const Chunk chunk = must(stream->next(1s));
  must(stream->close());
  EXPECT_TRUE(stream->outcome().value());
}

TEST_P(Verdict, MaxBytesCannotBeZero) {
  wanted.max_bytes = 0;
  EXPECT_EQ(pc.start_receive(kOtherPc, wanted).error().code, ErrorCode::kInvalidArgument);
}

TEST_P(Verdict, EachPacketMayComeTwice) {
  wire.set_hook([](fabric::Transit& frame) { frame.delays.push_back(frame.delays.front()); });
  wanted.connect.path.mtu = Mtu::k256;
  start();
  for (const std::size_t size : {10U, 900U, 10U}) send(size);
  must(writer->finish());
  EXPECT_EQ(must(read_all(*stream)).size(), 920U);
}

TEST_P(Verdict, MaxBytesIsExactWhateverFollows) {
  wanted.max_bytes = 150;
  start();
  send(100);
  send(100);
  cut_the_cable();
  wire.run_for(1min);
  EXPECT_EQ(must(read_all(*stream)).size(), 150U);
}

INSTANTIATE_TEST_SUITE_P(Types, Verdict, testing::Values(QpType::kRc, QpType::kUc),
                         [](const auto& test) { return to_string(test.param); });

TEST_F(Streams, AChunkThatIsOverwrittenWhileItIsKeptPastTheEndIsInTheVerdict) {
  must(embedded.add_device(kBoard, {.stream = pattern(100 * kSlot)}));
  ReceiveOptions free = kSmallRing;
  free.free_running = free.allow_gaps = true;
  Stream stream = receive(free);
  Chunk kept = must(stream.next());
  while (kept.bytes().empty()) kept = must(stream.next());
  const std::size_t others = must(read_all(stream)).size();
  EXPECT_EQ(stream.status().bytes, others + (kept.give_back() ? kept.bytes().size() : 0));
  EXPECT_EQ(stream.status().bytes + stream.status().lost_bytes, 100 * kSlot);
}

TEST_F(Streams, SoItIsForAReaderThatLeavesEarly) {
  must(embedded.add_device(kBoard, {.pattern = true}));
  ReceiveOptions free = kSmallRing;
  free.free_running = true;
  Stream stream = receive(free);
  Chunk kept = must(stream.next());
  while (kept.bytes().empty()) kept = must(stream.next());
  const std::uint64_t gaps = stream.status().gaps;
  wire.run_for(100us);
  must(stream.close());
  EXPECT_FALSE(stream.outcome().value());
  EXPECT_EQ(stream.status().gaps, gaps + 1);
}

TEST_F(Streams, AWrongCrcIsInTheOutcomeOfAReaderThatLeavesAtTheLastByte) {
  must(embedded.add_device(kBoard, {.stream = pattern(1000)}));
  Blob memory(64 << 10);
  Stream stream = receive({.memory = memory});
  wire.run_for(10ms);
  memory[500] ^= 1U;
  while (stream.status().bytes < 1000) must(stream.next());
  must(stream.close());
  EXPECT_THAT(stream.outcome().value().error().cause, HasSubstr("CRC-32"));
}

TEST_F(Streams, AStopAheadOfTheConnectionIsNoSuccess) {
  Stream stream = must(pc.start_receive(kBoard, kSmallRing));
  stream.stop();
  EXPECT_EQ(read_all(stream).error().code, ErrorCode::kCancelled);
}

TEST_F(TwoHosts, APeerThatLeavesAtOnceHasMetNoBlackHole) {
  for (const Milliseconds stay : {1ms, 200ms}) {
    stream = must(pc.start_receive(kOtherPc, {}));
    qp = must(sender.create_qp());
    accept(kEndless);
    wire.run_for(stay);
    link->start_disconnect();
    const std::string cause = read_all(stream).error().cause;
    EXPECT_EQ(cause.find("if the peer sent full packets") != std::string::npos,
              stay > 1ms && Subnet::driver == nullptr)
        << cause;
  }
}

}  // namespace
}  // namespace fpgacm
