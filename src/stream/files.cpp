#include "stream/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <utility>

#include "text/format.hpp"

namespace fpgacm::data {
namespace {

Error file_error(std::string_view verb, const std::string& path) {
  const int error_number = errno;
  return text::system_error(fmt::format("cannot {} {}", verb, text::quote(path)), error_number);
}

Error unusable(std::string_view verb, const std::string& path) {
  return text::invalid_argument(file_error(verb, path).cause);
}

}  // namespace

OutputFile::OutputFile(os::Descriptor file, std::string path, std::string partial)
    : file_(std::move(file)), path_(std::move(path)), partial_(std::move(partial)) {}

Result<std::unique_ptr<OutputFile>> OutputFile::create(const std::string& path) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  std::string target = path;
  std::string partial;
  os::Descriptor file;
  if (path == "-") {
    file = os::Descriptor{fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    target = "standard output";
  } else if (exists && !S_ISREG(old.st_mode)) {
    file = os::Descriptor{open(path.c_str(), O_WRONLY | O_CLOEXEC)};
  } else if (!exists || access(path.c_str(), W_OK) == 0) {
    std::error_code unresolved;  // Replace what a link points to, and not the link.
    if (const auto real = std::filesystem::canonical(path, unresolved); !unresolved) target = real;
    partial = fmt::format("{}.{:08x}.partial", target, std::random_device{}());
    file = os::Descriptor{open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               exists ? old.st_mode & 0777U : 0666U)};
  }
  if (file.get() < 0) return unusable("write", path);
  return std::unique_ptr<OutputFile>{new OutputFile{std::move(file), target, partial}};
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

Result<std::size_t> OutputFile::write_some(Bytes bytes) {
  const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno == EINTR || errno == EAGAIN) return std::size_t{0};
  return file_error("write", path_);
}

std::optional<std::string> OutputFile::keep() {
  if (partial_.empty() || lseek(file_.get(), 0, SEEK_CUR) == 0) return std::nullopt;
  fsync(file_.get());  // There is a failure to report already, and the file stays either way.
  return std::exchange(partial_, {});
}

Result<> OutputFile::commit() {
  if (partial_.empty()) return {};
  if (fsync(file_.get()) != 0 || std::rename(partial_.c_str(), path_.c_str()) != 0) {
    return file_error("save", path_);
  }
  partial_.clear();
  return {};
}

}  // namespace fpgacm::data
