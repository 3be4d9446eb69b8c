// Chunks, with their gaps and frames: those of a stream, and those of a file.
#include "bindings/c/chunk.hpp"

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "bindings/c/call.hpp"
#include "recording/read/frame_file.hpp"

using namespace fpgacm;
using namespace fpgacm::c_api;

struct fpgacm_frame_file {
  recording::FrameFile file;
  std::shared_ptr<const recording::FilePiece> unlent{};  ///< For want of memory to lend it.
};

namespace {

static_assert(FPGACM_GAP_OVERRUN == static_cast<int>(Gap::Cause::kOverrun) &&
              FPGACM_GAP_BREAK == static_cast<int>(Gap::Cause::kBreak) &&
              FPGACM_GAP_DROPPED == static_cast<int>(Gap::Cause::kDropped));

/// The caller's view of a chunk, with what that points into.
class LentChunk : public fpgacm_chunk {
 public:
  LentChunk(Chunk chunk, bool has_frames)
      : fpgacm_chunk{.offset = chunk.offset(),
                     .ring_offset = chunk.ring_offset(),
                     .has_immediate = chunk.immediate().has_value(),
                     .immediate = chunk.immediate().value_or(0)},
        chunk_(std::move(chunk)),
        has_frames_(has_frames) {
    show(chunk_->bytes(), chunk_->gaps(), chunk_->frames());
  }

  explicit LentChunk(std::shared_ptr<const recording::FilePiece> piece)
      : fpgacm_chunk{.offset = piece->offset}, piece_(std::move(piece)) {
    show(piece_->bytes, piece_->gaps, piece_->batch.frames);
  }

  bool has_frames() const { return has_frames_; }
  const std::vector<fpgacm_frame>& frames() const { return frames_; }
  bool give_back() const { return !chunk_ || chunk_->give_back(); }

 private:
  void show(Bytes bytes, std::span<const Gap> all_gaps, std::span<const Frame> all_frames) {
    data = bytes.data();
    size = bytes.size();
    gaps_.resize(all_gaps.size());
    for (std::size_t i = gaps_.size(); i-- > 0;) {
      const Gap& gap = all_gaps[i];
      gaps_[i] = {
          gaps,      gap.why.c_str(), gap.offset, gap.length, static_cast<uint32_t>(gap.cause),
          gap.frames};
      gaps = &gaps_[i];
    }
    frames_.reserve(all_frames.size());
    for (const Frame& each : all_frames)
      frames_.push_back(
          {each.data.data(), each.data.size(), each.tag, each.number, each.channel, 0});
  }

  mutable std::optional<Chunk> chunk_;  ///< It is the view that is const.
  std::shared_ptr<const recording::FilePiece> piece_;
  bool has_frames_ = true;
  std::vector<fpgacm_gap> gaps_;
  std::vector<fpgacm_frame> frames_;
};

}  // namespace

const fpgacm_chunk* c_api::lend_chunk(Chunk chunk, bool has_frames) {
  return new LentChunk{std::move(chunk), has_frames};
}

fpgacm_code fpgacm_chunk_give_back(const fpgacm_chunk* chunk, fpgacm_error* error) {
  return call(error, {{"chunk", chunk}}, [&]() -> fpgacm_code {
    const std::unique_ptr<const LentChunk> lent{static_cast<const LentChunk*>(chunk)};
    if (lent->give_back()) return FPGACM_OK;
    return tell(error, FPGACM_OVERWRITTEN, "the board wrote over the chunk while it was lent",
                "Discard what was read. Give chunks back sooner, or raise ring_size");
  });
}

fpgacm_code fpgacm_chunk_get_frames(const fpgacm_chunk* chunk, const fpgacm_frame** frames,
                                    uint64_t* count, fpgacm_error* error) {
  return call(error, {{"chunk", chunk}, {"frames", cleared(frames)}, {"count", count}},
              [&]() -> fpgacm_code {
                const auto& lent = *static_cast<const LentChunk*>(chunk);
                *frames = lent.frames().data();
                *count = lent.frames().size();
                if (lent.has_frames()) return FPGACM_OK;
                return tell(error, FPGACM_ERROR_UNSUPPORTED,
                            "this stream is of plain bytes, and has no frames",
                            "Use the chunk's data, or have the board send frames");
              });
}

fpgacm_code fpgacm_frame_file_open(const char* path, uint32_t allow_gaps, fpgacm_frame_file** file,
                                   fpgacm_error* error) {
  return call(error, {{"path", path}, {"file", cleared(file)}}, [&] {
    if (allow_gaps > 1)
      return tell(error, FPGACM_ERROR_INVALID_ARGUMENT, "allow_gaps must be 0 or 1");
    return hand_over(recording::FrameFile::open(path, allow_gaps != 0), file, error);
  });
}

fpgacm_code fpgacm_frame_file_next(fpgacm_frame_file* file, const fpgacm_chunk** chunk,
                                   fpgacm_error* error) {
  return call(error, {{"file", file}, {"chunk", cleared(chunk)}}, [&]() -> fpgacm_code {
    while (!file->unlent) {
      const auto next = file->file.next();
      if (!next && next.error().code == ErrorCode::kCancelled) continue;
      if (!next) return tell(error, next.error());
      if (!*next) return tell(error, FPGACM_END, "the file has ended");
      file->unlent = *next;
    }
    *chunk = new LentChunk{file->unlent};
    file->unlent.reset();
    return FPGACM_OK;
  });
}

void fpgacm_frame_file_close(fpgacm_frame_file* file) { delete file; }
