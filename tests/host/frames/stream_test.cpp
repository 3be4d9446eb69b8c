// Streams of frames: from a StreamWriter, from the stock pattern, and from a scripted sender.
#include <set>

#include "host/frames/fragments.hpp"

namespace fpgacm {
namespace {

namespace flag = mad::stream_flag;

class Frames : public TwoHosts {
 protected:
  void write_chunk(const Blob& bytes) {
    std::ranges::copy(bytes, memory.begin());
    write(chunks % kSlots * kSlot, bytes.size(), chunks);
    ++chunks;
  }
  /// The lengths of all frames, up to the stream's end or its error.
  std::vector<std::size_t> lengths() {
    std::vector<std::size_t> all;
    for (Result<Chunk> chunk = stream.next(1s); chunk && !stream.ended(); chunk = stream.next(1s)) {
      for (const Frame& frame : chunk->frames()) all.push_back(frame.data.size());
      gaps.insert(gaps.end(), chunk->gaps().begin(), chunk->gaps().end());
    }
    return all;
  }
  void replace_stream(const ReceiveOptions& with) {
    stream = must(pc.start_receive(kOtherPc, with));
    wire.run_for(1ms);
  }

  std::uint32_t chunks = 0;
  std::vector<Gap> gaps;
};

TEST_F(Frames, SmallOnesShareAChunkAndAreNotCopied) {
  StreamWriter writer = must(sender.send({.frames = true}));
  for (std::uint8_t i = 1; i <= 3; ++i) must(writer.write_frame(i, ~0ULL - i, Blob(i, i)));
  const Chunk chunk = must(stream.next(1s));
  ASSERT_THAT(chunk.frames(), ElementsAre(FieldsAre(ElementsAre(1), ~0ULL - 1, 0, 1),
                                          FieldsAre(ElementsAre(2, 2), ~0ULL - 2, 1, 2),
                                          FieldsAre(ElementsAre(3, 3, 3), ~0ULL - 3, 2, 3)));
  EXPECT_EQ(chunk.frames()[1].data.data(), chunk.bytes().data() + 72);
}

TEST_F(Frames, OneMayBeLongerThanTheRing) {
  StreamWriter writer = must(sender.send({.frames = true}));
  const Blob sent = pattern(3 * kSlot * kSlots + 1);
  EXPECT_EQ(writer.write_frame(0, 7, sent, 1s).error().code, ErrorCode::kTimedOut);
  EXPECT_THAT(writer.write_frame(0, 8, sent).error().cause, HasSubstr("not all written"));
  EXPECT_THAT(writer.finish().error().cause, HasSubstr("not all written"));
  while (!writer.write_frame(0, 7, sent, 1ms)) EXPECT_THAT(must(stream.next()).frames(), IsEmpty());
  Chunk chunk = must(stream.next());
  while (chunk.frames().empty()) chunk = must(stream.next());
  EXPECT_TRUE(std::ranges::equal(chunk.frames()[0].data, sent));
}

TEST_F(Frames, ThoseThatTheSourceDroppedAreCountedAndFailTheStream) {
  StreamWriter writer = must(sender.send({.frames = true}));
  must(writer.write_frame(0, 0, pattern(5)));
  must(writer.drop_frames(2));
  must(writer.write_frame(0, 0, pattern(6)));
  must(writer.drop_frames(1));  // No frame follows to tell of this one.
  must(writer.finish());
  EXPECT_THAT(lengths(), ElementsAre(5, 6));
  EXPECT_THAT(gaps, ElementsAre(FieldsAre(Gap::Cause::kDropped, 40, 0, "", 2),
                                FieldsAre(Gap::Cause::kDropped, testing::_, 0, "", 1)));
  EXPECT_EQ(stream.status().dropped_frames, 3U);
  EXPECT_EQ(stream.outcome()->error().cause, "3 frames are missing, in 2 gaps");
}

TEST_F(Frames, SoAreThoseThatWaitBehindAFullRingAtAStop) {
  StreamWriter writer = must(sender.send({.frames = true}));
  must(writer.drop_frames(2));
  while (writer.write_frame(0, 0, pattern(200), 1s)) {
  }
  must(writer.drop_frames(1000));
  must(stream.close());
  EXPECT_THAT(lengths(), testing::Each(200));
  EXPECT_THAT(gaps,
              ElementsAre(FieldsAre(Gap::Cause::kDropped, 0, 0, "", 2),
                          FieldsAre(Gap::Cause::kDropped, stream.status().bytes, 0, "", 1000)));
  EXPECT_EQ(stream.outcome()->error().cause, "1002 frames are missing, in 2 gaps");
}

TEST_F(Frames, AWriterKeepsToItsKind) {
  EXPECT_THAT(sender.send({.size = 1, .frames = true}).error().cause, HasSubstr("no size"));
  StreamWriter writer = must(sender.send({.frames = true}));
  EXPECT_THAT(writer.write(pattern(1)).error().cause, HasSubstr("is of frames"));
  EXPECT_THAT(writer.skip(1).error().cause, HasSubstr("is of frames"));
  EXPECT_THAT(writer.write_frame(0, 0, {}).error().cause, HasSubstr("from 1 to"));
  replace_stream(kSmallRing);
  EXPECT_THAT(must(sender.send({})).drop_frames(1).error().cause, HasSubstr("is of bytes"));
}

TEST_F(Frames, AReceiverOfTheLastReleaseIsRefusedInWords) {
  const mad::BufferRecord old{.stream_version = 2, .slot_shift = 8, .length = 4096};
  const Connection refused =
      must(pc.start_connect(kOtherPc, kDefaultService, {.private_data = data::write_record(old)}));
  const StreamWriter first = must(sender.send({}));  // The fixture's own stream.
  EXPECT_THAT(sender.send({.frames = true}).error().cause, HasSubstr("upgrade it from fpgacm 0.2"));
}

TEST_F(Frames, AStreamTellsWhoSendsIt) {
  EXPECT_EQ(stream.guid(), std::nullopt);
  const StreamWriter writer = must(sender.send({.private_data = {1, 2}}));
  must(stream.wait_connected());
  EXPECT_EQ(stream.peer(), Peer{kOtherPc});
  EXPECT_EQ(stream.guid(), sender.port().node_guid);
  EXPECT_EQ(stream.private_data(), (Blob{1, 2} + Blob(166)));
  EXPECT_EQ(stream.descriptor().error().code, ErrorCode::kUnsupported);
}

TEST_F(Frames, AGapSaysHowManyItTookAndTheStreamPicksUp) {
  accept(with_flags(flag::kFrames));
  write_chunk(whole(0, "a") + fragment({.number = 1}, "b"));
  report({.number = 1, .offset = 180});
  write_chunk(fragment({.is_last = true, .number = 3, .offset = 1}, "c") + whole(4, "d"));
  EXPECT_THAT(lengths(), ElementsAre(1, 1));
  EXPECT_THAT(gaps.front(), FieldsAre(Gap::Cause::kLost, 80, 100, "", testing::_));
  EXPECT_EQ(stream.status().lost_frames, 3U);
}

TEST_F(Frames, OneThatTheStreamsEndCutsIsMissing) {
  accept(with_flags(flag::kFrames));
  write_chunk(fragment({}, "a"));
  end(std::nullopt);
  EXPECT_THAT(lengths(), IsEmpty());
  EXPECT_EQ(stream.outcome()->error().cause, "1 frame is missing, in 1 gap");
}

TEST_F(Frames, ALimitOfBytesEndsWithAWholeOne) {
  ReceiveOptions limited = kSmallRing;
  limited.max_bytes = 41;
  replace_stream(limited);
  accept(with_flags(flag::kFrames));
  write_chunk(whole(0, "a") + fragment({.number = 1}, "b"));
  write_chunk(fragment({.is_last = true, .number = 1, .offset = 1}, "c") + whole(2, "d"));
  EXPECT_THAT(lengths(), ElementsAre(1, 2));
  EXPECT_EQ(stream.status().bytes, 120U);
  EXPECT_TRUE(stream.outcome().value());
}

class BadFrames : public Frames,
                  public testing::WithParamInterface<std::pair<Blob (*)(), const char*>> {};

TEST_P(BadFrames, EndTheStreamWithTheirCause) {
  accept(with_flags(flag::kFrames));
  write_chunk(whole(0, "a"));
  write_chunk(GetParam().first());
  EXPECT_THAT(lengths(), ElementsAre(1));
  EXPECT_THAT(stream.outcome()->error().cause, HasSubstr(GetParam().second));
}

INSTANTIATE_TEST_SUITE_P(
    Chunks, BadFrames,
    testing::Values(
        BadFrames::ParamType{[] { return pattern(40); }, "at byte 40 of the stream, a fragment of"},
        BadFrames::ParamType{[] { return pattern(8); }, "runs past the end of its chunk"},
        BadFrames::ParamType{[] { return whole(0, "b"); }, "the count of frames"},
        BadFrames::ParamType{[] { return whole(1, "b", 5); }, "the count of frames"}));

TEST_F(Frames, ThePatternHasManyLengthsOnFourChannels) {
  stream = must(pc.start_receive(kOtherPc, {}));
  wire.run_for(1ms);
  link = must(sender.accept({.qp = {.app = App::send_frames(1 << 20)}}));
  std::set<std::size_t> sizes;
  std::set<unsigned> channels;
  while (!stream.ended()) {
    const Chunk chunk = must(stream.next(1s));
    for (const Frame& frame : chunk.frames()) {
      EXPECT_EQ(find_frame_pattern_fault(frame), std::nullopt);
      sizes.insert(frame.data.size());
      channels.insert(frame.channel);
    }
  }
  EXPECT_GT(sizes.size(), 100U);
  EXPECT_EQ(*sizes.begin(), 1U);
  EXPECT_GT(*sizes.rbegin(), 2U << 16U);
  EXPECT_THAT(channels, ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(link->app_status().stream->bytes, stream.status().bytes);
}

}  // namespace
}  // namespace fpgacm
