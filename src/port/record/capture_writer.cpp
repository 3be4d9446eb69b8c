#include "port/record/capture_writer.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <utility>
#include <vector>

#include "judge/crc32.hpp"
#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "text/format.hpp"

namespace fpgacm::port {
namespace {

constexpr std::uint32_t kNanosecondPcap = 0xa1b2'3c4d;
constexpr std::uint32_t kSnapLength = 65535;
constexpr std::uint32_t kLinkEthernet = 1;
constexpr std::uint32_t kLinkErf = 197;
constexpr std::uint8_t kErfInfiniBand = 21;
constexpr std::uint8_t kErfVariableLength = 0x04;
constexpr std::size_t kErfHeaderSize = 16;
constexpr std::uint64_t kBillion = 1'000'000'000;
constexpr std::size_t kFileHeaderSize = 24;
constexpr std::size_t kRecordHeaderSize = 16;
// Small enough to be in the processor's cache still when the kernel copies it.
constexpr std::size_t kFlushSize = 256 << 10;

// Each of these moves `out` on.

void put_little(MutableBytes& out, std::uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; ++i) out[i] = static_cast<std::uint8_t>(value >> (8 * i));
  out = out.subspan(size);
}

void put_big(MutableBytes& out, std::uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; ++i)
    out[size - 1 - i] = static_cast<std::uint8_t>(value >> (8 * i));
  out = out.subspan(size);
}

void put_file_header(MutableBytes& out, mad::Link link) {
  put_little(out, kNanosecondPcap, 4);
  put_little(out, 2, 2);  // Version 2.4.
  put_little(out, 4, 2);
  put_little(out, 0, 8);
  put_little(out, kSnapLength, 4);
  put_little(out, link == mad::Link::kInfiniBand ? kLinkErf : kLinkEthernet, 4);
}

void put_erf_header(MutableBytes& out, std::uint64_t nanoseconds, std::size_t frame_size) {
  put_little(out, ((nanoseconds % kBillion) << 32U) / kBillion, 4);
  put_little(out, nanoseconds / kBillion, 4);
  put_big(out, kErfInfiniBand, 1);
  put_big(out, kErfVariableLength, 1);
  put_big(out, kErfHeaderSize + frame_size, 2);
  put_big(out, 0, 2);  // Packets lost.
  put_big(out, frame_size, 2);
}

// No transport sees MAC addresses, so these are locally administered ones made from the GIDs.
mad::Envelope envelope_for(mad::Link link, const Path& path) {
  const auto made_up = [](const Gid& gid) {
    return mad::Mac{mad::kMacLocalBit | static_cast<std::uint32_t>(gid.guid().value)};
  };
  const mad::EtherType type =
      link == mad::Link::kRoceV1 ? mad::EtherType::kRoceV1 : mad::ether_type_of(path.remote_gid);
  return {made_up(path.remote_gid), made_up(path.local_gid), type};
}

Error cannot_record(const std::string& path, int error_number) {
  return text::system_error(fmt::format("cannot record to {}", text::quote(path)), error_number,
                            "Choose a file that you may write, on a disk with room");
}

bool is_of_a_simulation(const std::string& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::array<std::uint8_t, kFileHeaderSize> ours{};
  MutableBytes out = ours;
  put_file_header(out, mad::Link::kRoceV2);
  std::array<std::uint8_t, kFileHeaderSize + 4> start{};  // With the first packet's seconds.
  const os::Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  const bool has_header =
      ::read(file.get(), start.data(), start.size()) >= ssize_t{kFileHeaderSize};
  // Whatever the link's type; and less than 2^24 seconds, which is a date in 1970.
  return has_header && std::equal(ours.begin(), ours.end() - 4, start.begin()) && start.back() == 0;
}

Result<os::Descriptor> open_capture(const std::string& path, Replace replace) {
  std::error_code absent;
  const bool has_no_packet = std::filesystem::file_size(path, absent) == kFileHeaderSize;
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

CaptureWriter::CaptureWriter(os::Descriptor file, std::string path, mad::Link link)
    : file_(std::move(file)), path_(std::move(path)), link_(link) {}

Result<CaptureWriter> CaptureWriter::create(const std::string& path, mad::Link link,
                                            Replace replace) {
  const auto unusable = [](const Error& error) {
    return text::invalid_argument(error.cause, text::Advice::of(error));
  };
  auto file = open_capture(path, replace);
  if (!file) return unusable(file.error());
  CaptureWriter writer{std::move(*file), path, link};
  MutableBytes header = writer.add_bytes(kFileHeaderSize);
  put_file_header(header, link);
  if (const auto begun = writer.flush(); !begun) return unusable(begun.error());
  return writer;
}

Result<> CaptureWriter::write(Time time, const mad::Packet& packet) {
  const Result<> buffered = buffer(time, packet);
  return buffered ? flush() : buffered;
}

Result<> CaptureWriter::buffer(Time time, const mad::Packet& packet) {
  const std::size_t size = mad::link_headers_size(link_, packet.path) + mad::encoded_size(packet) +
                           mad::kIcrcSize + (link_ == mad::Link::kInfiniBand ? mad::kVcrcSize : 0);
  if (!mad::encode_frame({.link = link_, .crc32 = judge::fast_crc32}, packet,
                         add_frame(time, packet.path, size))) {
    ends_.pop_back();
    const Result<> earlier = flush();
    return earlier ? cannot_record(path_, EMSGSIZE) : earlier;
  }
  return used() < kFlushSize ? Result<>{} : flush();
}

Result<> CaptureWriter::write_frame(Time time, const Path& path, Bytes frame) {
  std::ranges::copy(frame, add_frame(time, path, frame.size()).begin());
  return flush();
}

Result<> CaptureWriter::write_whole(Time time, Bytes frame) {
  std::ranges::copy(frame, add_record(time, frame.size()).begin());
  return flush();
}

MutableBytes CaptureWriter::add_bytes(std::size_t size) {
  const std::size_t start = used();
  if (buffer_.size() < start + size) buffer_.resize(start + size);
  ends_.push_back(start + size);
  return MutableBytes{buffer_}.subspan(start, size);
}

MutableBytes CaptureWriter::add_record(Time time, std::size_t size) {
  const auto nanoseconds = static_cast<std::uint64_t>(time.count());
  MutableBytes out = add_bytes(kRecordHeaderSize + size);
  put_little(out, nanoseconds / kBillion, 4);
  put_little(out, nanoseconds % kBillion, 4);
  put_little(out, size, 4);  // Captured.
  put_little(out, size, 4);  // On the wire.
  return out;
}

MutableBytes CaptureWriter::add_frame(Time time, const Path& path, std::size_t size) {
  if (link_ == mad::Link::kInfiniBand) {
    MutableBytes out = add_record(time, kErfHeaderSize + size);
    put_erf_header(out, static_cast<std::uint64_t>(time.count()), size);
    return out;
  }
  const mad::Envelope envelope = envelope_for(link_, path);
  const MutableBytes out = add_record(time, envelope.size() + size);
  static_cast<void>(mad::encode_envelope(envelope, out));  // Each value fits.
  return out.last(size);
}

Result<> CaptureWriter::flush() {
  Result<> result;
  for (std::size_t done = 0; done < used() && result;) {
    const ssize_t written = ::write(file_.get(), &buffer_[done], used() - done);
    if (written > 0) {
      done += static_cast<std::size_t>(written);
    } else if (written == 0 || errno != EINTR) {
      result = cannot_record(path_, written < 0 ? errno : EIO);
      take_back_half_a_record(done);
    }
  }
  ends_.clear();
  return result;
}

// A pipe cannot, and there is nothing more to do about that.
void CaptureWriter::take_back_half_a_record(std::size_t written) {
  const auto cut = std::ranges::upper_bound(ends_, written);
  const std::size_t half = written - (cut == ends_.begin() ? 0 : *(cut - 1));
  if (half == 0) return;
  const off_t start = ::lseek(file_.get(), -static_cast<off_t>(half), SEEK_CUR);
  [[maybe_unused]] const int result = start >= 0 ? ::ftruncate(file_.get(), start) : 0;
}

}  // namespace fpgacm::port
