#include "transport/record/capture_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>
#include <vector>

#include "mad/ethernet.hpp"
#include "mad/frame.hpp"
#include "text/format.hpp"

namespace fpgacm::transport {
namespace {

using Buffer = std::vector<std::uint8_t>;

constexpr std::uint32_t kNanosecondPcap = 0xa1b2'3c4d;
constexpr std::uint32_t kSnapLength = 65535;
constexpr std::uint32_t kLinkEthernet = 1;
constexpr std::uint32_t kLinkErf = 197;
constexpr std::uint8_t kErfInfiniBand = 21;
constexpr std::uint8_t kErfVariableLength = 0x04;
constexpr std::size_t kErfHeaderSize = 16;
constexpr std::uint64_t kBillion = 1'000'000'000;

void put_little(Buffer& out, std::uint64_t value, unsigned size) {
  for (unsigned i = 0; i < size; ++i) out.push_back(static_cast<std::uint8_t>(value >> (8 * i)));
}

void put_big(Buffer& out, std::uint64_t value, unsigned size) {
  while (size-- > 0) out.push_back(static_cast<std::uint8_t>(value >> (8 * size)));
}

Buffer file_header(mad::Link link) {
  Buffer out;
  put_little(out, kNanosecondPcap, 4);
  put_little(out, 2, 2);  // Version 2.4.
  put_little(out, 4, 2);
  put_little(out, 0, 8);
  put_little(out, kSnapLength, 4);
  put_little(out, link == mad::Link::kInfiniBand ? kLinkErf : kLinkEthernet, 4);
  return out;
}

Buffer erf_header(std::uint64_t nanoseconds, std::size_t frame_size) {
  Buffer out;
  put_little(out, ((nanoseconds % kBillion) << 32U) / kBillion, 4);
  put_little(out, nanoseconds / kBillion, 4);
  out.push_back(kErfInfiniBand);
  out.push_back(kErfVariableLength);
  put_big(out, kErfHeaderSize + frame_size, 2);
  put_big(out, 0, 2);  // Packets lost.
  put_big(out, frame_size, 2);
  return out;
}

// No transport sees MAC addresses, so these are locally administered ones made from the GIDs.
Buffer ethernet_header(mad::Link link, const Path& path) {
  const auto made_up = [](const Gid& gid) {
    return mad::Mac{mad::kMacLocalBit | static_cast<std::uint32_t>(gid.guid().value)};
  };
  const mad::EtherType type =
      link == mad::Link::kRoceV1 ? mad::EtherType::kRoceV1 : mad::ether_type_of(path.remote_gid);
  const mad::Envelope envelope{made_up(path.remote_gid), made_up(path.local_gid), type};
  Buffer out(envelope.size());
  return mad::encode_envelope(envelope, out) ? out : Buffer{};
}

Error cannot_record(const std::string& path, int error_number) {
  return text::system_error(fmt::format("cannot record to {}", text::quote(path)), error_number,
                            "Choose a file that you may write, on a disk with room");
}

}  // namespace

CaptureWriter::CaptureWriter(os::Descriptor file, std::string path, mad::Link link)
    : file_(std::move(file)), path_(std::move(path)), link_(link) {}

Result<CaptureWriter> CaptureWriter::create(const std::string& path, mad::Link link) {
  const auto unusable = [](const Error& error) {
    return text::invalid_argument(error.cause, error.next_step);
  };
  os::Descriptor file{path == "-"
                          ? ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                          : ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
  if (!file) return unusable(cannot_record(path, errno));
  CaptureWriter writer{std::move(file), path, link};
  if (const auto begun = writer.append(file_header(link)); !begun) return unusable(begun.error());
  return writer;
}

Result<> CaptureWriter::write(Time time, const mad::Packet& packet) {
  std::array<std::uint8_t, mad::kMaxFrameSize> storage{};
  const auto frame = mad::encode_frame({.link = link_}, packet, storage);
  if (!frame) return cannot_record(path_, EMSGSIZE);
  return write_frame(time, packet.path, *frame);
}

Result<> CaptureWriter::write_frame(Time time, const Path& path, Bytes frame) {
  const auto nanoseconds = static_cast<std::uint64_t>(time.count());
  Buffer whole = link_ == mad::Link::kInfiniBand ? erf_header(nanoseconds, frame.size())
                                                 : ethernet_header(link_, path);
  whole.insert(whole.end(), frame.begin(), frame.end());
  return write_whole(time, whole);
}

Result<> CaptureWriter::write_whole(Time time, Bytes frame) {
  const auto nanoseconds = static_cast<std::uint64_t>(time.count());
  Buffer record;
  put_little(record, nanoseconds / kBillion, 4);
  put_little(record, nanoseconds % kBillion, 4);
  put_little(record, frame.size(), 4);  // Captured.
  put_little(record, frame.size(), 4);  // On the wire.
  record.insert(record.end(), frame.begin(), frame.end());
  return append(record);
}

Result<> CaptureWriter::append(Bytes bytes) {
  for (Bytes rest = bytes; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      const int cause = written < 0 ? errno : EIO;
      // Takes back half a record. A pipe cannot, and there is nothing more to do about that.
      const off_t start = ::lseek(file_.get(), bytes.data() - rest.data(), SEEK_CUR);
      [[maybe_unused]] const int cut =
          rest.size() < bytes.size() && start >= 0 ? ::ftruncate(file_.get(), start) : 0;
      return cannot_record(path_, cause);
    }
    rest = rest.subspan(static_cast<std::size_t>(written));
  }
  return {};
}

}  // namespace fpgacm::transport
