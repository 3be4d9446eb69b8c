// A stream from another host: a StreamWriter, or a sender that is scripted from the wire formats.
#include <sys/mman.h>

#include "host/stream/fixture.hpp"
#include "os/mapping.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

namespace flag = mad::stream_flag;

TEST_F(TwoHosts, TheOfferIsAsTheWireFormatsHaveIt) {
  accept(kEndless);
  offer.address = offer.rkey = 0;
  EXPECT_EQ(text::hex(data::write_record(offer)),
            "00004652010002480000000000000000000000000000100000000000");
}

TEST_F(TwoHosts, AWriterSendsAStreamOfNoKnownLength) {
  StreamWriter writer = must(sender.send({}));
  const Blob sent = pattern(3000);
  must(writer.write(Bytes{sent}.first(5)));
  EXPECT_EQ(must(stream.next(1s)).bytes().size(), 5U);  // It does not wait for a full chunk.
  must(writer.write(Bytes{sent}.subspan(5)));
  must(writer.finish());
  EXPECT_TRUE(std::ranges::equal(must(read_all(stream)), Bytes{sent}.subspan(5)));
  EXPECT_TRUE(stream.status().crc32);
}

TEST_F(TwoHosts, SmallWritesStillFillTheRing) {
  StreamWriter writer = must(sender.send({}));
  while (writer.write(pattern(8), 1s)) wire.run_for(5ms);
  EXPECT_GE(writer.written(), (kSlots - 3) * kSlot);
}

TEST_F(TwoHosts, AWriterTellsASlowReceiverFromADeadOne) {
  StreamWriter writer = must(sender.send({.qp = {.liveness = 1s}}));
  const Blob bytes = pattern(100 * kSlot);
  EXPECT_EQ(writer.write(bytes, 1min).error().code, ErrorCode::kTimedOut);
  cut_the_cable();
  EXPECT_EQ(writer.write(bytes, 1min).error().code, ErrorCode::kDisconnected);
}

TEST_F(TwoHosts, AWriterThatGoesAwayCutsTheStream) {
  {
    StreamWriter writer = must(sender.send({.size = 1000}));
    EXPECT_THAT(writer.write(pattern(1001)).error().cause, HasSubstr("announced"));
    must(writer.write(pattern(kSlot)));
    EXPECT_THAT(writer.finish().error().cause, HasSubstr("only 256"));
    wire.run_for(1ms);
  }
  EXPECT_EQ(read_all(stream).error().code, ErrorCode::kDisconnected);
  EXPECT_EQ(stream.status().bytes, kSlot);
}

class Announcing : public TwoHosts,
                   public testing::WithParamInterface<std::pair<mad::BufferRecord, const char*>> {
 public:
  static std::vector<ParamType> bad_ones() {
    mad::BufferRecord too_long = with_flags(0);
    too_long.slot_shift = 9;
    mad::BufferRecord too_short = with_flags(0);
    too_short.slot_shift = 0;
    return {
        {{.kind = mad::BufferKind::kStream}, "version 1 of the stream. Upgrade it to fpgacm 0.2"},
        {with_flags(0x0004), "flags 0x4, which we do not know"},
        {with_flags(flag::kPacked, true), "to run free, and to pack"},
        {too_long, "slot_shift is 9"},
        {too_short, "slot_shift is 0"}};
  }
};

TEST_P(Announcing, WhatWeCannotTakeIsRefusedByName) {
  accept(GetParam().first);
  EXPECT_THAT(to_string(read_all(stream).error()), HasSubstr(GetParam().second));
}

INSTANTIATE_TEST_SUITE_P(Records, Announcing, testing::ValuesIn(Announcing::bad_ones()));

TEST_F(TwoHosts, ASenderWithNoFlagsHasASlotAChunkAndCreditsThatCountThem) {
  mad::BufferRecord echoed =
      kEndless;  // It has left the ring's own values in what is not its to use.
  echoed.takes_flags = true;
  echoed.slot_shift = 12;
  echoed.rkey = 0xffff'ffff;
  accept(echoed);
  for (std::uint32_t i = 0; i < 2; ++i) {
    memory[0] = static_cast<std::uint8_t>(7 + i);
    write(i * kSlot, 1, i);
    EXPECT_THAT(must(stream.next()).bytes(), ElementsAre(7 + i));
  }
  EXPECT_EQ(next_credit(), 2U);
}

TEST_F(TwoHosts, PackedChunksAbutAndSkipTheRingsLastBytes) {
  accept(with_flags(flag::kPacked | 0x8000'0000));
  for (std::uint32_t i = 0; i < 20; ++i) {
    memory[0] = static_cast<std::uint8_t>(i);
    write(i * 200, 200, i);
  }
  std::vector<Chunk> chunks;
  for (std::uint32_t i = 0; i < 20; ++i) {
    EXPECT_EQ(chunks.emplace_back(must(stream.next())).bytes()[0], i);
  }
  for (std::size_t i = chunks.size(); i-- > 0;) chunks[i].give_back();
  EXPECT_EQ(next_credit(), kSlot * kSlots);
  memory[0] = 99;
  write(0, 1, 20);
  EXPECT_THAT(must(stream.next()).bytes(), ElementsAre(99));
}

TEST_F(TwoHosts, ARingHoldsAsManyChunksAsItHasBytesThoughItHasFewerReceives) {
  accept(with_flags(flag::kPacked));
  constexpr std::uint32_t kChunks = kSlot * kSlots - kSlot;
  for (std::uint32_t i = 0; i < kChunks; ++i) {
    memory[0] = static_cast<std::uint8_t>(i);
    write(i, 1, i);
    must(qp.wait());
  }
  for (std::uint32_t i = 0; i < kChunks; ++i) {
    ASSERT_THAT(must(stream.next(0ms)).bytes(), ElementsAre(i % 256));
  }
}

TEST_F(TwoHosts, WithNoCrcToComeTheHostTouchesNoByte) {
  const os::Mapping ring{kSlot * kSlots};
  stream = must(pc.start_receive(kOtherPc, {.slot_size = kSlot, .memory = ring.bytes()}));
  accept(with_flags(flag::kPacked | flag::kNoCrc));
  write(0, 100, 0);
  ASSERT_EQ(mprotect(ring.bytes().data(), ring.bytes().size(), PROT_NONE), 0);
  end({});
  EXPECT_EQ(must(stream.next()).bytes().size(), 100U);
  EXPECT_THAT(must(stream.next()).bytes(), IsEmpty());
  stream = must(pc.start_receive(kOtherPc, kSmallRing));  // The first must not outlive its ring.
}

TEST_F(TwoHosts, WithCreditsASourceReportsWhatItDropped) {
  accept(with_flags(flag::kPacked));
  constexpr std::uint64_t kDropped = std::uint64_t{5} << 32U;
  write(0, 10, 0);
  report({.number = 1, .offset = 30});
  report({.number = 1, .offset = 10 + kDropped});
  write(10, 5, 1);
  report({.number = 2, .offset = 16 + kDropped});
  end({});
  EXPECT_THAT(must(stream.next()).gaps(), IsEmpty());
  EXPECT_THAT(must(stream.next()).gaps(),
              ElementsAre(FieldsAre(Gap::Cause::kLost, 10, kDropped, "", 0)));
  EXPECT_EQ(must(stream.next()).offset(), 10 + kDropped);
  EXPECT_THAT(must(stream.next()).gaps(),
              ElementsAre(FieldsAre(Gap::Cause::kLost, 15 + kDropped, 1, "", 0)));
  const Error verdict = stream.next().error();
  EXPECT_EQ(verdict.code, ErrorCode::kIncomplete);
  EXPECT_EQ(verdict.cause, "21474836481 bytes are missing, in 2 gaps");
  EXPECT_TRUE(stream.ended());
}

TEST_F(TwoHosts, AReportThatGoesBackIsCaught) {
  accept(with_flags(flag::kPacked));
  write(0, 10, 0);
  report({.number = 1, .offset = 9});
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("at offset 9, where chunk 1 is due at 10"));
  EXPECT_EQ(stream.status().bytes, 10U);
}

TEST_F(TwoHosts, ASenderWithNoFlagsHasNoReports) {
  accept(kEndless);
  report({});
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("no end and no report"));
}

TEST_F(TwoHosts, AStopWaitsForWhatIsAheadOfTheAnswerToItsProbe) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  write(0, 10, 0);
  stream.stop();
  EXPECT_EQ(next_credit(), 0U);
  EXPECT_EQ(next_credit(), std::nullopt);
  report({.number = 1, .offset = 10});  // It was on its way already.
  write(10, 5, 1);
  EXPECT_TRUE(stream.status().connected);
  report({.number = 2, .offset = 15, .saw_stop = true});
  EXPECT_EQ(must(read_all(stream)).size(), 15U);
}

TEST_F(TwoHosts, ADropThatWaitsBehindAFullRingAtAStopIsAGap) {
  StreamWriter writer = must(sender.send({}));
  must(writer.skip(7));  // The stream shows this one, which must not count twice.
  must(writer.write(pattern(kSlots * kSlot + 100), 1s));
  must(writer.skip(1'000'000));
  ASSERT_TRUE(stream.close());
  EXPECT_EQ(read_all(stream).error().cause, "1000007 bytes are missing, in 2 gaps");
  EXPECT_EQ(stream.status().bytes, kSlots * kSlot);
}

TEST_F(TwoHosts, ASenderNeedNotCountSuchADrop) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  write(0, 10, 0);
  stream.stop();
  report({.number = 1, .offset = 10, .saw_stop = true, .has_dropped = true});
  must(stream.next());
  EXPECT_FALSE(stream.outcome().value());  // A reader that leaves here learns of it too.
  EXPECT_THAT(must(stream.next()).gaps(),
              ElementsAre(FieldsAre(Gap::Cause::kLost, 10, 0, HasSubstr("dropped"), 0)));
  EXPECT_EQ(stream.next().error().cause, "data is missing, in 1 gap");
}

TEST_F(TwoHosts, ADropBeyondTheEndIsCaught) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  write(0, 10, 0);
  stream.stop();
  report({.number = 1, .offset = 10, .saw_stop = true, .has_dropped = true, .dropped = ~0ULL});
  EXPECT_EQ(read_all(stream).error().code, ErrorCode::kProtocol);
}

TEST_F(TwoHosts, AStopRepeatsTheLastCredit) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  for (std::uint32_t i = 0; i < 2; ++i) {
    write(i * kSlot, kSlot, i);
    must(stream.next());
  }
  EXPECT_EQ(next_credit(), 2 * kSlot);
  stream.stop();
  EXPECT_EQ(next_credit(), 2 * kSlot);
}

TEST_F(TwoHosts, AChunkIsNoProofFromASenderThatPromisedAnswers) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  stream.stop();
  write(0, 10, 0);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("no answer to our probe came"));
  EXPECT_EQ(stream.status().bytes, 10U);
}

TEST_F(TwoHosts, AnAckIsNoProofFromASenderThatPromisedAnswers) {
  accept(with_flags(flag::kPacked | flag::kAnswersProbes));
  write(0, 10, 0);
  stream.stop();
  EXPECT_THAT(read_all(stream).error().cause,
              HasSubstr("whether the board sent more is not known"));
}

TEST_F(TwoHosts, ASenderWithNoFlagsProvesAtAStopThatItLivesByAnAck) {
  accept(kEndless);
  write(0, 10, 0);
  stream.stop();
  EXPECT_EQ(must(read_all(stream)).size(), 10U);
}

TEST_F(TwoHosts, ABoardThatCountsFromZeroAgainIsNotSplicedOn) {
  for (const QpType type : {QpType::kRc, QpType::kUc}) {
    run_free(type);
    for (const std::uint32_t chunks : {6U, 9U}) {
      for (std::uint32_t number = 0;
           number < chunks && link->state() == Connection::State::kEstablished; ++number) {
        write_byte(number);
      }
    }
    EXPECT_THAT(read_all(stream).error().cause, HasSubstr("back to chunk 0 where chunk 6 was due"));
  }
}

TEST_F(TwoHosts, OnUcSilenceEndsAStreamOfKnownLengthFromASenderWithNoFlags) {
  run_free(QpType::kUc, 2);
  write_byte(0);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("no sign of life for 5000 ms"));
}

TEST_F(TwoHosts, OnUcASenderWithNoFlagsProvesItOnlyByData) {
  for (const bool goes_on : {true, false}) {
    run_free(QpType::kUc);
    write(0, 65, 0);
    wire.run_for(1min);  // It may be waiting for a trigger.
    stream.stop();
    write(0, 65, 0);  // A late copy is no sign of life.
    ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{.number = 1, .offset = 1}, memory));
    if (goes_on) write(kSlot, 65, 1);
    const Result<Blob> all = read_all(stream);
    EXPECT_EQ(static_cast<bool>(all), goes_on);
    EXPECT_THAT(all ? "" : all.error().cause, HasSubstr(goes_on ? "" : "answers no probes on UC"));
  }
}

TEST_F(TwoHosts, AnEndNeedsNoCrc) {
  accept(kEndless);
  write(0, 10, 0);
  end({});
  EXPECT_EQ(must(read_all(stream)).size(), 10U);
  EXPECT_EQ(stream.status().crc32, std::nullopt);
}

TEST_F(TwoHosts, DataThatChangedOnTheWayFailsTheCrc) {
  accept(kEndless);
  write(0, 10, 0);
  end(1);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("CRC-32"));
}

TEST_F(TwoHosts, ASenderThatIgnoresCreditsIsCaught) {
  accept(kEndless);
  for (std::uint32_t i = 0; i <= kSlots; ++i) write(i % kSlots * kSlot, 1, i);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("the ring was not free"));
  EXPECT_EQ(stream.status().bytes, 0U) << "what the ring holds cannot be trusted";
}

TEST_F(TwoHosts, MaxBytesDoesNotHideThatAKeptChunkWasWrittenOver) {
  ReceiveOptions limited = kSmallRing;
  limited.max_bytes = 1;
  stream = must(pc.start_receive(kOtherPc, limited));
  accept(kEndless);
  write(0, 1, 0);
  const Chunk kept = must(stream.next());
  for (std::uint32_t i = 1; i <= kSlots; ++i) write(i % kSlots * kSlot, 1, i);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("the ring was not free"));
}

TEST_F(TwoHosts, AHeaderThatALateCopyPutsBackDoesNotVouchForItsChunk) {
  accept(with_flags(0, /*free_running=*/true));
  write(0, 100, 0);
  Chunk kept = must(stream.next());
  ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{.number = kSlots, .offset = 9000}, memory));
  write(0, 100, kSlots);
  ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{}, memory));
  must(qp.post({Work::Op::kWrite, 0, memory.first(70), offer.address, offer.rkey}));
  wire.run_for(1ms);
  EXPECT_FALSE(kept.give_back());
}

TEST_F(TwoHosts, OffsetsDoNotWrapAfterABreak) {
  ReceiveOptions again = kSmallRing;
  again.reconnect = again.allow_gaps = true;
  stream = must(pc.start_receive(kOtherPc, again));
  for (const bool is_first : {true, false}) {
    accept(with_flags(0, /*free_running=*/true));
    report({.offset = std::uint64_t{1} << 63U});
    if (!is_first) break;
    must(link->disconnect());
    while (stream.status().breaks == 0) must(stream.next(1s));
    qp = must(sender.create_qp());
    memory = must(qp.allocate(1024)).bytes;
  }
  EXPECT_THAT(stream.next(1s).error().cause, HasSubstr("more bytes than can be counted"));
}

TEST_F(TwoHosts, AChunkOutOfTurnIsCaught) {
  accept(kEndless);
  write(0, 1, 1);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("chunk 1 came where chunk 0"));
}

TEST_F(TwoHosts, AStreamThatEndsEarlyIsCaught) {
  accept({.kind = mad::BufferKind::kStream, .stream_version = 2, .length = 2});
  write(0, 1, 0);
  end(0);
  EXPECT_THAT(read_all(stream).error().cause, HasSubstr("after 1 of 2 bytes"));
}

TEST_F(TwoHosts, ABoardMayRunFreeUnaskedAndSkipBytesAtItsSource) {
  mad::BufferRecord free = kEndless;
  free.free_running = true;
  accept(free);
  ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{0, false, 100}, memory));
  write(0, 65, 0);
  Chunk chunk = must(stream.next());
  EXPECT_THAT(chunk.gaps(), ElementsAre(FieldsAre(Gap::Cause::kLost, 0, 100, "", 0)));

  // With no immediate data, nothing but the header shows that the slot was written again.
  ASSERT_TRUE(mad::encode_at(mad::ChunkHeader{kSlots, false, 9000}, memory));
  must(qp.post({Work::Op::kWrite, 0, memory.first(65), offer.address, offer.rkey}));
  wire.run_for(1ms);
  EXPECT_FALSE(chunk.give_back());
  EXPECT_THAT(must(stream.next()).gaps(),
              ElementsAre(FieldsAre(Gap::Cause::kOverrun, 100, 1, "", 0)));

  write(kSlot, 65, 1);
  EXPECT_THAT(stream.next().error().cause, HasSubstr("has another number"));
}

}  // namespace
}  // namespace fpgacm
