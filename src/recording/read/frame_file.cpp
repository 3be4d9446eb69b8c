#include "recording/read/frame_file.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include <fpgacm/run.hpp>

#include "judge/finding.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

std::optional<FileEdges> edges_of(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  const Result<Run> run = open_run(path);
  if (!run || run->connections.empty()) return std::nullopt;
  const RunFile& file = run->files.front();
  FileEdges edges{.problem = run->problems.empty() ? "" : run->problems.front()};
  for (const RunGap& gap : run->gaps) {
    const Gap in_file{.cause = gap.cause, .why = gap.why, .frames = gap.frames};
    if (gap.place.file_offset == 0) {
      edges.at_start.push_back(in_file);
    } else if (gap.place.file_offset == file.size + file.untrusted) {
      edges.at_end.push_back(in_file);
    }
  }
  return edges;
}

}  // namespace

Result<FrameFile> FrameFile::open(const std::string& path, bool allow_gaps) {
  os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return text::system_error("cannot open " + text::quote(path), errno);
  return FrameFile{std::move(file), text::quote(path), allow_gaps, edges_of(path)};
}

Result<std::shared_ptr<const FilePiece>> FrameFile::next() {
  auto piece = std::make_shared<FilePiece>();
  if (edges_) note_here(*piece, std::exchange(edges_->at_start, {}));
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
  for (const MissingFrames& missing : piece.batch.missing) note_missing(piece, missing);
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
  if (has_ended_) note_end(piece);
  return {};
}

void FrameFile::note_missing(FilePiece& piece, const MissingFrames& missing) {
  const std::uint64_t at = offset_ + missing.offset;
  if (at == 0 && edges_) return;
  if (missing.is_break) {
    note(piece,
         {Gap::Cause::kBreak, at, 0, "the stream was cut short, or began again", missing.lost});
  } else if (missing.lost > 0) {
    note(piece, {Gap::Cause::kLost, at, 0, {}, missing.lost});
  }
  if (missing.dropped > 0) note(piece, {Gap::Cause::kDropped, at, 0, {}, missing.dropped});
  starts_late_ |= at == 0;
}

void FrameFile::note_end(FilePiece& piece) {
  if (edges_ && !edges_->at_end.empty()) {
    note_here(piece, std::move(edges_->at_end));
  } else if (!rest_.empty() || reader_.is_in_frame()) {
    note(piece, {Gap::Cause::kLost, offset_, 0, "the file ends inside a frame", 1});
  }
  if (edges_ && !edges_->problem.empty() && !has_gaps())
    note(piece, {Gap::Cause::kBreak, offset_, 0, edges_->problem});
}

void FrameFile::note_here(FilePiece& piece, std::vector<Gap> gaps) {
  for (Gap& gap : gaps) {
    gap.offset = offset_;
    note(piece, std::move(gap));
  }
}

void FrameFile::note(FilePiece& piece, Gap gap) {
  missing_frames_ += gap.frames;
  if (gap.cause == Gap::Cause::kBreak) {
    ++breaks_;
  } else if (gap.frames == 0) {
    ++other_gaps_;
  }
  piece.gaps.push_back(std::move(gap));
}

Result<std::shared_ptr<const FilePiece>> FrameFile::conclude() const {
  if (allows_gaps_ || !has_gaps()) return std::shared_ptr<const FilePiece>{};
  std::vector<std::string> faults;
  if (missing_frames_ > 0) faults.push_back("lacks " + judge::counted(missing_frames_, "frame"));
  if (other_gaps_ > 0) faults.push_back("has " + judge::counted(other_gaps_, "gap"));
  if (breaks_ > 0) faults.push_back("has " + judge::counted(breaks_, "break"));
  std::string cause = fmt::format("{} {}", name_, fmt::join(faults, ", and "));
  if (edges_ && !edges_->problem.empty()) cause += "; " + edges_->problem;
  if (starts_late_)
    cause += "; it starts late, and has no index to show that it follows another file";
  return Error{ErrorCode::kIncomplete, std::move(cause),
               "Each was reported with its place. allow_gaps accepts them"};
}

}  // namespace fpgacm::recording
