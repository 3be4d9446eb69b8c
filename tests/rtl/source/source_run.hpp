// fpgacm_source between a source that pauses and bursts, and a sender that stalls.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <fpgacm/frames.hpp>

#include "rtl/circuits.hpp"

namespace fpgacm::board {

struct SourceForm {
  std::size_t lanes = 0;
  bool has_frames = false;
  bool never_waits = false;
  bool has_own_clock = false;
};

/// Those of source_bench.sv.
inline constexpr std::array<SourceForm, 6> kSourceForms{{{1, true, false, false},
                                                         {4, true, true, true},
                                                         {64, true, true, false},
                                                         {2, false, false, true},
                                                         {8, false, true, true},
                                                         {64, false, true, false}}};

class SourceRun {
 public:
  /// In a hundred cycles.
  struct Pace {
    unsigned source = 100;
    unsigned sender = 100;
    std::size_t longest_frame = 200;
  };

  SourceRun(std::size_t form, std::uint64_t seed)
      : form_(kSourceForms.at(form)),
        dice_(seed),
        circuit_(circuit_file("source"), static_cast<int>(seed)) {
    circuit_["form"].set(form);
    main_ticks_.set(1);
    source_ticks_.set(1);
    s_rst_.set(1);
    circuit_.reset();
    s_rst_.set(0);
  }

  /// One host's stream, which is cut off unless it `drains`. It throws at a fault, and otherwise
  /// says how much was dropped.
  std::uint64_t stream(const Pace& pace, unsigned cycles, bool drains) {
    pace_ = pace;
    room_ = dice_.one_of<std::size_t>({192, 1024, 4032, 4096});
    circuit_["chunk_room"].set(room_);
    runs_.set(0);
    run(100);
    stream_ = {.drops_before = circuit_["drops"].get()};
    runs_.set(1);
    for (unsigned i = 0; i < cycles; i += kBurst) {
      stalls_ = pace.sender < 100 && dice_.chance(20);
      run(kBurst);
    }
    stalls_ = false;
    if (drains) drain();
    return stream_.dropped;
  }

 private:
  static constexpr unsigned kBurst = 500;
  static constexpr unsigned kCyclesAUnit = 16;  // Of `now`.
  static constexpr unsigned kFlushCycles = kCyclesAUnit << 4U;
  static constexpr std::size_t kSegmentBytes = 1920;

  struct Made {
    Buffer data;
    std::uint64_t tag = 0;
    std::uint16_t channel = 0;
  };
  struct Stream {
    std::uint64_t drops_before = 0;
    std::vector<Made> frames;
    Buffer bytes;
    Buffer chunk;
    FrameReader reader;
    std::uint64_t arrived = 0;  ///< These two are frames, or else bytes.
    std::uint64_t dropped = 0;
    bool is_ending = false;
    bool has_ended = false;
    bool end_arrived = false;
  };

  static void insist(bool holds, const char* otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
  }

  // The source falls silent. What it made, or the news of its loss, must then leave in time.
  void drain() {
    stream_.is_ending = true;
    ends_with_tlast_ = dice_.chance(50);
    for (unsigned i = 0; valid_ || offset_ > 0 || must_still_end(); ++i) {
      insist(i < 1'000'000, "the source is held back for ever");
      cycle();
    }
    stalls_ = true;
    run(50);
    const std::uint64_t counted = circuit_["drops"].get() - stream_.drops_before;
    insist(circuit_["m_dropped"].get() == counted, "the stream's total is wrong");
    stalls_ = false;
    pace_.sender = 100;
    for (quiet_ = 0; quiet_ < 2 * kFlushCycles;) cycle();
    const std::uint64_t made = form_.has_frames ? stream_.frames.size() : stream_.bytes.size();
    insist(stream_.chunk.empty(), "a chunk was not flushed");
    insist(stream_.arrived + stream_.dropped == made, "arrived and dropped are not what was made");
    insist(stream_.end_arrived == stream_.has_ended, "the end was lost");
    insist(counted == stream_.dropped, "the counter is wrong while the sender stalls");
    insist(circuit_["drops"].get() - stream_.drops_before == counted, "a drop was counted twice");
  }

  [[nodiscard]] bool must_still_end() const {
    return !form_.has_frames && ends_with_tlast_ && !stream_.has_ended;
  }

  void run(unsigned cycles) {
    for (unsigned i = 0; i < cycles; ++i) cycle();
  }

  void cycle() {
    const bool main_ticks = !form_.has_own_clock || dice_.chance(80);
    const bool source_ticks = !form_.has_own_clock || dice_.chance(80);
    circuit_.settle();
    main_ticks_.set(main_ticks ? 1 : 0);
    source_ticks_.set(source_ticks ? 1 : 0);
    if (source_ticks && !valid_) offer();
    out_.ready.set(!stalls_ && dice_.chance(pace_.sender) ? 1 : 0);
    circuit_.settle();
    insist(!form_.never_waits || in_.ready, "it is not always ready");
    const bool was_taken = source_ticks && valid_ && in_.ready;
    if (was_taken) note_taken();
    if (main_ticks && runs_ && out_.moves()) take();
    circuit_.clock();
    if (was_taken) valid_.set(0);
    if (source_ticks) s_rst_.set(0);
    if (main_ticks) now_.set(++main_cycles_ / kCyclesAUnit);
    if (main_ticks) ++quiet_;
  }

  void offer() {
    if ((stream_.is_ending && offset_ == 0 && !must_still_end()) || !dice_.chance(pace_.source))
      return;
    if (offset_ > 0 && form_.never_waits && pace_.sender < 100 && dice_.below(2000) == 0) {
      s_rst_.set(1);  // The frame is cut, and so counts as dropped.
      offset_ = 0;
      return;
    }
    if (offset_ == 0) make();
    const std::size_t size = std::min(form_.lanes, next_.data.size() - offset_);
    std::ranges::fill(in_.data.bytes, 0xee);
    std::copy_n(&next_.data[offset_], size, in_.data.bytes.begin());
    in_.keep.set(~0ULL >> (64 - size));
    const bool is_last = offset_ + size == next_.data.size();
    in_.last.set((form_.has_frames ? is_last : stream_.is_ending) ? 1 : 0);
    in_.user.set(offset_ == 0 ? next_.tag : 0);
    dest_.set(offset_ == 0 ? next_.channel : 0);
    valid_.set(1);
  }

  void make() {
    const std::size_t longest = dice_.chance(70) ? form_.lanes * 2 : pace_.longest_frame;
    std::size_t size = 1 + dice_.below(form_.has_frames ? longest : form_.lanes);
    if (!form_.has_frames && !stream_.is_ending) size = form_.lanes;
    next_ = {dice_.bytes(size), dice_.random.next() * 0x1'0000'0001ULL,
             static_cast<std::uint16_t>(dice_.below(1U << 16U))};
  }

  void note_taken() {
    if (streaming_ && runs_ && offset_ == 0) {
      if (form_.has_frames) stream_.frames.push_back(next_);
      stream_.bytes.insert(stream_.bytes.end(), next_.data.begin(), next_.data.end());
      stream_.has_ended = !form_.has_frames && in_.last;
    }
    offset_ += form_.lanes;
    if (offset_ >= next_.data.size()) offset_ = 0;
  }

  // As the sender does.
  void take() {
    quiet_ = 0;
    if (!cut_) {
      const auto size = static_cast<std::ptrdiff_t>(std::popcount(out_.keep.get()));
      stream_.chunk.insert(stream_.chunk.end(), out_.data.bytes.begin(),
                           out_.data.bytes.begin() + size);
      stream_.end_arrived = static_cast<bool>(out_.last);
    }
    if (!cut_ && stream_.chunk.size() < room_ && !stream_.end_arrived) return;
    form_.has_frames ? check_frames() : check_bytes();
    stream_.chunk.clear();
    if (cut_) stream_.dropped += skip_.get();
  }

  void check_bytes() {
    const std::uint64_t offset = stream_.arrived + stream_.dropped;
    insist(offset + stream_.chunk.size() <= stream_.bytes.size() &&
               std::ranges::equal(stream_.chunk,
                                  Bytes{stream_.bytes}.subspan(offset, stream_.chunk.size())),
           "the bytes are not those of their offset");
    stream_.arrived += stream_.chunk.size();
  }

  void check_frames() {
    FrameBatch batch;
    const Result<std::size_t> used = stream_.reader.read(stream_.chunk, batch);
    insist(used && *used == stream_.chunk.size(), "a chunk is not whole fragments");
    for (const MissingFrames& missing : batch.missing) {
      insist(missing.lost == 0 && !missing.is_break, "a frame was lost, and not dropped");
      stream_.dropped += missing.dropped;
    }
    for (const fpgacm::Frame& frame : batch.frames) {
      const Made& made = stream_.frames.at(frame.number);
      insist(std::ranges::equal(frame.data, made.data) && frame.tag == made.tag &&
                 frame.channel == made.channel,
             "a frame is not as it was made");
    }
    for (const Buffer& joined : batch.joined) {
      insist(joined.size() > std::min(room_ - 64, kSegmentBytes), "a short frame was split");
    }
    stream_.arrived += batch.frames.size();
  }

  const SourceForm form_;
  Dice dice_;
  Circuit circuit_;
  const StreamPins in_{circuit_, "s"};
  const StreamPins out_{circuit_, "m"};
  const Pin valid_ = in_.valid, dest_ = circuit_["s_tdest"], s_rst_ = circuit_["s_rst"];
  const Pin cut_ = circuit_["m_cut"], skip_ = circuit_["m_skip"];
  const Pin runs_ = circuit_["runs"], streaming_ = circuit_["streaming"], now_ = circuit_["now"];
  const Pin main_ticks_ = circuit_["main_ticks"], source_ticks_ = circuit_["source_ticks"];

  Pace pace_;
  std::size_t room_ = 0;
  Stream stream_;
  Made next_;
  std::size_t offset_ = 0;  ///< In `next_`.
  std::uint64_t main_cycles_ = 0;
  unsigned quiet_ = 0;  ///< Cycles since the last transfer.
  bool stalls_ = false;
  bool ends_with_tlast_ = false;
};

}  // namespace fpgacm::board
