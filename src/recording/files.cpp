#include "recording/files.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <utility>
#include <vector>

#include "text/format.hpp"
#include "text/utf8.hpp"

namespace fpgacm::recording {
namespace {

namespace fs = std::filesystem;

/// An ACL is one of them.
bool take_extended_attributes(int file, const std::string& older) {
  std::vector<char> names(XATTR_LIST_MAX);
  std::vector<char> value(XATTR_SIZE_MAX);
  const ssize_t length = listxattr(older.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < length;
       name += std::strlen(name) + 1) {
    const ssize_t size = getxattr(older.c_str(), name, value.data(), value.size());
    if (size < 0 || fsetxattr(file, name, value.data(), size, 0) != 0) return false;
  }
  return true;
}

// The owner first, since a change of owner clears the set-ID bits.
bool take_attributes(int file, const std::string& path, const struct stat& older) {
  return fchown(file, older.st_uid, older.st_gid) == 0 && take_extended_attributes(file, path) &&
         fchmod(file, older.st_mode & ALLPERMS) == 0;
}

bool is_unchanged(const struct stat& now, const struct stat& then) {
  return now.st_ino == then.st_ino && now.st_size == then.st_size &&
         now.st_mtim.tv_sec == then.st_mtim.tv_sec && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec;
}

/// Only a regular file holds any, and a capture of ours that ended before its first packet has
/// none.
off_t bytes_held_by(const std::string& path) {
  constexpr off_t kCaptureHeader = 24;
  struct stat file {};
  if (path == "-" || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return 0;
  std::string magic(4, '\0');
  if (file.st_size == kCaptureHeader) std::ifstream{path}.read(magic.data(), std::ssize(magic));
  return magic == "\x4d\x3c\xb2\xa1" ? 0 : file.st_size;
}

}  // namespace

Error file_error(std::string_view verb, const std::string& path) {
  const int error_number = errno;
  return text::system_error(fmt::format("cannot {} {}", verb, text::quote(path)), error_number);
}

std::string unique_name_for(const fs::path& target, std::string_view ending) {
  const std::string suffix = fmt::format(".{:08x}{}", std::random_device{}(), ending);
  const std::string name = target.filename();
  return target.parent_path() / (std::string{text::cut(name, NAME_MAX - suffix.size())} + suffix);
}

// A folder that we may write in but not read cannot be synced, and some file systems sync none.
bool sync_folder_of(const fs::path& path) {
  const fs::path name = path.has_parent_path() ? path.parent_path() : ".";
  const os::Descriptor folder{open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return !folder || fsync(folder.get()) == 0 || errno == EINVAL;
}

std::optional<std::string> present_name(int file, const std::string& first_name) {
  const fs::path open_file = fmt::format("/proc/self/fd/{}", file);
  struct stat ours {};
  struct stat named {};
  if (fstat(file, &ours) == 0 && stat(first_name.c_str(), &named) == 0 &&
      named.st_dev == ours.st_dev && named.st_ino == ours.st_ino) {
    return first_name;
  }
  std::error_code deleted;
  const fs::path moved = fs::canonical(open_file, deleted);
  return deleted ? std::nullopt : std::optional{moved.string()};
}

bool lock_for_writing(int file) {
  const struct flock whole { .l_type = F_WRLCK };
  return fcntl(file, F_OFD_SETLK, &whole) == 0 || errno != EAGAIN;
}

bool is_being_written(const std::string& path) {
  const os::Descriptor file{open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct flock whole {
    .l_type = F_RDLCK
  };
  return file && fcntl(file.get(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

std::string follow_links(fs::path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code not_a_link;
  for (int i = 0; i < kMostLinks; ++i) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

Result<> check_unused(const std::string& path) {
  const off_t size = bytes_held_by(path);
  if (size == 0) return {};
  return text::invalid_argument(fmt::format("{} already holds {} bytes", text::quote(path), size),
                                "Choose another name, or give --overwrite to replace it");
}

Result<> check_report(const std::string& path, std::string_view mark) {
  constexpr std::size_t kNearTheStart = 1024;
  const off_t size = bytes_held_by(path);
  if (size == 0) return {};
  std::string start(kNearTheStart, '\0');
  std::ifstream{path}.read(start.data(), kNearTheStart);
  if (start.find(mark) != std::string::npos) return {};
  return text::invalid_argument(
      fmt::format("{} already holds {} bytes, which are no earlier output of this kind",
                  text::quote(path), size),
      "Choose another name, or remove it");
}

OutputFile::OutputFile(os::Descriptor file, std::string path, std::string partial,
                       const struct stat& older)
    : file_(std::move(file)), path_(std::move(path)), partial_(std::move(partial)), older_(older) {}

Result<std::unique_ptr<OutputFile>> OutputFile::create(const std::string& path, Existing existing) {
  if (auto unused = check_unused(path); !unused && existing == Existing::kRefuse) {
    return unused.error();
  }
  struct stat older {};
  const bool exists = stat(path.c_str(), &older) == 0;
  if (exists && S_ISREG(older.st_mode) && path != "-" && is_being_written(path))
    return text::invalid_argument("a recorder is writing " + text::quote(path),
                                  "Choose another name");
  std::string target = path;
  std::string partial;
  os::Descriptor file;
  if (path == "-") {
    file = os::Descriptor{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    target = "standard output";
  } else if (exists && !S_ISREG(older.st_mode)) {
    file = os::Descriptor{open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  } else if (exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT) {
    target = follow_links(path);  // We replace what a link points to, and not the link.
    partial = unique_name_for(target, ".partial");
    file = os::Descriptor{open(partial.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                               exists ? S_IRUSR | S_IWUSR : DEFFILEMODE)};
  }
  if (!file) return text::invalid_argument(file_error("write", path).cause);
  return std::unique_ptr<OutputFile>{new OutputFile{std::move(file), target, partial, older}};
}

OutputFile::~OutputFile() {
  if (!partial_.empty()) unlink(partial_.c_str());
}

Result<> OutputFile::write(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0) return file_error("write", path_);  // A signal too: it asks us to stop.
    bytes = bytes.subspan(count);
  }
  return {};
}

Result<> OutputFile::finish_with(std::string_view text) {
  const Result<> written = write({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  return written ? commit() : written;
}

std::optional<std::string> OutputFile::keep() {
  if (partial_.empty() || lseek(file_.get(), 0, SEEK_CUR) == 0) return std::nullopt;
  // There is a failure to report already, and the file stays either way.
  fsync(file_.get());
  sync_folder_of(partial_);
  return present_name(file_.get(), std::exchange(partial_, {}));
}

Result<> OutputFile::commit() {
  if (partial_.empty()) return {};
  if (fsync(file_.get()) != 0) return file_error("save", path_);
  if (auto named = take_name(); !named) return named;
  partial_.clear();
  return sync_folder_of(path_) ? Result<>{} : file_error("sync the folder of", path_);
}

Result<> OutputFile::take_name() {
  if (renameat2(AT_FDCWD, partial_.c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) == 0) {
    return {};
  }
  struct stat older {};
  const bool is_file = stat(path_.c_str(), &older) == 0 && S_ISREG(older.st_mode);
  // What the user let us replace is what was there when we began.
  if (is_file && ((older.st_size > 0 && !is_unchanged(older, older_)) || is_being_written(path_))) {
    return Error{ErrorCode::kSystem, "another program has meanwhile written " + text::quote(path_)};
  }
  // A new file would part from the older one's other names, and only root can give one away.
  if (is_file && (older.st_nlink > 1 || !take_attributes(file_.get(), path_, older))) {
    return copy_into_older_file();
  }
  return std::rename(partial_.c_str(), path_.c_str()) == 0 ? Result<>{} : file_error("save", path_);
}

// The room is taken first, so that a full disk leaves the older file as it was. Ours stays until
// the copy has reached the disk.
Result<> OutputFile::copy_into_older_file() {
  const os::Descriptor older{open(path_.c_str(), O_WRONLY | O_CLOEXEC)};
  const off_t size = lseek(file_.get(), 0, SEEK_CUR);
  if (!older || (size > 0 && fallocate(older.get(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
                 errno != EOPNOTSUPP)) {
    return file_error("save", path_);
  }
  for (off_t done = 0; done < size;) {
    if (sendfile(older.get(), file_.get(), &done, INT_MAX) <= 0) return file_error("save", path_);
  }
  if (ftruncate(older.get(), size) != 0 || fsync(older.get()) != 0)
    return file_error("save", path_);
  unlink(partial_.c_str());
  return {};
}

}  // namespace fpgacm::recording
