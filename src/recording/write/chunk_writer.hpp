// Takes a stream's chunks to a sink: checks them, and puts each gap in its place among the bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "recording/write/frame_keeper.hpp"
#include "recording/write/sink.hpp"

namespace fpgacm::recording {

class ChunkWriter {
 public:
  ChunkWriter(Sink& sink, std::string peer, bool verifies_pattern, Tell tell);

  /// For each connection.
  void begin(const StreamStatus& status);
  Result<> take(Chunk& chunk);
  /// Takes the stream's outcome, and gives it back unless the last write fails.
  Result<> end(Result<> outcome);

  /// In the stream, of the latest connection's first byte.
  [[nodiscard]] std::uint64_t connection_offset() const { return connection_offset_; }

 private:
  Result<> write_around_gaps(const Chunk& chunk, Bytes bytes);
  Result<> write(Bytes bytes, std::size_t unfinished_size);
  Result<> note(const Gap& gap);
  [[nodiscard]] Result<> verify(const Chunk& chunk, Bytes bytes) const;

  Sink& sink_;
  const std::string peer_;
  const bool verifies_pattern_;
  const Tell tell_;
  FrameKeeper frames_{sink_};
  std::vector<std::uint8_t> copy_;
  std::uint64_t connection_offset_ = 0;
  bool runs_free_ = false;
  bool has_frames_ = false;
  bool has_had_data_ = false;
  bool has_failed_ = false;
};

}  // namespace fpgacm::recording
