#include "recording/write/placement.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "recording/index/lines.hpp"
#include "recording/index/utc.hpp"
#include "recording/write/names.hpp"
#include "text/format.hpp"

namespace fpgacm::recording {

Placement::Placement(std::string pattern, bool overwrite)
    : pattern_(std::move(pattern)),
      overwrite_(overwrite),
      has_time_(pattern_.find(kTimeField) != std::string::npos) {}

Result<Placement> Placement::prepare(std::string pattern, bool overwrite) {
  Placement placement{std::move(pattern), overwrite};
  std::string name = placement.pattern_;
  // The index has the longer name, and one that was cut might not tell two files apart.
  if (placement.has_time_)
    name = fill_in(name, kTimeField, utc_for_name(utc_now())).append(kIndexEnding);
  if (auto unused = check_unused(name); !unused && !overwrite && !placement.has_time_) {
    return text::invalid_argument(unused.error().cause,
                                  "Choose another name, put {time} in it, or set `overwrite`");
  }
  auto file = OutputFile::create(name);
  if (!file) return file.error();
  if (!placement.has_time_) placement.partial_ = std::move(*file);
  return placement;
}

// The names sort as the files were begun, even if the clock steps back or two share a millisecond.
os::Descriptor Placement::open_by_time(std::string& path) {
  constexpr int kMostTries = 1000;
  os::Descriptor file;
  for (int i = 0; i < kMostTries && !file && (i == 0 || errno == EEXIST); ++i) {
    last_time_ = std::max(utc_now(), last_time_ + Milliseconds{1});
    path = fill_in(pattern_, kTimeField, utc_for_name(last_time_));
    file = os::Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE)};
  }
  return file;
}

os::Descriptor Placement::claim_name() {
  const std::string& path = partial_->path();
  has_made_file_ = access(path.c_str(), F_OK) != 0;
  os::Descriptor file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE)};
  struct stat status {};
  const bool is_ours = file && lock_for_writing(file.get()) && fstat(file.get(), &status) == 0 &&
                       status.st_size == 0;
  return is_ours ? std::move(file) : os::Descriptor{};
}

Result<std::shared_ptr<IndexedFile>> Placement::open(bool is_endless,
                                                     std::string_view first_lines) {
  std::string path = pattern_;
  os::Descriptor data;
  if (has_time_) {
    data = open_by_time(path);
  } else if (is_endless && (data = claim_name())) {
    partial_.reset();
  } else {
    path = partial_->partial_name();
    data = os::Descriptor{fcntl(partial_->descriptor(), F_DUPFD_CLOEXEC, 0)};
  }
  if (!data) return file_error("write", path);
  lock_for_writing(data.get());
  auto file = IndexedFile::create(std::move(data), path, first_lines);
  if (!file && !partial_ && has_made_file_) unlink(follow_links(path).c_str());
  return file;
}

Result<std::string> Placement::commit(const IndexedFile& file, bool keeps_index) {
  if (!partial_) return present_name(file.data(), file.path()).value_or(file.path());
  if (auto named = partial_->commit(); !named) return named.error();
  const std::string index = index_name_for(pattern_);
  if (index != file.index_path()) {
    if (overwrite_) unlink(index.c_str());
    if (auto cleared = set_index_aside(index); !cleared) return cleared.error();
  }
  struct stat data {};
  const bool is_settled =
      keeps_index ? std::rename(file.index_path().c_str(), index.c_str()) == 0 &&
                        stat(pattern_.c_str(), &data) == 0 &&
                        (chmod(index.c_str(), data.st_mode & DEFFILEMODE) == 0 || errno == EPERM)
                  : unlink(file.index_path().c_str()) == 0;
  if (!is_settled || !sync_folder_of(index)) return file_error("save", index);
  return pattern_;
}

std::optional<std::string> Placement::keep(const IndexedFile& file, bool is_empty) {
  if (partial_ && !partial_->is_direct()) {
    std::optional<std::string> kept = partial_->keep();
    if (!kept) unlink(file.index_path().c_str());
    return kept;
  }
  if (!is_empty) return present_name(file.data(), partial_ ? pattern_ : file.path());
  unlink(file.index_path().c_str());
  if (!partial_ && has_made_file_) unlink(follow_links(file.path()).c_str());
  return std::nullopt;
}

}  // namespace fpgacm::recording
