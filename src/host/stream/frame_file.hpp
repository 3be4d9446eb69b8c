// A file of frames that `--receive` saved, read a piece at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fpgacm/stream.hpp>

#include "os/descriptor.hpp"

namespace fpgacm::host {

/// As a Chunk is to a stream. Offsets are in the file, where a gap has no length.
struct FilePiece {
  std::uint64_t offset = 0;
  std::vector<std::uint8_t> bytes;
  FrameBatch batch;
  std::vector<Gap> gaps;
};

class FrameFile {
 public:
  static Result<FrameFile> open(const std::string& path, bool allow_gaps);

  /// Null at the end, or kIncomplete if anything was missing. After kCancelled, which is a signal,
  /// call it again.
  Result<std::shared_ptr<const FilePiece>> next();

 private:
  FrameFile(os::Descriptor file, std::string name, bool allow_gaps)
      : file_(std::move(file)), name_(std::move(name)), allows_gaps_(allow_gaps) {}

  Result<> read_into(FilePiece& piece);
  Result<> read_more(FilePiece& piece);
  void note(FilePiece& piece, Gap gap);
  [[nodiscard]] Result<std::shared_ptr<const FilePiece>> conclude() const;

  os::Descriptor file_;
  std::string name_;
  bool allows_gaps_;
  FrameReader reader_;
  std::vector<std::uint8_t> rest_;  ///< Read, and not yet used.
  std::uint64_t offset_ = 0;        ///< Of those.
  std::uint64_t missing_frames_ = 0;
  std::uint64_t breaks_ = 0;
  bool has_ended_ = false;
};

}  // namespace fpgacm::host
