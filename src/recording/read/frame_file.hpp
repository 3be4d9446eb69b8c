// A file of frames that `--receive` saved, read a piece at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::recording {

/// As a Chunk is to a stream. Offsets are in the file, where a gap has no length.
struct FilePiece {
  std::uint64_t offset = 0;
  std::vector<std::uint8_t> bytes;
  FrameBatch batch;
  std::vector<Gap> gaps;
};

/// Frames show what is missing between them. Only an index tells what is missing at a file's edges:
/// ahead of its first frame there may just be another file.
struct FileEdges {
  std::vector<Gap> at_start;
  std::vector<Gap> at_end;
  std::string problem;  ///< Why the file may not be whole, if so.
};

class FrameFile {
 public:
  static Result<FrameFile> open(const std::string& path, bool allow_gaps);

  /// Null at the end, or kIncomplete if anything was missing. After kCancelled, which is a signal,
  /// call it again.
  Result<std::shared_ptr<const FilePiece>> next();

 private:
  FrameFile(os::Descriptor file, std::string name, bool allow_gaps, std::optional<FileEdges> edges)
      : file_(std::move(file)),
        name_(std::move(name)),
        allows_gaps_(allow_gaps),
        edges_(std::move(edges)) {}

  Result<> read_into(FilePiece& piece);
  Result<> read_more(FilePiece& piece);
  void note_missing(FilePiece& piece, const MissingFrames& missing);
  void note_end(FilePiece& piece);
  void note_here(FilePiece& piece, std::vector<Gap> gaps);
  void note(FilePiece& piece, Gap gap);
  [[nodiscard]] bool has_gaps() const { return missing_frames_ > 0 || breaks_ + other_gaps_ > 0; }
  [[nodiscard]] Result<std::shared_ptr<const FilePiece>> conclude() const;

  os::Descriptor file_;
  std::string name_;
  bool allows_gaps_;
  std::optional<FileEdges> edges_;  ///< If it has an index.
  FrameReader reader_;
  std::vector<std::uint8_t> rest_;  ///< Read, and not yet used.
  std::uint64_t offset_ = 0;        ///< Of those.
  std::uint64_t missing_frames_ = 0;
  std::uint64_t breaks_ = 0;
  std::uint64_t other_gaps_ = 0;  ///< Of no known count of frames.
  bool starts_late_ = false;
  bool has_ended_ = false;
};

}  // namespace fpgacm::recording
