// The stream's sender, against a receiver that knows only docs/wire-formats.md and the two records.
#include "fpga_ref/data/stream_sender.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "mad/random.hpp"

namespace fpgacm::ref {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t kRingAddress = 0x7f12'ffff'0000;
constexpr std::uint64_t kGiB = std::uint64_t{1} << 30U;

mad::BufferRecord ring_of(std::uint64_t length, std::uint64_t slot_shift, bool takes_flags = true) {
  return {.stream_version = 2,
          .takes_flags = takes_flags,
          .slot_shift = static_cast<std::uint8_t>(slot_shift),
          .address = kRingAddress,
          .length = length,
          .rkey = 9};
}

class Stream {
 public:
  explicit Stream(const mad::BufferRecord& ring, const StreamTraits& traits = {},
                  QpType type = QpType::kRc)
      : sender(ring, type, traits),
        answer(sender.announcement(traits)),
        size(ring.length >> ring.slot_shift << ring.slot_shift),
        longest(std::uint64_t{1} << (answer.has_flags ? answer : ring).slot_shift),
        is_packed_(answer.has_flags && (answer.rkey & 1U) != 0),
        chunk_(longest) {
    EXPECT_EQ(StreamSender::find_fault(ring, type), nullptr);
  }

  void write(std::uint64_t length) {
    const Work work = sender.write(MutableBytes{chunk_}.first(length));
    const std::uint64_t place = used_ % size;
    ASSERT_EQ(work.remote_address, kRingAddress + place);
    ASSERT_EQ(work.immediate, chunks_++);
    ASSERT_EQ(work.rkey, 9U);
    ASSERT_LE(place + length, size);
    const std::uint64_t left = size - place - length;
    used_ += !is_packed_ ? longest : left < longest ? length + left : length;
    if (answer.free_running) return;
    // Chunks go round in order, so the oldest is the first that one could reach.
    if (!held_.empty()) {
      const Held& oldest = held_.front();
      ASSERT_TRUE(place + length <= oldest.place || place >= oldest.place + oldest.length);
    }
    held_.push_back({place, length, used_});
    held_bytes += length;
    ASSERT_LE(used_ - given_back_, size);
  }

  template <class Length>
  void fill(Length length) {
    while (sender.has_room() && !testing::Test::HasFailure()) write(length());
  }

  /// Gives back up to so many chunks, in one credit.
  void give_back(std::size_t count) {
    const std::uint64_t before = given_back_;
    for (; count > 0 && !held_.empty() && held_.front().used - before < 2 * kGiB; --count) {
      given_back_ = held_.front().used;
      held_bytes -= held_.front().length;
      held_.pop_front();
    }
    ASSERT_TRUE(sender.take_credit(credit()));
    ASSERT_EQ(sender.in_use(), used_ - given_back_);
  }

  [[nodiscard]] std::uint32_t credit() const {
    return static_cast<std::uint32_t>(is_packed_ ? given_back_ : given_back_ / longest);
  }
  [[nodiscard]] std::uint64_t used() const { return used_; }
  [[nodiscard]] std::size_t held_chunks() const { return held_.size(); }

  StreamSender sender;
  mad::BufferRecord answer;
  std::uint64_t size;
  std::uint64_t longest;
  std::uint64_t held_bytes = 0;

 private:
  struct Held {
    std::uint64_t place, length, used;
  };

  bool is_packed_;
  std::vector<std::uint8_t> chunk_;
  std::deque<Held> held_;
  std::uint64_t used_ = 0, given_back_ = 0;
  std::uint32_t chunks_ = 0;
};

class RefSender : public testing::Test {
 protected:
  std::uint64_t from_1_to(std::uint64_t most) {
    const std::uint64_t high = random_.next();
    return 1 + (high << 32U | random_.next()) % most;
  }

 private:
  mad::Random random_{19};
};

TEST_F(RefSender, NeverWritesOverWhatIsNotCredited) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    const std::uint64_t shift = 7 + from_1_to(4);
    const std::uint64_t length = ((7 + from_1_to(6)) << shift) + from_1_to(255);
    Stream stream{ring_of(length, shift, round % 4 != 0),
                  {.longest_chunk = static_cast<std::uint32_t>(from_1_to(4096))}};
    const std::uint64_t most = round % 2 == 0 ? stream.longest : from_1_to(stream.longest);
    while (stream.used() < 4 * stream.size && !HasFailure()) {
      stream.fill([&] { return from_1_to(8) == 1 ? stream.longest : from_1_to(most); });
      // A receiver owes a credit only for an eighth of the ring, so more than that must be out.
      ASSERT_GT(stream.sender.in_use(), stream.size / 8 * 7);
      stream.give_back(from_1_to(stream.held_chunks()));
    }
  }
}

TEST_F(RefSender, AStalledRingIsNineTenthsDataWhateverTheChunks) {
  for (const std::uint64_t length : {1U, 7U, 100U, 129U, 255U, 256U, 0U}) {
    Stream stream{ring_of(64 * 256, 8)};
    for (int stall = 0; stall < 8; ++stall) {
      stream.fill([&] { return length == 0 ? from_1_to(256) : length; });
      EXPECT_GE(stream.held_bytes * 10, stream.size * 9) << length;
      stream.give_back(from_1_to(stream.held_chunks()));
    }
  }
}

TEST_F(RefSender, CreditsWrapInRingsBelowAndAbove4GiB) {
  for (const std::uint64_t size : {kGiB / 16, 4 * kGiB, 13 * kGiB}) {
    Stream stream{ring_of(size, 20)};
    while (stream.used() < 30 * kGiB && !HasFailure()) {
      stream.fill([&] { return stream.longest + 1 - from_1_to(1000); });
      ASSERT_GE(stream.held_bytes * 10, size * 9);
      stream.give_back(from_1_to(stream.held_chunks()));
    }
  }
}

TEST_F(RefSender, RefusesACreditThatGoesBackOrFreesTooMuch) {
  for (const bool takes_flags : {false, true}) {
    for (const std::uint64_t size : {kGiB / 16, 5 * kGiB}) {
      Stream stream{ring_of(size, 20, takes_flags)};
      stream.fill([&] { return stream.longest; });
      stream.give_back(3);
      EXPECT_FALSE(stream.sender.take_credit(stream.credit() - 1));
      EXPECT_FALSE(stream.sender.take_credit(stream.credit() + 0x8000'0000U));
      for (int i = 0; i < 3; ++i) stream.give_back(stream.held_chunks());
      EXPECT_EQ(stream.sender.in_use(), 0U);
      EXPECT_FALSE(stream.sender.take_credit(stream.credit() + 1));
      EXPECT_TRUE(stream.sender.take_credit(stream.credit()));
    }
  }
}

TEST_F(RefSender, RunningFreeItCutsTheRingByItsOwnChunks) {
  for (const auto& [asked, slot] :
       {std::pair{1U, 256U}, {256U, 256U}, {257U, 512U}, {4096U, 4096U}, {~0U, 4096U}}) {
    Stream stream{ring_of(9 * 4096 + 600, 12), {.longest_chunk = asked}, QpType::kUc};
    EXPECT_EQ(stream.longest, slot);
    EXPECT_EQ(stream.answer.flags(), mad::stream_flag::kNoCrc);
    while (stream.used() < 3 * stream.size && !HasFailure())
      stream.write(64 + from_1_to(slot - 64));
    EXPECT_TRUE(stream.sender.has_room());
    EXPECT_FALSE(stream.sender.take_credit(1));
  }
}

TEST_F(RefSender, ReportsConfirmACreditThatFreesNothing) {
  Stream stream{ring_of(8 * 4096, 12)};
  const auto saw_stop = [&] {
    mad::Octets<mad::ChunkHeader::kSize> room{};
    return mad::decode_at<mad::ChunkHeader>(stream.sender.report(room).local).saw_stop;
  };
  stream.write(10);
  ASSERT_TRUE(stream.sender.take_credit(10));
  EXPECT_FALSE(saw_stop());
  ASSERT_TRUE(stream.sender.take_credit(10));
  EXPECT_TRUE(saw_stop());
}

TEST_F(RefSender, RefusesARingOrStaysInsideIt) {
  int taken = 0;
  for (int round = 0; round < 5000; ++round) {
    const auto any = [&] { return from_1_to(UINT64_MAX) >> (from_1_to(64) - 1); };
    mad::BufferRecord ring = ring_of(any(), from_1_to(32) - 1, round % 2 == 0);
    ring.address = ~any();
    if (StreamSender::find_fault(ring, QpType::kRc) != nullptr) continue;
    ++taken;
    ASSERT_GE(ring.address + (ring.length - 1), ring.address);
    StreamSender sender{ring, QpType::kRc, {}};
    std::vector<std::uint8_t> chunk(200);
    for (int i = 0; i < 30; ++i) {
      static_cast<void>(sender.take_credit(static_cast<std::uint32_t>(any())));
      if (!sender.has_room()) continue;
      ASSERT_LE(sender.write(chunk).remote_address - ring.address, ring.length - chunk.size());
    }
  }
  EXPECT_GT(taken, 200);
  EXPECT_THAT(StreamSender::find_fault(ring_of(0, 8), QpType::kRc), HasSubstr("too small"));
  EXPECT_THAT(StreamSender::find_fault(ring_of(UINT64_MAX, 8), QpType::kRc),
              HasSubstr("last address"));
}

}  // namespace
}  // namespace fpgacm::ref
