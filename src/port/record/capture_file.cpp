#include "port/record/capture_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "text/format.hpp"

namespace fpgacm::port {
namespace {

bool is_of_a_simulation(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  CaptureRecords header{mad::Link::kRoceV2};
  header.add_file_header();
  const Bytes ours = header.bytes();
  std::array<std::uint8_t, kCaptureHeaderSize + 4> start{};  // With the first packet's seconds.
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  const bool has_header =
      ::read(file.get(), start.data(), start.size()) >= ssize_t{kCaptureHeaderSize};
  // Whatever the link's type; and less than 2^24 seconds, which is a date in 1970.
  return has_header && std::equal(ours.begin(), ours.end() - 4, start.begin()) && start.back() == 0;
}

Result<os::Descriptor> open_capture(const std::string& path, Replace replace) {
  std::error_code absent;
  const bool has_no_packet = std::filesystem::file_size(path, absent) == kCaptureHeaderSize;
  const bool truncates =
      replace == Replace::kAnything ||
      ((replace == Replace::kSimulation || has_no_packet) && is_of_a_simulation(path));
  const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (truncates ? O_TRUNC : 0);
  os::Descriptor file{path == "-" ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : ::open(path.c_str(), flags, DEFFILEMODE)};
  struct stat older {};
  if (!file || ::fstat(file.get(), &older) != 0) return cannot_record(path, errno);
  if (path == "-" || !S_ISREG(older.st_mode) || older.st_size == 0) return file;
  const std::string cause =
      fmt::format("{} already holds {} bytes", text::quote(path), older.st_size);
  if (replace == Replace::kSimulation) {
    return text::invalid_argument(cause + ", which no simulation recorded",
                                  "Choose another name, or remove it");
  }
  return text::invalid_argument(cause, text::advice("Choose another name, or give {} to replace it",
                                                    OptionId::kOverwriteRecord));
}

}  // namespace

Error cannot_record(const std::string& path, int error_number) {
  return text::system_error(fmt::format("cannot record to {}", text::quote(path)), error_number,
                            "Choose a file that you may write, on a disk with room");
}

Error as_unusable_capture(const Error& failure) {
  return text::invalid_argument(failure.cause, text::Advice::of(failure));
}

Result<CaptureFile> CaptureFile::open(const std::string& path, Replace replace) {
  auto file = open_capture(path, replace);
  if (!file) return as_unusable_capture(file.error());
  return CaptureFile{std::move(*file), path};
}

Result<> CaptureFile::write(const CaptureRecords& records) {
  const Bytes bytes = records.bytes();
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written = ::write(file_.get(), &bytes[done], bytes.size() - done);
    if (written > 0) {
      done += static_cast<std::size_t>(written);
    } else if (written == 0 || errno != EINTR) {
      const int error_number = written < 0 ? errno : EIO;
      take_back(done - records.whole_part(done));
      return cannot_record(path_, error_number);
    }
  }
  return {};
}

// A pipe cannot, and there is nothing more to do about that.
void CaptureFile::take_back(std::size_t size) {
  if (size == 0) return;
  const off_t start = ::lseek(file_.get(), -static_cast<off_t>(size), SEEK_CUR);
  [[maybe_unused]] const int result = start >= 0 ? ::ftruncate(file_.get(), start) : 0;
}

}  // namespace fpgacm::port
