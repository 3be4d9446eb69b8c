// Streams of frames on a bad wire, from a source that pauses and drops, to a reader that stalls.
// Each frame is given whole and right, or counted as missing.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <exception>
#include <optional>
#include <utility>

#include "host/api/access.hpp"
#include "robustness/setting.hpp"
#include "robustness/stream_boards.hpp"
#include "robustness/stream_reader.hpp"
#include "text/format.hpp"

namespace fpgacm::test {
namespace {

struct FrameCounts {
  std::uint64_t whole = 0;
  std::uint64_t dropped = 0;
  std::uint64_t lost = 0;
};

class FrameRun {
 public:
  explicit FrameRun(std::uint64_t seed) : dice_(seed) {
    host::Access::seed(embedded_, seed);
    plan_.options.max_bytes.reset();
    plan_.options.duration.reset();
    plan_.options.reconnect = false;
    plan_.options.allow_gaps = false;
    pc_ = must(embedded_.add_host(Guid{0x0002c90300000010}));
    board_ = must(embedded_.add_host(kStreamBoard));
    must(board_->listen(kDefaultService));
    stream_ = must(pc_->start_receive(kStreamBoard, plan_.options));
  }

  FrameCounts run() {
    constexpr unsigned kMostSteps = 20'000;
    for (unsigned step = 0; !verdict_; ++step) {
      insist(step < kMostSteps, "the stream does not end");
      for (unsigned i = dice_.below(8); i > 0; --i) write();
      if (step % 64 < plan_.stalls_from.value_or(63) + 1) read();
      fabric_.run_for(std::chrono::microseconds{dice_.pick({0, 10, 3000, 30'000})});
    }
    keep_at_most(0);
    check_counts();
    return counts_;
  }

 private:
  static constexpr std::uint64_t kFrames = 60;

  [[nodiscard]] Bytes data_of(std::uint64_t number) const {
    const std::array<std::size_t, 4> longest{1, 50, plan_.options.slot_size,
                                             plan_.options.ring_size};
    Dice dice{number};
    return content(number, 1 + dice.below(longest.at(dice.below(longest.size()))));
  }

  void write() {
    if (!writer_) {
      if (auto accepted = board_->send({.frames = true}, {})) writer_ = std::move(*accepted);
    } else if (made_ >= kFrames) {
      static_cast<void>(writer_->finish({}));
    } else if (dice_.one_in(plan_.skip_odds * 4)) {
      const std::uint32_t count = 1 + dice_.below(3);
      if (!writer_->drop_frames(count)) return;
      made_ += count;
      dropped_ += count;
    } else if (writer_->write_frame(static_cast<std::uint16_t>(made_ % 7), ~made_, data_of(made_),
                                    {})) {
      ++made_;
    }
  }

  void read() {
    for (unsigned i = 0; i < plan_.reads_a_step && !verdict_; ++i) {
      Result<Chunk> chunk = stream_->next({});
      if (stream_->ended()) verdict_ = chunk ? Result<>{} : chunk.error();
      if (!chunk) return keep_at_most(0);
      for (const Gap& gap : chunk->gaps()) {
        (gap.cause == Gap::Cause::kDropped ? counts_.dropped : counts_.lost) += gap.frames;
      }
      for (const Frame& frame : chunk->frames()) {
        insist(frame.number >= next_, "a frame came twice, or out of order");
        next_ = frame.number + 1;
      }
      kept_.push_back(std::move(*chunk));
      keep_at_most(plan_.kept_chunks);
    }
  }

  void keep_at_most(std::size_t count) {
    for (; kept_.size() > count; kept_.pop_front()) {
      Chunk& chunk = kept_.front();
      const bool are_right = std::ranges::all_of(chunk.frames(), [&](const Frame& frame) {
        return frame.tag == ~frame.number && frame.channel == frame.number % 7 &&
               std::ranges::equal(frame.data, data_of(frame.number));
      });
      if (!chunk.give_back()) continue;
      insist(are_right, "a frame that counts as whole is wrong");
      counts_.whole += chunk.frames().size();
    }
  }

  void check_counts() const {
    const StreamStatus status = stream_->status();
    insist(status.frames == counts_.whole && status.dropped_frames == counts_.dropped &&
               status.lost_frames == counts_.lost,
           "the status disagrees with what the reader was told");
    const std::uint64_t known = counts_.whole + counts_.dropped + counts_.lost;
    insist(known >= next_, "a frame was passed over, and no gap says so");
    insist(known <= made_ + 1 && counts_.dropped <= dropped_, "more is counted than was made");
    if (*verdict_)
      insist(counts_.whole == made_ && made_ >= kFrames, "success, with frames missing");
    if (plan_.flow != Flow::kCredits || !plan_.spares_the_wire()) return;
    insist(counts_.dropped == dropped_ && counts_.whole == made_ - dropped_,
           "with credits, the counts are not the source's");
    insist(static_cast<bool>(*verdict_) == (dropped_ == 0),
           "the verdict does not follow from the drops");
  }

  Dice dice_;
  StreamPlan plan_{dice_};
  EmbeddedFabric embedded_;
  fabric::Fabric& fabric_ = host::Access::fabric(embedded_);
  StreamWire wire_{fabric_, plan_, dice_};
  std::optional<Host> pc_;
  std::optional<Host> board_;
  std::optional<StreamWriter> writer_;
  std::optional<Stream> stream_;
  std::deque<Chunk> kept_;
  std::optional<Result<>> verdict_;
  std::uint64_t made_ = 0;
  std::uint64_t dropped_ = 0;
  std::uint64_t next_ = 0;
  FrameCounts counts_;
};

TEST(FrameSimulation, EachFrameIsWholeOrCountedAsMissing) {
  const std::uint64_t first = setting("FPGACM_SIM_SEED", 1);
  const std::uint64_t runs = setting("FPGACM_SIM_STREAMS", 100);
  FrameCounts all;
  for (std::uint64_t seed = first; seed < first + runs; ++seed) {
    try {
      const FrameCounts counts = FrameRun{seed}.run();
      all = {all.whole + counts.whole, all.dropped + counts.dropped, all.lost + counts.lost};
    } catch (const std::exception& fault) {
      ADD_FAILURE() << fault.what() << ". FPGACM_SIM_SEED=" << seed;
    }
  }
  fmt::print("{} streams: {} frames whole, {} dropped, {} lost\n", runs, all.whole, all.dropped,
             all.lost);
  if (runs >= 100) {
    EXPECT_GT(std::min({all.whole, all.dropped, all.lost}), 0U);
  }
}

}  // namespace
}  // namespace fpgacm::test
