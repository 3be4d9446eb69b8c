// The data of a run: mapped, checked, or as frames.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fpgacm/run.hpp>

#include "judge/crc32.hpp"
#include "recording/files.hpp"
#include "recording/index/reader.hpp"
#include "recording/read/file_story.hpp"
#include "text/format.hpp"

namespace fpgacm {
namespace {

using recording::file_error;
using recording::IndexReader;
using recording::SyncedLine;

os::Descriptor open_data(const RunFile& file) {
  return os::Descriptor{open(file.path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
}

/// It reads and does not map, so that a bad sector is an error and no signal.
class Summer {
 public:
  explicit Summer(const RunFile& file) : file_(file), data_(open_data(file)) {}

  Result<std::uint32_t> crc_of(std::uint64_t from, std::uint64_t to) {
    std::uint32_t crc = 0;
    while (from < to) {
      const ssize_t count =
          pread(data_.get(), buffer_.data(), std::min<std::uint64_t>(buffer_.size(), to - from),
                static_cast<off_t>(from));
      if (count < 0 && errno == EINTR) continue;
      if (count == 0) errno = ENODATA;
      if (count <= 0) return file_error("read", file_.path);
      crc = judge::fast_crc32(crc, buffer_.data(), count);
      from += count;
    }
    return crc;
  }
  [[nodiscard]] bool is_open() const { return static_cast<bool>(data_); }

 private:
  const RunFile& file_;
  std::vector<std::uint8_t> buffer_ = std::vector<std::uint8_t>(256 << 10);
  const os::Descriptor data_;
};

struct Damage {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::string what;
};

void add_damage(std::vector<Damage>& all, Damage next) {
  if (!all.empty() && all.back().to == next.from && all.back().what == next.what) {
    all.back().to = next.to;
  } else {
    all.push_back(std::move(next));
  }
}

}  // namespace

std::vector<std::string> find_damage(const RunFile& file) {
  if (!file.has_index || file.size == 0) return {};
  IndexReader index{recording::index_name_for(file.path)};
  Summer summer{file};
  if (!summer.is_open()) return {file_error("read", file.path).cause};
  std::vector<Damage> damage;
  std::uint64_t from = 0;
  for (auto line = index.next(); line && line->file_offset <= file.size; line = index.next()) {
    const auto* synced = std::get_if<SyncedLine>(&line->what);
    if (synced == nullptr) continue;
    const Result<std::uint32_t> crc = summer.crc_of(from, line->file_offset);
    if (!crc || *crc != synced->crc32) {
      add_damage(damage,
                 {from, line->file_offset,
                  crc ? "are damaged: their checksum differs" : "are lost: " + crc.error().cause});
    }
    from = line->file_offset;
  }
  if (from < file.size) add_damage(damage, {from, file.size, "cannot be checked without the rest"});
  std::vector<std::string> words;
  words.reserve(damage.size());
  for (const Damage& each : damage) {
    words.push_back(fmt::format("bytes {} to {} of {} {}", each.from, each.to - 1,
                                recording::named(file.path), each.what));
  }
  return words;
}

Result<UtcTime> time_of(const RunFile& file, std::uint64_t file_offset) {
  IndexReader index{recording::index_name_for(file.path)};
  while (const auto line = index.next()) {
    if (line->file_offset > file_offset) return line->time;
  }
  return text::invalid_argument(
      fmt::format("no index tells of byte {} of {}", file_offset, recording::named(file.path)));
}

Result<MappedData> map_data(const RunFile& file) {
  if (file.size == 0) return MappedData{};
  const os::Descriptor data = open_data(file);
  struct stat status {};
  if (!data || fstat(data.get(), &status) != 0) return file_error("read", file.path);
  if (std::cmp_less(status.st_size, file.size)) {
    return Error{ErrorCode::kIncomplete,
                 recording::named(file.path) + " has been cut short since the run was opened"};
  }
  const std::size_t size = file.size;
  void* start = mmap(nullptr, size, PROT_READ, MAP_SHARED, data.get(), 0);
  if (start == MAP_FAILED) return file_error("map", file.path);
  return MappedData{{static_cast<const std::uint8_t*>(start), size},
                    {start, [size](void* pages) { munmap(pages, size); }}};
}

Result<> RunFrames::enter(const RunPiece& piece) {
  const RunFile& file = run_->files.at(piece.place.file);
  // With no index, the headers alone can tell.
  const bool has_connection = file.has_index && piece.connection < run_->connections.size();
  const bool is_plain = has_connection && !run_->connections[piece.connection].has_frames;
  if (is_plain && std::ranges::none_of(run_->files, &RunFile::has_frames))
    return text::invalid_argument(recording::named(file.path) + " holds plain bytes, not frames");
  const RunPiece* last = pieces_entered_ > 0 ? &run_->pieces[pieces_entered_ - 1] : nullptr;
  if (last == nullptr || last->place.file != piece.place.file) {
    auto mapped = map_data(file);
    if (!mapped) return mapped.error();
    file_ = std::move(*mapped);
  }
  // The halves of two connections' frames must not be joined.
  if (last != nullptr && last->connection != piece.connection) reader_ = {};
  rest_ = file_.bytes.subspan(piece.place.file_offset, is_plain ? 0 : piece.size);
  ++pieces_entered_;
  return {};
}

Result<RunFrames::Some> RunFrames::next() {
  constexpr std::size_t kBatchBytes = 256 << 10;
  Some some;
  while (some.batch.frames.empty()) {
    if (rest_.empty() && pieces_entered_ == run_->pieces.size()) return Some{};
    if (rest_.empty()) {
      if (auto entered = enter(run_->pieces[pieces_entered_]); !entered) return entered.error();
    }
    some = {.place = {run_->pieces[pieces_entered_ - 1].place.file,
                      static_cast<std::uint64_t>(rest_.data() - file_.bytes.data())}};
    const Result<std::size_t> used = reader_.read(rest_, some.batch, kBatchBytes);
    if (!used) {
      return Error{
          used.error().code,
          fmt::format("at byte {} of {}, {}", some.place.file_offset,
                      recording::named(run_->files[some.place.file].path), used.error().cause),
          "Check that it was saved from a stream of frames, and verify it"};
    }
    some.data = {rest_.first(*used), file_.owner};
    rest_ = *used > 0 ? rest_.subspan(*used) : Bytes{};  // The file may be cut inside a fragment.
  }
  some.batch.missing.clear();
  return some;
}

}  // namespace fpgacm
