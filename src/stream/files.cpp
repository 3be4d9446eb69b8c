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

Result<> read_exactly(int file, const std::string& path, std::uint64_t offset, MutableBytes out) {
  while (!out.empty()) {
    const ssize_t count = pread(file, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_error("read", path);
    if (count == 0)
      return Error{ErrorCode::kSystem, text::quote(path) + " shrank while it was sent"};
    out = out.subspan(count);
    offset += count;
  }
  return {};
}

}  // namespace

Result<StreamSource> open_source(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const auto file =
      std::make_shared<os::Descriptor>(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (file->get() < 0 || fstat(file->get(), &status) != 0) return unusable("read", path);
  if (!S_ISREG(status.st_mode)) {
    return text::invalid_argument(text::quote(path) + " is not a regular file",
                                  "A stream announces its size, so save the data in a file first");
  }
  return StreamSource{static_cast<std::uint64_t>(status.st_size),
                      [file, path](std::uint64_t offset, MutableBytes out) {
                        return read_exactly(file->get(), path, offset, out);
                      }};
}

OutputFile::OutputFile(os::Descriptor file, std::string path, std::string partial)
    : file_(std::move(file)), path_(std::move(path)), partial_(std::move(partial)) {}

Result<std::unique_ptr<OutputFile>> OutputFile::create(const std::string& path) {
  struct stat old {};
  const bool exists = stat(path.c_str(), &old) == 0;
  std::string target = path;
  std::string partial;
  os::Descriptor file;
  if (exists && !S_ISREG(old.st_mode)) {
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

Result<> OutputFile::commit() {
  if (partial_.empty()) return {};
  if (fsync(file_.get()) != 0 || std::rename(partial_.c_str(), path_.c_str()) != 0) {
    return file_error("save", path_);
  }
  partial_.clear();
  return {};
}

}  // namespace fpgacm::data
