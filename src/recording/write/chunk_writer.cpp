#include "recording/write/chunk_writer.hpp"

#include <algorithm>

#include <fpgacm/pattern.hpp>

#include "recording/words.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

Result<> verify_frames(const Chunk& chunk) {
  for (const Frame& frame : chunk.frames()) {
    if (auto fault = find_frame_pattern_fault(frame)) {
      return Error{ErrorCode::kProtocol, std::move(*fault),
                   "Compare the board with the pattern of frames in the manual's page on streams"};
    }
  }
  return {};
}

}  // namespace

ChunkWriter::ChunkWriter(Sink& sink, std::string peer, bool verifies_pattern, Tell tell)
    : sink_(sink),
      peer_(std::move(peer)),
      verifies_pattern_(verifies_pattern),
      tell_(std::move(tell)) {}

void ChunkWriter::begin(const StreamStatus& status) {
  runs_free_ = status.free_running;
  has_frames_ = status.has_frames;
}

Result<> ChunkWriter::take(Chunk& chunk) {
  Bytes bytes = chunk.bytes();
  has_had_data_ |= !bytes.empty();
  // A free-running board may write over the chunk at any time, and a file cannot take bytes back.
  if (runs_free_ && !sink_.discards()) {
    copy_.assign(bytes.begin(), bytes.end());
    bytes = copy_;
  }
  Result<> verified = verifies_pattern_ ? verify(chunk, bytes) : Result<>{};
  if (runs_free_ && !chunk.give_back()) {
    bytes = {};
    verified = {};
  }
  const Result<> written = write_around_gaps(chunk, bytes);
  has_failed_ = !written;
  return written ? verified : written;
}

// Only frames that the source dropped can lie inside a chunk.
Result<> ChunkWriter::write_around_gaps(const Chunk& chunk, Bytes bytes) {
  std::uint64_t offset = chunk.offset();
  for (const Gap& gap : chunk.gaps()) {
    const std::size_t ahead =
        std::min<std::uint64_t>(gap.offset - std::min(gap.offset, offset), bytes.size());
    if (auto written = write(bytes.first(ahead), 0); !written) return written;
    bytes = bytes.subspan(ahead);
    offset += ahead;
    if (auto noted = note(gap); !noted) return noted;
  }
  return write(bytes, std::min(chunk.unfinished_size(), bytes.size()));
}

Result<> ChunkWriter::write(Bytes bytes, std::size_t unfinished_size) {
  if (has_frames_) return frames_.take(bytes, unfinished_size);
  while (!bytes.empty()) {
    const std::size_t length = std::min<std::uint64_t>(sink_.room(), bytes.size());
    if (auto done = length == 0 ? sink_.rotate() : sink_.write(bytes.first(length)); !done)
      return done;
    bytes = bytes.subspan(length);
  }
  return {};
}

Result<> ChunkWriter::note(const Gap& gap) {
  if (auto written = frames_.note_gap(); !written) return written;
  if (gap.cause == Gap::Cause::kBreak) connection_offset_ = gap.offset;
  tell_({.kind = RecorderEvent::Kind::kGap,
         .words = fmt::format("{}: {} (at byte {} of the file)", peer_,
                              gap_in_words(gap, runs_free_), sink_.file_offset()),
         .gap = gap});
  return sink_.note(gap);
}

Result<> ChunkWriter::end(Result<> outcome) {
  if (!has_frames_ || !has_had_data_ || has_failed_) return outcome;
  const bool was_cut = !outcome && outcome.error().code != ErrorCode::kIncomplete;
  const Result<std::size_t> left_out = frames_.end(was_cut);
  if (!left_out) return outcome ? left_out.error() : outcome;
  if (*left_out > 0) {
    tell_({RecorderEvent::Kind::kNote,
           fmt::format("the stop came {} bytes into a frame of {}, which is left out", *left_out,
                       peer_)});
  }
  return outcome;
}

Result<> ChunkWriter::verify(const Chunk& chunk, Bytes bytes) const {
  if (has_frames_) return verify_frames(chunk);
  const std::uint64_t offset = chunk.offset();
  const std::uint64_t place = offset - connection_offset_;
  const std::optional<std::size_t> fault = find_pattern_fault(place, bytes);
  if (!fault) return {};
  return Error{ErrorCode::kProtocol,
               fmt::format("byte {} of the stream is {:#04x}, and the pattern has {:#04x} there",
                           offset + *fault, bytes[*fault], pattern_byte(place + *fault)),
               "The pattern is 64-bit little-endian counters from 0: check the board's byte order"};
}

}  // namespace fpgacm::recording
