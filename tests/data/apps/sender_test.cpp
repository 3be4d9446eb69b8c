// The stream's sender, against a receiver that each test scripts.
#include "data/stream/sender.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <string>

#include <fpgacm/pattern.hpp>

#include "data/apps/app_runner.hpp"
#include "data/qp/soft/engine_endpoint.hpp"
#include "data/stream/record.hpp"
#include "os/descriptor.hpp"
#include "port/icrc.hpp"
#include "support/must.hpp"

namespace fpgacm::data {
namespace {

using namespace std::chrono_literals;
using test::must;
using testing::HasSubstr;
namespace flag = mad::stream_flag;

constexpr std::size_t kSlot = 4096;
constexpr std::size_t kRing = 16 * kSlot;

/// Gives what a test has offered, and drops what it is told to.
struct Scripted final : Source {
  Result<std::size_t> read(MutableBytes out) override {
    out = out.first(std::min(out.size(), offered));
    fill_pattern(offset, out);
    offset += out.size();
    offered -= out.size();
    return out.size();
  }
  [[nodiscard]] bool ended() const override { return finished && offered == 0; }
  [[nodiscard]] std::uint64_t dropped() const override { return offered == 0 ? lost : 0; }
  std::uint64_t take_dropped() override { return std::exchange(lost, 0); }

  std::size_t offered = 0;
  std::uint64_t offset = 0;
  std::uint64_t lost = 0;
  bool finished = false;
};

/// A pipe that holds so much of the pattern, and has ended.
SourceFactory pipe_of(std::size_t size) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  const os::Descriptor out{ends[0]};
  const os::Descriptor in{ends[1]};
  std::vector<std::uint8_t> bytes(size);
  fill_pattern(0, bytes);
  EXPECT_GE(fcntl(in.get(), F_SETPIPE_SZ, 2 * kRing), 0);
  EXPECT_EQ(write(in.get(), bytes.data(), bytes.size()), std::ssize(bytes));
  return must(file_source("/dev/fd/" + std::to_string(out.get())));
}

class Sender : public testing::Test {
 protected:
  struct Arrival {
    Completion completion;
    mad::ChunkHeader report;

    [[nodiscard]] bool is_chunk() const { return completion.kind == Completion::Kind::kWritten; }
    [[nodiscard]] bool is_report() const { return !is_chunk() && !completion.immediate; }
  };

  Result<> open(const SourceFactory& sources, QpType type = QpType::kRc, SenderOptions with = {}) {
    runner.reset();
    arrivals.clear();
    ours = std::make_shared<EngineEndpoint>(Qpn{2}, type, Depths{.srqs = 0}, 1);
    theirs = std::make_shared<EngineEndpoint>(Qpn{3}, type, Depths{.srqs = 0}, 2);
    ring = must(theirs->allocate(kRing, Access::kRemoteWrite));
    inbox = must(theirs->allocate(mad::ChunkHeader::kSize, Access::kLocal)).bytes;
    offer.address = ring.remote.address;
    offer.rkey = ring.remote.rkey;
    auto opened = stream_sender(sources, with)(*ours, write_record(offer));
    if (!opened) return opened.error();
    announced = must(read_record(opened->private_data));
    runner.emplace(ours, std::move(opened->app));
    const QpAttributes both{.type = type, .path = {.mtu = Mtu::k1024}};
    for (const auto& end : {ours, theirs}) must(end->activate(patient(both)));
    return {};
  }

  static QpAttributes patient(QpAttributes qp) {
    qp.timeout = 14;
    qp.retry_cnt = qp.rnr_retry = 7;
    qp.min_rnr_timer = 12;
    return qp;
  }

  SourceFactory scripted() {
    return [this]() -> Result<std::unique_ptr<Source>> {
      auto made = std::make_unique<Scripted>();
      source = made.get();
      return std::unique_ptr<Source>{std::move(made)};
    };
  }

  /// Stops early if the sender fails.
  Result<> run(Duration time, Duration step = 1ms) {
    for (const Time end = now + time; now < end; now += step) {
      if (auto served = runner->service(now); !served) return served;
      for (const auto& qp : {ours, theirs})
        qp->engine().tick(static_cast<ref::Ticks>(step / kEngineTick));
      while (const auto packet = ours->engine().poll_transmit()) {
        if (is_alive) take(*packet);
      }
      while (const auto packet = theirs->engine().poll_transmit()) ours->engine().handle(*packet);
    }
    return {};
  }

  void take(const mad::Packet& packet) {
    if (posts_receives) std::ignore = theirs->post_receive(0, inbox);  // The queue may be full.
    theirs->engine().handle(packet);
    while (const auto done = theirs->poll()) {
      if (done->kind == Completion::Kind::kWork) continue;
      arrivals.push_back({*done, mad::decode_at<mad::ChunkHeader>(inbox)});
    }
  }

  void send(std::optional<std::uint32_t> credit = {}) {
    must(theirs->post({.op = Work::Op::kSend, .immediate = credit}));
    while (theirs->poll()) {
    }
  }

  mad::BufferRecord offer{.stream_version = mad::kStreamVersion,
                          .takes_flags = true,
                          .slot_shift = 12,
                          .length = kRing};
  mad::BufferRecord announced;
  std::shared_ptr<EngineEndpoint> ours;
  std::shared_ptr<EngineEndpoint> theirs;
  std::optional<AppRunner> runner;
  Scripted* source = nullptr;
  Memory ring;
  MutableBytes inbox;
  std::vector<Arrival> arrivals;
  Time now{};
  bool is_alive = true;
  bool posts_receives = true;
};

TEST_F(Sender, AnnouncesWhatItWillDo) {
  must(open(pattern_source(1000)));
  EXPECT_EQ(announced.length, 1000U);
  EXPECT_EQ(announced.flags(), flag::kPacked | flag::kAnswersProbes);
  EXPECT_EQ(announced.slot_shift, 12);
  must(open(pattern_source()));
  EXPECT_EQ(announced.flags(), flag::kPacked | flag::kAnswersProbes | flag::kNoCrc);
  must(open(pattern_source(1000), QpType::kUc, {.rate = 21'000}));
  EXPECT_EQ(announced.flags(), flag::kAnswersProbes | flag::kNoCrc);
  EXPECT_EQ(announced.slot_shift, 11);
  must(run(10ms));
  offer.takes_flags = false;
  must(open(pattern_source()));
  EXPECT_FALSE(announced.has_flags);
  EXPECT_EQ(announced.rkey, 0U);
}

TEST_F(Sender, TellsAReceiverOfVersion1ToUpgrade) {
  offer.stream_version = 0;
  Error error = open(pattern_source()).error();
  const auto words = refusal_for(error);
  EXPECT_THAT(std::string(words.begin(), words.end()), HasSubstr("upgrade it to fpgacm 0.2"));
}

TEST_F(Sender, ShortChunksFillAPackedRing) {
  must(open(scripted()));
  for (int i = 0; i < 700; ++i) {
    source->offered += 100;
    must(run(4ms));
  }
  ASSERT_EQ(arrivals.size(), (kRing - kSlot) / 100 + 1);
  EXPECT_EQ(find_pattern_fault(0, ring.bytes.first(arrivals.size() * 100)), std::nullopt);
}

TEST_F(Sender, WithoutFlagsShortChunksWaitOnceTheReaderIsBehind) {
  offer.takes_flags = false;
  must(open(scripted()));
  for (int i = 0; i < 50; ++i) {
    source->offered += 100;
    must(run(4ms));
  }
  ASSERT_EQ(arrivals.size(), 4U);
  EXPECT_EQ(arrivals[3].completion.length, kSlot);
  EXPECT_EQ(find_pattern_fault(300, ring.bytes.subspan(3 * kSlot, kSlot)), std::nullopt);
}

TEST_F(Sender, ReportsADropBetweenItsChunksAndLeavesItOutOfTheCrc) {
  must(open(scripted()));
  source->offered = 100;
  source->lost = 5000;
  must(run(1ms));
  source->offered = 50;
  source->finished = true;
  must(run(5ms));
  ASSERT_EQ(arrivals.size(), 4U);
  EXPECT_EQ(arrivals[0].completion.length, 100U);
  ASSERT_TRUE(arrivals[1].is_report());
  EXPECT_EQ(arrivals[1].report.number, 1U);
  EXPECT_EQ(arrivals[1].report.offset, 5100U);
  EXPECT_EQ(arrivals[2].completion.length, 50U);
  EXPECT_EQ(arrivals[3].completion.immediate, port::fast_crc32(0, ring.bytes.data(), 150));
}

TEST_F(Sender, AnswersAProbeBehindWhatItHasSentEvenWithTheRingFull) {
  must(open(pattern_source()));
  send();
  must(run(20ms));
  ASSERT_EQ(arrivals.size(), 17U);
  ASSERT_TRUE(arrivals.back().is_report());
  EXPECT_EQ(arrivals.back().report.number, 16U);
  EXPECT_EQ(arrivals.back().report.offset, kRing);
  EXPECT_FALSE(arrivals.back().report.has_ended);
}

TEST_F(Sender, OnUcReportsRepeatTheEnd) {
  must(open(pattern_source(100), QpType::kUc));
  must(run(5ms));
  send();
  must(run(5ms));
  ASSERT_EQ(arrivals.size(), 5U);
  EXPECT_EQ(arrivals[1].completion.length, mad::ChunkHeader::kSize);
  for (const Arrival& arrival : std::span{arrivals}.subspan(2)) {
    ASSERT_TRUE(arrival.is_report());
    EXPECT_TRUE(arrival.report.has_ended);
    EXPECT_EQ(arrival.report.offset, 100U);
  }
  offer.takes_flags = false;
  must(open(pattern_source(100), QpType::kUc));
  must(run(5ms));
  EXPECT_EQ(std::ranges::count_if(arrivals, &Arrival::is_chunk), 4);
}

TEST_F(Sender, OutlastsRnrNaks) {
  must(open(pattern_source(3 * kSlot)));
  posts_receives = false;
  must(run(30s, 10ms));
  EXPECT_GT(ours->engine().counters().rnr_naks, 100U);
  posts_receives = true;
  must(run(50ms));
  EXPECT_EQ(arrivals.size(), 4U);
  EXPECT_EQ(find_pattern_fault(0, ring.bytes.first(3 * kSlot)), std::nullopt);
}

TEST_F(Sender, ALowRateIsKeptInSmallSteps) {
  for (const unsigned rate : {5, 100, 8192}) {
    must(open(pattern_source(), QpType::kRc, {.rate = rate}));
    must(run(4s));
    std::uint64_t bytes = 0;
    for (const Arrival& arrival : arrivals) bytes += arrival.completion.length;
    EXPECT_NEAR(static_cast<double>(bytes), 4.0 * rate, 0.2 * rate) << rate;
    EXPECT_GE(arrivals.size(), 20U) << rate;
  }
}

TEST_F(Sender, KeepsAStalledReceiverForHoursAndLetsADeadOneGo) {
  for (const bool takes_flags : {true, false}) {
    offer.takes_flags = takes_flags;
    is_alive = true;
    must(open(pattern_source()));
    must(run(10ms));
    must(run(2h, 50ms));
    is_alive = false;
    EXPECT_EQ(run(10s).error().code, ErrorCode::kTimedOut);
  }
}

TEST_F(Sender, OnUcTheReceiversSilenceIsItsDeath) {
  must(open(scripted(), QpType::kUc));
  for (int second = 0; second < 100; ++second) {
    send();
    must(run(1s, 100ms));
  }
  EXPECT_EQ(arrivals.size(), 100U);
  EXPECT_EQ(run(10s, 100ms).error().code, ErrorCode::kTimedOut);

  offer.takes_flags = false;  // This one never probes.
  must(open(scripted(), QpType::kUc));
  EXPECT_TRUE(run(100s, 100ms));
}

TEST_F(Sender, APipeGoesToTheFirstReceiverThatIsEstablished) {
  const SourceFactory sources = pipe_of(2 * kRing);
  auto half_open = must(sources());
  must(open(sources));
  must(run(20ms));
  EXPECT_EQ(find_pattern_fault(0, ring.bytes), std::nullopt);
  EXPECT_THAT(half_open->start().error().cause, HasSubstr("has a receiver already"));
  half_open.reset();
  EXPECT_FALSE(sources());
}

TEST_F(Sender, OneThatIsEstablishedAfterThePipesEndGetsNoEmptyStream) {
  const SourceFactory sources = pipe_of(10);
  const auto half_open = must(sources());
  must(open(sources));
  must(run(20ms));
  runner->end();
  EXPECT_THAT(half_open->start().error().cause, HasSubstr("has ended"));
}

TEST_F(Sender, APipeThatWasSentToItsEndIsStillLostWithADeadReceiver) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    is_alive = true;
    must(open(pipe_of(100), type));
    must(run(20ms));
    ASSERT_TRUE(runner->status().finished);
    is_alive = false;
    EXPECT_FALSE(run(11s, 10ms));
    runner->end();
    EXPECT_THAT(runner->status().dropped, testing::Optional(testing::FieldsAre(100, 100, 0)));
  }
}

TEST_F(Sender, CountsWhatAPipesReceiverLeftAndKeepsWhatWasNeverSent) {
  const SourceFactory sources = pipe_of(kRing + kSlot + 10);
  must(open(sources));
  must(run(20ms));
  Error busy = sources().error();
  const auto words = refusal_for(busy);
  EXPECT_EQ(std::string(words.begin(), words.end()), "its source has a receiver already");
  send(kSlot);
  must(run(20ms));
  runner->end();
  const std::optional<Dropped> dropped = runner->status().dropped;
  ASSERT_TRUE(dropped);
  EXPECT_EQ(dropped->sent, kRing + kSlot);
  EXPECT_EQ(dropped->unconfirmed, kRing);
  EXPECT_EQ(dropped->kept, 10U);

  must(open(sources));
  must(run(20ms));
  ASSERT_EQ(arrivals.size(), 2U);
  EXPECT_EQ(arrivals[0].completion.length, 10U);
  EXPECT_EQ(find_pattern_fault(kRing + kSlot, ring.bytes.first(10)), std::nullopt);
  send(10);
  must(run(20ms));
  runner->end();
  EXPECT_TRUE(runner->status().finished);
  EXPECT_FALSE(runner->status().dropped);
  EXPECT_THAT(sources().error().cause, HasSubstr("has ended"));
}

}  // namespace
}  // namespace fpgacm::data
