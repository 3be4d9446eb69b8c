// Boards that know nothing of our stream, on our own data engine and on each driver's stand-in.
#include <deque>
#include <set>

#include <fpgacm/inlet.hpp>

#include "data/inlet/queue.hpp"
#include "data/inlet/sequence.hpp"
#include "fake_verbs/adapter.hpp"
#include "host/stream/fixture.hpp"

namespace fpgacm {
namespace {

using testing::Field;
using testing::SizeIs;
using Op = Work::Op;

/// Each is of one value, which is its number.
Blob page(std::size_t number, std::size_t size) {
  return Blob(size, static_cast<std::uint8_t>(number + 1));
}

class Inlets : public Streams {
 protected:
  void open(QpType type = QpType::kRc, Mtu boards_mtu = Mtu::k1024) {
    ring.connect.qp_type = type;
    inlet = must(pc.inlet(kOtherPc, layout, ring));
    qp = must(board.create_qp({.type = type, .send_depth = 1024}));
    memory = must(qp->allocate(1 << 20)).bytes;
    link = must(board.connect(kPc, kDefaultService,
                              {.qp_type = type,
                               .qp = {.queue_pair = qp, .psn = Psn{}},
                               .path = {.mtu = boards_mtu},
                               .manual = ManualPeer{inlet->qpn(), inlet->psn()}}));
    stream = must(inlet->start(type == QpType::kRc ? std::optional{qp->qpn()} : std::nullopt));
    wire.set_hook([this](fabric::Transit& frame) { watch(frame); });
  }

  void watch(fabric::Transit& frame) {
    if (frame.packet.bth.destination_qp == qp->qpn() &&
        frame.packet.path.local_lid == pc.port().lid) {
      EXPECT_EQ(mad::operation_of(frame.packet.bth.opcode), mad::Operation::kAcknowledge);
    } else if (lost.contains(packets)) {
      frame.delays.clear();
    } else if (doubles) {
      frame.delays.push_back(frame.delays.back());
    }
    packets += frame.packet.path.local_lid != pc.port().lid ? 1 : 0;
    if (loses_at_random && random.next() % 10 == 0) frame.delays.clear();
  }

  void post(Op op, const Blob& bytes, std::size_t at = 0,
            std::optional<std::uint32_t> immediate = {}) {
    const MutableBytes local =
        std::exchange(memory, memory.subspan(bytes.size())).first(bytes.size());
    std::ranges::copy(bytes, local.begin());
    must(qp->post({op, 0, local, inlet->address() + at, inlet->rkey(), immediate}));
  }
  /// As Holoscan: single WRITEs, and then 128 bytes of metadata with the slot in the immediate.
  void post_frame(std::size_t number) {
    const std::size_t slot = (number + 1) % 3;
    for (std::size_t at = 0; at < 1536; at += 512)
      post(Op::kWrite, page(number, 512), slot * 2048 + at);
    post(Op::kWrite, page(number, 128), slot * 2048 + 1536, 0xabc000 + slot);
  }

  /// Until nothing has come for a while, or the end.
  Result<> read() {
    while (!stream->ended()) {
      const Result<Chunk> chunk = stream->next(2s);
      if (!chunk) return stream->ended() ? chunk.error() : Result<>{};
      gaps.insert(gaps.end(), chunk->gaps().begin(), chunk->gaps().end());
      if (chunk->bytes().empty()) continue;
      chunks.emplace_back(chunk->bytes().begin(), chunk->bytes().end());
      immediates.push_back(chunk->immediate());
      places.push_back(chunk->ring_offset());
    }
    return {};
  }
  Result<> read_to_end() {
    const Result<> so_far = read();
    stream->stop();
    return so_far ? read() : so_far;
  }

  InletOptions layout;
  ReceiveOptions ring;
  Host board = must(embedded.EmbeddedFabric::add_host(kOtherPc, {.exchange = {Exchange::kManual}}));
  std::optional<Inlet> inlet;
  std::optional<QueuePair> qp;
  std::optional<Connection> link;
  std::optional<Stream> stream;
  MutableBytes memory;
  std::set<std::size_t> lost;  ///< Of the board's packets, by count.
  std::size_t packets = 0;
  bool loses_at_random = false;
  bool doubles = false;

  std::vector<Blob> chunks;
  std::vector<std::optional<std::uint32_t>> immediates;
  std::vector<std::size_t> places;
  std::vector<Gap> gaps;
};

TEST_F(Inlets, SendsArriveWholeUnderLossAndASlowReader) {
  layout.slots = 4;
  ring.slot_size = 3000;
  ring.connect.qp.psn = Psn{0xfffff0};
  open();
  loses_at_random = true;
  std::vector<Blob> sent;
  for (std::uint32_t i = 0; i < 100; ++i)
    post(Op::kSend, sent.emplace_back(page(i, 1 + random.next() % 3000)), 0, i);
  wire.run_for(100ms);
  must(read_to_end());
  EXPECT_EQ(chunks, sent);
  EXPECT_EQ(immediates.back(), 99U);
  EXPECT_EQ(stream->status().proof, Proof::kUpToLastByte);
}

TEST_F(Inlets, NoPageIsOverwrittenOnRcThoughTheBoardNeverWaits) {
  layout = {.layout = Layout::kSlots, .slots = 3};
  ring.slot_size = 2500;
  open();
  loses_at_random = true;
  std::vector<Blob> sent;
  for (std::uint32_t i = 0; i < 50; ++i)
    post(Op::kWrite, sent.emplace_back(page(i, 2500)), i % 3 * 2500, 7);
  Chunk kept = must(stream->next(1min));
  wire.run_for(1s);
  EXPECT_TRUE(std::ranges::equal(kept.bytes(), sent.front()));
  chunks.push_back(sent.front());
  kept.give_back();
  must(read_to_end());
  EXPECT_EQ(chunks, sent);
  EXPECT_EQ(places.front(), 2500U);
}

TEST_F(Inlets, OnUcAPageThatLacksAnyPacketIsAGap) {
  layout = {.layout = Layout::kSlots, .slots = 3, .page_size = 1664, .slot_bits = 12, .address = 0};
  ring.slot_size = 2048;
  for (std::size_t packet = 0; packet < 4; ++packet) {
    open(QpType::kUc);
    chunks = {}, gaps = {}, packets = 0, lost = {4 * 4 + packet};
    for (std::size_t i = 0; i < 7; ++i) post_frame(i), must(read());
    EXPECT_THAT(read_to_end().error().cause, HasSubstr("data is missing, in 1 gap")) << packet;
    EXPECT_THAT(chunks, ElementsAre(page(0, 1664), page(1, 1664), page(2, 1664), page(3, 1664),
                                    page(5, 1664), page(6, 1664)));
    EXPECT_THAT(gaps, ElementsAre(Field(&Gap::offset, 4 * 1664)));
    EXPECT_EQ(immediates.back(), 0xabc001U);
  }
}

TEST_F(Inlets, OnUcAPageOfOneWriteThatIsLostDoesNotShiftTheRest) {
  layout = {.layout = Layout::kSlots, .slots = 4};
  ring = {.slot_size = 2048, .allow_gaps = true};
  open(QpType::kUc);
  lost = {2, 9};
  for (std::uint32_t i = 0; i < 7; ++i)
    post(Op::kWrite, page(i, 2048), i % 4 * 2048, i), must(read());
  must(read_to_end());
  EXPECT_THAT(immediates, ElementsAre(0, 2, 3, 5, 6));
  for (std::size_t i = 0; i < chunks.size(); ++i) EXPECT_EQ(chunks[i], page(*immediates[i], 2048));
  EXPECT_THAT(gaps, SizeIs(2));
}

TEST_F(Inlets, OnUcABurstIsRightOrInAGap) {
  for (const Layout kind : {Layout::kSends, Layout::kSlots}) {
    layout = {.layout = kind, .slots = 4};
    ring = {.slot_size = 512, .allow_gaps = true};
    open(QpType::kUc);
    chunks = {}, gaps = {}, immediates = {};
    for (std::uint32_t i = 0; i < 30; ++i)
      post(kind == Layout::kSends ? Op::kSend : Op::kWrite, page(i, 512), i % 4 * 512, i);
    wire.run_for(1s);
    must(read_to_end());
    EXPECT_EQ(gaps.empty(), chunks.size() == 30);
    for (std::size_t i = 0; i < chunks.size(); ++i) EXPECT_EQ(chunks[i], page(*immediates[i], 512));
  }
}

TEST_F(Inlets, PlainWritesArrive) {
  layout.layout = Layout::kWrites;
  ring.ring_size = 4096;
  open();
  loses_at_random = true;
  post(Op::kWrite, pattern(3000));
  const Blob whole = pattern(4096);
  post(Op::kWrite, {whole.begin() + 3000, whole.end()}, 3000);
  must(read_to_end());
  Blob all;
  for (const Blob& chunk : chunks) all.insert(all.end(), chunk.begin(), chunk.end());
  EXPECT_EQ(all, whole);
  EXPECT_TRUE(std::ranges::equal(inlet->memory(), whole));
  EXPECT_EQ(stream->status().proof,
            Subnet::driver != nullptr ? Proof::kNone : Proof::kUpToLastByte);
}

TEST_F(Inlets, SilenceEndsItOnlyAfterData) {
  layout.silence = 100ms;
  open();
  must(read());
  EXPECT_FALSE(stream->ended());
  post(Op::kSend, page(0, 10));
  must(read());
  EXPECT_TRUE(stream->ended());
  EXPECT_THAT(chunks, SizeIs(1));
}

TEST_F(Inlets, NoDataIsNoSuccess) {
  ring.connect.path.mtu = Mtu::k4096;
  open();
  EXPECT_THAT(read_to_end().error().cause,
              testing::AllOf(HasSubstr("no byte came"), testing::Not(HasSubstr("black_hole"))));
  ring.connect.qp.liveness = 100ms;
  open();
  EXPECT_EQ(read().error().code, ErrorCode::kTimedOut);
}

TEST_F(Inlets, AQueuePairThatFailsEndsTheStreamAfterWhatArrived) {
  ring.slot_size = 100;
  open();
  post(Op::kSend, page(0, 100));
  post(Op::kSend, page(1, 101));
  EXPECT_THAT(read().error().cause, HasSubstr("longer than a slot"));
  EXPECT_THAT(chunks, ElementsAre(page(0, 100)));

  layout = {.layout = Layout::kSlots, .slots = 2};
  open();
  post(Op::kWrite, page(0, 100), 101, 0);
  EXPECT_FALSE(read());
}

TEST_F(Inlets, WhatCannotWorkIsRefused) {
  EXPECT_THAT(must(pc.inlet(kOtherPc, {})).start().error().cause,
              HasSubstr("needs the board's QPN"));
  EXPECT_THAT(pc.inlet(kOtherPc, {}, {.reconnect = true}).error().cause, HasSubstr("reconnected"));
  EXPECT_THAT(pc.inlet(kOtherPc, {}, {.max_bytes = 0}).error().cause, HasSubstr("max_bytes"));
  EXPECT_THAT(pc.inlet(kOtherPc, {}, {.connect = {.qp = {.ack_timeout = 1s}}}).error().cause,
              HasSubstr("no ACK timeout"));
  EXPECT_THAT(pc.inlet(kOtherPc, {.page_size = 5}).error().cause, HasSubstr("only for the layout"));
  EXPECT_THAT(pc.inlet(kOtherPc, {.slots = 9}, {.ring_size = 800, .slot_size = 100}).error().cause,
              HasSubstr("cannot hold 9 slots"));
}

TEST_F(Inlets, PagesThatAreNotWhereTheyWereSaidToBeAreNeverMisread) {
  layout = {.layout = Layout::kSlots, .slots = 4};
  ring.slot_size = 1024;
  open();
  for (std::uint32_t i = 0; i < 6; ++i)
    post(Op::kWrite, page(i, 1024), i % 2 * 1024, i), wire.run_for(1ms), static_cast<void>(read());
  static_cast<void>(read_to_end());
  EXPECT_EQ(static_cast<bool>(*stream->outcome()), chunks.size() == 6);
  for (std::size_t i = 0; i < chunks.size(); ++i) EXPECT_EQ(chunks[i], page(i, 1024));
}

// More than any adapter's queue has receives.
TEST_F(Inlets, TheWholeRingFillsWhileTheReaderWaits) {
  constexpr std::size_t kMany = 20000;
  for (const Layout kind : {Layout::kSends, Layout::kSlots}) {
    layout = {.layout = kind, .slots = kMany + 1};
    ring.slot_size = 16;
    open();
    std::size_t acknowledged = 0;
    for (std::size_t i = 0; i < kMany; ++i) {
      post(kind == Layout::kSends ? Op::kSend : Op::kWrite, page(i, 16), i * 16, 0);
      if (i % 500 != 499) continue;
      pc.wait(10ms);
      while (qp->poll()) ++acknowledged;
      ASSERT_EQ(acknowledged, i + 1);
    }
    chunks = {};
    must(read_to_end());
    ASSERT_EQ(chunks.size(), kMany);
    for (std::size_t i = 0; i < kMany; ++i) ASSERT_EQ(chunks[i], page(i, 16));
  }
}

// The host stalls for so many pages: a lap of the ring, or more than it has receives.
TEST_F(Inlets, OnUcAStallPassesNoPageOfAnotherLapOrWithAHole) {
  layout = {.layout = Layout::kSlots, .slots = 4, .page_size = 256, .slot_bits = 2};
  ring = {.slot_size = 256, .allow_gaps = true};
  for (const std::uint32_t stall : {6, 1028, 1200}) {
    open(QpType::kUc);
    chunks = {}, gaps = {}, immediates = {}, packets = 0, lost = {2 * stall - 4};
    const Time woken = wire.now() + stall * 1ms;
    wire.set_hook([&](fabric::Transit& frame) {
      if (wire.now() < woken) frame.delays = {woken - wire.now()};
      watch(frame);
    });
    for (std::uint32_t i = 0; i < stall + 8; ++i) {
      post(Op::kWrite, page(i, 128), i % 4 * 256);
      post(Op::kWrite, page(i, 128), i % 4 * 256 + 128, i);
      wire.run_for(1ms);
      while (qp->poll()) continue;
      if (i + 1 >= stall) must(read());
    }
    must(read_to_end());
    wire.set_hook({});
    EXPECT_THAT(gaps, testing::Not(IsEmpty()));
    ASSERT_THAT(immediates, testing::Contains(stall + 7));
    for (std::size_t i = 0; i < chunks.size(); ++i) EXPECT_EQ(chunks[i], page(*immediates[i], 256));
  }
}

/// In a run with no driver too.
struct SomeDriver {
  SomeDriver() { Subnet::driver = chosen != nullptr ? chosen : &fake::kMlx5; }
  ~SomeDriver() { Subnet::driver = chosen; }

  const fake::Driver* chosen = Subnet::driver;
};

class OnAnAdapter : SomeDriver, public Inlets {
 protected:
  void take_one_send(QpType type) {
    open(type);
    post(Op::kSend, page(0, 10));
    must(read());
  }
  void pull_our_cable_for(Milliseconds time) {
    fake::Adapter::of(pc).set_link(false);
    pc.wait(time);
    fake::Adapter::of(pc).set_link(true);
    pc.wait(1ms);
  }
};

TEST_F(OnAnAdapter, OurOwnLinkThatGoesDownIsNoGoodEnd) {
  take_one_send(QpType::kRc);
  pull_our_cable_for(1s);
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(gaps, ElementsAre(Field(&Gap::why, HasSubstr("our own link went down"))));

  take_one_send(QpType::kRc);
  pull_our_cable_for(1s);
  post(Op::kSend, page(1, 10));
  EXPECT_TRUE(read_to_end());

  take_one_send(QpType::kRc);
  pull_our_cable_for(1min);
  EXPECT_EQ(read().error().code, ErrorCode::kTimedOut);
}

TEST_F(OnAnAdapter, OnUcOurOwnLinkThatWentDownIsAGap) {
  take_one_send(QpType::kUc);
  pull_our_cable_for(1s);
  post(Op::kSend, page(1, 10));
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(gaps, ElementsAre(Field(&Gap::offset, 10)));
}

using OnUdp = Inlets;

TEST_F(OnUdp, AnRcBoardThatStartsAnewIsNotSplicedIn) {
  for (const std::uint32_t shift : {5, 70}) {
    open();
    chunks = {};
    for (std::size_t i = 0; i < 5; ++i) post(Op::kSend, page(i, 100));
    must(read());
    const Psn again{(5 - shift) & Psn::kMax};
    link.reset();
    qp = must(board.create_qp({.send_depth = 1024}));
    memory = must(qp->allocate(1 << 20)).bytes;
    link = must(board.connect(
        kPc, kDefaultService,
        {.qp = {.queue_pair = qp, .psn = Psn{}}, .manual = ManualPeer{inlet->qpn(), again}}));
    for (std::size_t i = 0; i < 80; ++i) post(Op::kSend, page(100 + i, 100));
    EXPECT_THAT(read().error().cause, HasSubstr("started anew, or from another PSN"));
    EXPECT_THAT(chunks, SizeIs(5));
  }
}

TEST_F(OnUdp, OnlyHoloscansPaddingMayStayUnwrittenAndItReadsAsZeros) {
  layout = {.layout = Layout::kSlots, .slots = 2, .page_size = 1024};
  open();
  const auto post_page = [&](std::size_t data, std::size_t at, std::size_t closing) {
    post(Op::kWrite, page(0, data));
    post(Op::kWrite, page(0, closing), at, 0);
  };
  post_page(512, 512, 512);
  post_page(450, 450, 450);
  post_page(800, 896, 128);
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  Blob padded = page(0, 1024);
  std::fill(padded.begin() + 800, padded.begin() + 896, 0);
  EXPECT_THAT(chunks, ElementsAre(page(0, 1024), padded));

  layout.page_size.reset();
  open();
  post_page(400, 512, 512);
  EXPECT_THAT(read().error().cause, HasSubstr("not one piece"));
}

TEST_F(OnUdp, HoloscanNeedsNoOption) {
  layout.layout = Layout::kSlots;
  ring.allow_gaps = true;
  open(QpType::kUc, Mtu::k4096);
  EXPECT_EQ(inlet->address() + inlet->rkey() + inlet->psn().value, 0U);
  doubles = true;
  lost = {4 * 3 + 3, 4 * 6};
  for (std::size_t i = 0; i < 8; ++i) post_frame(i);
  must(read_to_end());
  EXPECT_THAT(chunks, ElementsAre(page(0, 1664), page(1, 1664), page(2, 1664), page(4, 1664),
                                  page(5, 1664), page(7, 1664)));
  EXPECT_THAT(gaps, SizeIs(2));
}

TEST_F(OnUdp, FeroceMayHaveAnyMtuAndWrapAnywhere) {
  layout.layout = Layout::kSlots;
  open(QpType::kRc, Mtu::k2048);
  std::vector<Blob> sent;
  for (std::size_t i = 0; i < 60; ++i)
    post(Op::kWrite, sent.emplace_back(page(i, 3000)), i * 3000 % 65536, 1);
  wire.run_for(1s);
  must(read_to_end());
  EXPECT_EQ(chunks, sent);
  EXPECT_EQ(places.at(22), 464U);
}

TEST_F(OnUdp, AReaderThatLeavesNoRoomStopsRcAndHasAGapOnUc) {
  constexpr std::size_t kMostChunks = 32768;
  layout.layout = Layout::kWrites;
  ring.allow_gaps = true;
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    open(type, Mtu::k4096);
    chunks = {}, gaps = {};
    for (std::size_t i = 0; i < kMostChunks + 10; ++i) {
      post(Op::kWrite, page(i, 4));
      if (i % 256 != 0) continue;
      pc.wait(10ms);
      while (qp->poll()) continue;
    }
    pc.wait(10ms);
    must(read_to_end());
    ASSERT_EQ(chunks.size(), kMostChunks + (type == QpType::kRc ? 10 : 0));
    EXPECT_EQ(chunks.back(), page(chunks.size() - 1, 4));
  }
  EXPECT_THAT(gaps, ElementsAre(FieldsAre(Gap::Cause::kOverrun, kMostChunks * 4, 40, "", 0)));
}

TEST(RcSequence, OnlyNewPacketsBehindOurAckShowThatTheBoardWentOn) {
  data::RcSequence sequence;
  const auto packet = [](std::uint32_t psn) { return mad::Packet{.bth = {.psn = Psn{psn}}}; };
  sequence.note_taken(packet(0));
  for (int retry = 0; retry < 7; ++retry) EXPECT_TRUE(sequence.take_resend(packet(0), Psn{1}));
  sequence.note_taken(packet(1));
  sequence.look(Time{});
  EXPECT_TRUE(sequence.has_spent_retries());
  sequence.note_taken(packet(2));
  sequence.look(Time{});
  EXPECT_FALSE(sequence.has_spent_retries());
}

TEST(InletQueue, CopiesGoRoundTheirMemoryAndNeverOverlap) {
  data::InletQueue queue{os::Mapping{4096}, 4096, 100};
  mad::Random random{3};
  std::deque<data::Piece> kept;
  for (std::size_t pushed = 0, checked = 0; pushed < 2000;) {
    const std::size_t size = 1 + random.next() % (pushed % 50 == 0 ? 4096 : 700);
    const std::optional<MutableBytes> room = queue.room_for(size);
    ASSERT_TRUE(room || !kept.empty());
    if (room) {
      std::ranges::copy(page(pushed++, size), room->begin());
      queue.push(*room, {});
      queue.publish();
      kept.push_back(must(queue.lend()).value());
    }
    if (room && random.next() % 4 != 0) continue;
    ASSERT_TRUE(std::ranges::equal(kept[0].bytes, page(checked++, kept[0].bytes.size())));
    queue.give_back(kept[0].loan);
    kept.pop_front();
  }
}

TEST_F(OnUdp, ALostSendIsAGapAndSoIsOneThatNeverEnds) {
  layout.silence = 1s;
  open(QpType::kUc);
  lost = {0, 5, 7};
  for (std::size_t i = 0; i < 4; ++i) post(Op::kSend, page(i, 2000));
  EXPECT_EQ(read().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(chunks, ElementsAre(page(1, 2000)));
  EXPECT_THAT(gaps, ElementsAre(Field(&Gap::offset, 0), Field(&Gap::offset, 2000)));
}

TEST_F(OnUdp, APageThatIsWrittenInPartIsNotPassedWithOlderBytes) {
  layout = {.layout = Layout::kSlots, .slots = 2, .page_size = 1000};
  open();
  for (const std::size_t size : {1000, 999, 1000}) post(Op::kWrite, page(size, size), 0, 0);
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(chunks, ElementsAre(page(1000, 1000), page(1000, 1000)));
  EXPECT_THAT(gaps, ElementsAre(Field(&Gap::why, HasSubstr("only a part"))));
}

TEST_F(OnUdp, ALossThatRcNeverMendsIsAGap) {
  open();
  for (std::size_t packet = 2; packet < 1000; ++packet) lost.insert(packet);
  lost.erase(3);
  for (std::size_t i = 0; i < 4; ++i) post(Op::kSend, page(i, 100));
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(chunks, SizeIs(2));
  EXPECT_THAT(gaps, ElementsAre(Field(&Gap::why, HasSubstr("never sent again"))));
}

TEST_F(OnUdp, ABoardThatStartsAnewWithTheSameBytesIsNoticed) {
  open(QpType::kUc);
  wire.set_hook([](fabric::Transit& frame) { frame.delays.push_back(100ms); });
  for (std::size_t i = 0; i < 20; ++i) post(Op::kSend, page(i, 100));
  EXPECT_EQ(read_to_end().error().code, ErrorCode::kIncomplete);
  EXPECT_THAT(chunks, SizeIs(20));
}

TEST_F(OnUdp, AWrongLayoutOrAddressIsNamedOnUcToo) {
  const auto error_after = [&](Layout kind, Op op, std::size_t at) {
    layout.layout = kind;
    open(QpType::kUc);
    post(op, page(0, 64), at);
    return read_to_end().error().cause;
  };
  EXPECT_THAT(error_after(Layout::kSends, Op::kWrite, 0),
              HasSubstr("WRITE, and the layout is sends"));
  EXPECT_THAT(error_after(Layout::kWrites, Op::kSend, 0),
              HasSubstr("SEND, and the layout is writes"));
  EXPECT_THAT(error_after(Layout::kSlots, Op::kWrite, 0),
              HasSubstr("no WRITE with immediate data"));
  EXPECT_THAT(error_after(Layout::kWrites, Op::kWrite, 4 << 20), HasSubstr("64 bytes at 0x400000"));
}

}  // namespace
}  // namespace fpgacm
