// Frames one at a time, which stay right for as long as Python keeps them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "bindings/python/chunks.hpp"

namespace fpgacm::python {

[[noreturn]] inline void refuse_plain_bytes() {
  fail({ErrorCode::kUnsupported, "this stream is of plain bytes, and has no frames",
        "Iterate over the stream itself, or have the board send frames"});
}

/// The frames that end in a chunk, or in a part of a file.
struct FramePiece {
  std::shared_ptr<const void> owner{};    ///< Of `frames`, and of the data that is not in a ring.
  std::shared_ptr<SharedChunk> lender{};  ///< If `bytes` are in a ring.
  Bytes bytes{};
  std::span<const Frame> frames{};
  std::uint64_t offset = 0;
  std::vector<PythonGap> gaps{};

  /// Otherwise it was joined from fragments.
  [[nodiscard]] bool holds(const Frame& frame) const {
    return std::greater_equal{}(frame.data.data(), bytes.data()) &&
           std::less{}(frame.data.data(), bytes.data() + bytes.size());
  }
  [[nodiscard]] std::size_t place_of(const Frame& frame) const {
    return static_cast<std::size_t>(frame.data.data() - bytes.data());
  }
};

inline FramePiece piece_of(SharedChunk& shared) {
  return {.owner = shared.chunk,
          .lender = shared.shared_from_this(),
          .bytes = shared.bytes(),
          .frames = shared.chunk ? shared.chunk->frames() : std::span<const Frame>{},
          .offset = shared.offset,
          .gaps = shared.gaps};
}

/// For a ring that the board may write over at any time. Frames that it has are left out, and the
/// stream then tells of them in a gap.
inline FramePiece checked_copy_of(FramePiece piece) {
  struct Copy {
    std::shared_ptr<const void> joined;
    std::vector<std::uint8_t> bytes;
    std::vector<Frame> frames;
  };
  const auto copy = std::make_shared<Copy>(Copy{piece.owner,
                                                {piece.bytes.begin(), piece.bytes.end()},
                                                {piece.frames.begin(), piece.frames.end()}});
  if (!piece.lender->give_back()) copy->frames.clear();
  for (Frame& frame : copy->frames) {
    if (piece.holds(frame))
      frame.data = Bytes{copy->bytes}.subspan(piece.place_of(frame), frame.data.size());
  }
  return {copy, nullptr, copy->bytes, copy->frames, piece.offset, std::move(piece.gaps)};
}

/// It holds neither the ring nor its neighbours' data, so any number may be kept.
class SharedFrame {
 public:
  SharedFrame(const FramePiece& piece, const Frame& frame)
      : tag(frame.tag), number(frame.number), channel(frame.channel), data_{frame.data} {
    if (!piece.holds(frame)) {
      joined_ = piece.owner;
    } else if (!piece.lender) {
      data_.move_out();
    } else if (piece.lender->given_back) {
      data_.why_gone = SharedChunk::kGivenBack;
    } else {
      piece.lender->kept.insert(&data_);
      data_.lender = piece.lender.get();
    }
  }
  SharedFrame(const SharedFrame&) = delete;
  SharedFrame& operator=(const SharedFrame&) = delete;
  ~SharedFrame() {
    if (data_.lender != nullptr) data_.lender->kept.erase(&data_);
  }

  [[nodiscard]] Viewed viewed() const { return {data_.bytes, data_.lender, data_.why_gone}; }

  std::uint64_t tag;
  std::uint64_t number;
  std::uint16_t channel;
  std::vector<PythonGap> gaps;
  std::uint64_t turn = 0;  ///< Its place among those that its cursor has given.
  std::size_t offers = 0;

 private:
  KeptBytes data_;
  std::shared_ptr<const void> joined_;
};

/// Where a stream or a file has got to, which outlasts each loop. The GIL guards it.
class FrameCursor {
 public:
  [[nodiscard]] bool has_more() const {
    return !lost_.empty() || next_frame_ < piece_.frames.size() || next_gap_ < piece_.gaps.size();
  }

  void load(FramePiece piece) {
    piece_ = std::move(piece);
    next_frame_ = next_gap_ = 0;
  }

  void load(SharedChunk& chunk, const StreamStatus& status) {
    load(status.free_running ? checked_copy_of(piece_of(chunk)) : piece_of(chunk));
    if (piece_.lender && !piece_.frames.empty()) held_.push_back({piece_.lender, passed_});
    most_held_ = status.ring_size / 2;
    passed_ += std::max<std::uint64_t>(
        {piece_.bytes.size(), status.room_per_chunk, most_held_ / kMostChunksHeld});
    // Reconnection waits for the whole ring.
    if (std::ranges::none_of(piece_.gaps, is_break)) return;
    for (const Held& each : held_) each.chunk->give_back();
  }

  /// The next of those that come before the next frame.
  std::optional<PythonGap> take_gap() {
    if (!lost_.empty() || next_gap_ == piece_.gaps.size() || !is_due(piece_.gaps[next_gap_]))
      return std::nullopt;
    const PythonGap& gap = piece_.gaps[next_gap_];
    note_for_frame(gap);
    next_number_ = is_break(gap) ? 0 : next_number_ + gap.frames;
    ++next_gap_;
    return gap;
  }

  /// Once `take_gap` has no more. Null if the piece has none.
  std::shared_ptr<SharedFrame> take_frame() {
    if (!lost_.empty()) return std::move(lost_.extract(lost_.begin()).mapped());
    if (next_frame_ == piece_.frames.size()) return nullptr;
    auto frame = std::make_shared<SharedFrame>(piece_, piece_.frames[next_frame_]);
    frame->gaps = std::exchange(for_frame_, {});
    frame->turn = turns_++;
    next_number_ = frame->number + 1;
    ++next_frame_;
    return frame;
  }

  /// Python has lost it before any use.
  void take_back(const std::shared_ptr<SharedFrame>& frame) {
    if (++frame->offers < kMostOffers) lost_.emplace(frame->turn, frame);
  }

  /// Before a wait for the next chunk. The latest frame is still in the loop's variable, and its
  /// chunk is kept while there is room, which spares a copy.
  void make_room() {
    load({});
    for (const Held& each : held_) {
      const bool spares_copy = &each == &held_.back() && !each.chunk->kept.empty() && !is_old(each);
      if (each.chunk->views == 0 && !spares_copy) each.chunk->give_back();
    }
    std::erase_if(
        held_, [](const Held& each) { return each.chunk->given_back && each.chunk->views == 0; });
    if (held_.empty() || !is_old(held_.front())) return;
    fail({ErrorCode::kExhausted,
          fmt::format(
              "a view of a frame in the chunk at offset {} is still in use, and holds up the ring",
              held_.front().chunk->offset),
          "Keep the frame itself or a copy, and drop the view. If frames are longer than half of "
          "ring_size, raise that"});
  }

  /// Chunks that have views are then given back as those go.
  void let_go() {
    if (held_.empty() && !piece_.owner) return;
    load({});
    held_.clear();
  }

 private:
  static constexpr std::uint64_t kMostChunksHeld = 1024;
  static constexpr std::size_t kMostGapsOfFrame = 256;

  struct Held {
    std::shared_ptr<SharedChunk> chunk;
    std::uint64_t passed_before = 0;
  };

  static bool is_break(const PythonGap& gap) { return gap.cause == to_string(Gap::Cause::kBreak); }

  [[nodiscard]] bool is_old(const Held& held) const {
    return passed_ - held.passed_before >= most_held_;
  }

  [[nodiscard]] bool is_due(const PythonGap& gap) const {
    if (gap.offset <= piece_.offset || next_frame_ == piece_.frames.size()) return true;
    const Frame& frame = piece_.frames[next_frame_];
    if (piece_.holds(frame)) return gap.offset < piece_.offset + piece_.place_of(frame);
    // A joined frame has no place, and its number shows whether others are missing before it.
    return frame.number != next_number_;
  }

  /// A board that only drops frames must not fill our memory.
  void note_for_frame(const PythonGap& gap) {
    if (for_frame_.size() >= kMostGapsOfFrame) {
      const auto like =
          std::ranges::find(for_frame_.rbegin(), for_frame_.rend(), gap.cause, &PythonGap::cause);
      if (like != for_frame_.rend()) {
        like->length += gap.length;
        like->frames += gap.frames;
        return;
      }
    }
    for_frame_.push_back(gap);
  }

  FramePiece piece_;
  std::size_t next_frame_ = 0;
  std::size_t next_gap_ = 0;
  std::uint64_t next_number_ = 0;
  std::uint64_t turns_ = 0;
  std::vector<PythonGap> for_frame_;
  std::map<std::uint64_t, std::shared_ptr<SharedFrame>> lost_;  ///< By turn.
  std::vector<Held> held_;                                      ///< From the oldest.
  std::uint64_t passed_ = 0;                                    ///< Bytes of the ring, in all.
  std::uint64_t most_held_ = 0;
};

/// Python's Frame: one offer of a SharedFrame.
class OfferedFrame {
 public:
  explicit OfferedFrame(std::shared_ptr<SharedFrame> shared, std::weak_ptr<FrameCursor> cursor = {})
      : shared_(std::move(shared)), cursor_(std::move(cursor)) {}
  OfferedFrame(const OfferedFrame&) = delete;
  OfferedFrame& operator=(const OfferedFrame&) = delete;
  ~OfferedFrame() {
    if (claim_.was_lost()) give_again();
  }

  const SharedFrame& see() {
    claim_.use();
    return *shared_;
  }
  Viewed viewed() { return see().viewed(); }

  void give_again() {
    const auto cursor = std::exchange(cursor_, {}).lock();
    if (cursor && !claim_.is_used()) cursor->take_back(shared_);
  }

 private:
  std::shared_ptr<SharedFrame> shared_;
  std::weak_ptr<FrameCursor> cursor_;
  Claim claim_;
};

}  // namespace fpgacm::python
