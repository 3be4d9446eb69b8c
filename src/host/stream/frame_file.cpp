#include "host/stream/frame_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm::host {

Result<FrameFile> FrameFile::open(const std::string& path, bool allow_gaps) {
  os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return text::system_error("cannot open " + text::quote(path), errno);
  return FrameFile{std::move(file), text::quote(path), allow_gaps};
}

Result<std::shared_ptr<const FilePiece>> FrameFile::next() {
  auto piece = std::make_shared<FilePiece>();
  while (piece->batch.frames.empty() && piece->gaps.empty()) {
    if (has_ended_) return conclude();
    if (const Result<> read = read_into(*piece); !read) return read.error();
  }
  return std::shared_ptr<const FilePiece>{std::move(piece)};
}

/// `rest_` grows only to hold one fragment, whose length the reader limits.
Result<> FrameFile::read_into(FilePiece& piece) {
  piece = {.offset = offset_};
  const Result<std::size_t> used = reader_.read(rest_, piece.batch);
  if (!used) {
    return Error{used.error().code,
                 fmt::format("at byte {} of {}, {}", offset_, name_, used.error().cause),
                 "Check that it was saved from a stream of frames"};
  }
  if (*used == 0) return read_more(piece);
  piece.bytes = std::exchange(rest_, {});
  rest_.assign(piece.bytes.begin() + static_cast<std::ptrdiff_t>(*used), piece.bytes.end());
  piece.bytes.resize(*used);
  for (const MissingFrames& missing : piece.batch.missing) {
    const std::uint64_t at = offset_ + missing.offset;
    if (missing.is_break) {
      note(piece,
           {Gap::Cause::kBreak, at, 0, "the stream was cut short, or began again", missing.lost});
    } else if (missing.lost > 0) {
      note(piece, {Gap::Cause::kLost, at, 0, {}, missing.lost});
    }
    if (missing.dropped > 0) note(piece, {Gap::Cause::kDropped, at, 0, {}, missing.dropped});
  }
  offset_ += *used;
  return {};
}

Result<> FrameFile::read_more(FilePiece& piece) {
  constexpr std::size_t kReadSize = 256 << 10;
  const std::size_t had = rest_.size();
  rest_.resize(had + kReadSize);
  const ssize_t count = ::read(file_.get(), rest_.data() + had, kReadSize);
  const int code = errno;
  rest_.resize(had + (count > 0 ? static_cast<std::size_t>(count) : 0));
  if (count < 0 && code == EINTR) return Error{ErrorCode::kCancelled, "a signal came"};
  if (count < 0) return text::system_error("cannot read " + name_, code);
  has_ended_ = count == 0;
  if (has_ended_ && (had > 0 || reader_.is_in_frame()))
    note(piece, {Gap::Cause::kLost, offset_, 0, "the file ends inside a frame", 1});
  return {};
}

void FrameFile::note(FilePiece& piece, Gap gap) {
  missing_frames_ += gap.frames;
  breaks_ += gap.cause == Gap::Cause::kBreak ? 1 : 0;
  piece.gaps.push_back(std::move(gap));
}

Result<std::shared_ptr<const FilePiece>> FrameFile::conclude() const {
  if (allows_gaps_ || missing_frames_ + breaks_ == 0) return std::shared_ptr<const FilePiece>{};
  std::string cause = name_;
  if (missing_frames_ > 0) cause += " lacks " + judge::counted(missing_frames_, "frame");
  if (missing_frames_ > 0 && breaks_ > 0) cause += ", and";
  if (breaks_ > 0) cause += " has " + judge::counted(breaks_, "break");
  return Error{ErrorCode::kIncomplete, std::move(cause),
               "Each was reported with its place. allow_gaps accepts them"};
}

}  // namespace fpgacm::host
