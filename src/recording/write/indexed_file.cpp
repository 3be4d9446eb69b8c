#include "recording/write/indexed_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "recording/files.hpp"
#include "recording/index/lines.hpp"
#include "recording/write/names.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {
namespace {

/// Room that the index holds ahead of its end, so that it can still tell of a full disk.
constexpr off_t kIndexReserve = 128 << 10;
/// The page cache drops only whole folios, and the last range may have ended inside one.
constexpr std::uint64_t kLargestFolio = 2 << 20;

Error meddled_with(std::string_view verb, const std::string& path) {
  return {ErrorCode::kSystem, fmt::format("another program has {} {}", verb, text::quote(path)),
          "Move or remove a file only once its index has an `end`"};
}

}  // namespace

IndexedFile::IndexedFile(os::Descriptor data, std::string path)
    : data_(std::move(data)), path_(std::move(path)), index_path_(index_name_for(path_)) {}

Result<std::shared_ptr<IndexedFile>> IndexedFile::create(os::Descriptor data, std::string path,
                                                         std::string_view first_lines) {
  struct stat status {};
  if (!data || fstat(data.get(), &status) != 0) return file_error("write", path);
  const std::shared_ptr<IndexedFile> file{new IndexedFile{std::move(data), std::move(path)}};
  if (auto cleared = set_index_aside(file->index_path_); !cleared) return cleared.error();
  // It has the board's private data, so nobody may read it who may not read the data.
  file->index_ =
      os::Descriptor{open(file->index_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                          status.st_mode & DEFFILEMODE)};
  if (!file->index_) return file_error("write", file->index_path_);
  const Result<> begun = file->append(first_lines);
  if (begun) return file;
  unlink(file->index_path_.c_str());
  return begun.error();
}

Result<> IndexedFile::append(std::string_view lines) {
  while (!lines.empty()) {
    const ssize_t count = write(index_.get(), lines.data(), lines.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_error("write", index_path_);
    lines.remove_prefix(count);
    index_size_ += count;
  }
  // If this fails, the reserve that is left has to do.
  fallocate(index_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(index_size_), kIndexReserve);
  return {};
}

Result<> IndexedFile::sync(std::uint64_t size, std::string_view lines) {
  if (fdatasync(data_.get()) != 0) return file_error("sync", path_);
  const std::uint64_t from = std::exchange(synced_, size) / kLargestFolio * kLargestFolio;
  if (size > from) {
    posix_fadvise(data_.get(), static_cast<off_t>(from), static_cast<off_t>(size - from),
                  POSIX_FADV_DONTNEED);
  }
  if (auto appended = append(lines); !appended) return appended;
  if (fdatasync(index_.get()) != 0) return file_error("sync", index_path_);
  if (std::exchange(are_names_synced_, true) || sync_folder_of(index_path_)) return {};
  return file_error("sync the folder of", path_);
}

Result<> IndexedFile::check_presence() const {
  for (const auto& [file, path] : {std::pair{data_.get(), &path_}, {index_.get(), &index_path_}}) {
    struct stat status {};
    if (fstat(file, &status) != 0) return file_error("save", *path);
    if (status.st_nlink == 0) return meddled_with("deleted", *path);
  }
  return {};
}

// A file that was emptied meanwhile has its length again after our next write, but a hole ahead of
// it.
Result<> IndexedFile::check_contents(std::uint64_t size, std::string_view start) const {
  struct stat status {};
  std::string found(start.size(), '\0');
  if (fstat(data_.get(), &status) != 0 || pread(data_.get(), found.data(), found.size(), 0) < 0)
    return file_error("save", path_);
  if (std::cmp_less(status.st_size, size) || found != start)
    return meddled_with("cut short", path_);
  return {};
}

void IndexedFile::release_reserve() const {
  std::ignore = ftruncate(index_.get(), static_cast<off_t>(index_size_));
}

}  // namespace fpgacm::recording
