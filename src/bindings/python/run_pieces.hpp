// A run's frames with its gaps between them, as a FrameCursor takes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include <fpgacm/run.hpp>

#include "bindings/python/frame_loop.hpp"

namespace fpgacm::python {

class RunFramePieces {
 public:
  explicit RunFramePieces(std::shared_ptr<const Run> run) : run_(std::move(run)), frames_(*run_) {}

  /// No gap lies among the frames of one piece.
  FileFrames::Next next() {
    auto read = frames_.next();
    if (!read) return read.error();
    const auto some = std::make_shared<RunFrames::Some>(std::move(*read));
    // With this offset, each gap counts as ahead of the first frame.
    FramePiece piece{some, nullptr, some->data.bytes, some->batch.frames, UINT64_MAX};
    for (; next_gap_ < run_->gaps.size(); ++next_gap_) {
      const RunGap& gap = run_->gaps[next_gap_];
      if (!piece.frames.empty() && is_behind(gap.place, some->place)) break;
      piece.gaps.push_back(python_gap(gap));
    }
    if (piece.frames.empty() && piece.gaps.empty()) return std::optional<FramePiece>{};
    return std::optional{std::move(piece)};
  }

 private:
  static bool is_behind(const RunPlace& a, const RunPlace& b) {
    return std::tie(a.file, a.file_offset) > std::tie(b.file, b.file_offset);
  }

  std::shared_ptr<const Run> run_;
  RunFrames frames_;
  std::size_t next_gap_ = 0;
};

}  // namespace fpgacm::python
