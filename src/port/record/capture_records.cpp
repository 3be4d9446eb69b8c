#include "port/record/capture_records.hpp"

#include <algorithm>

#include "judge/crc32.hpp"
#include "mad/ethernet.hpp"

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
constexpr std::size_t kRecordHeaderSize = 16;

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

}  // namespace

void CaptureRecords::add_file_header() {
  MutableBytes out = room_for_bytes(kCaptureHeaderSize);
  put_little(out, kNanosecondPcap, 4);
  put_little(out, 2, 2);  // Version 2.4.
  put_little(out, 4, 2);
  put_little(out, 0, 8);
  put_little(out, kSnapLength, 4);
  put_little(out, link_ == mad::Link::kInfiniBand ? kLinkErf : kLinkEthernet, 4);
}

bool CaptureRecords::add(Time time, const mad::Packet& packet) {
  const std::size_t size = mad::link_headers_size(link_, packet.path) + mad::encoded_size(packet) +
                           mad::kIcrcSize + (link_ == mad::Link::kInfiniBand ? mad::kVcrcSize : 0);
  const MutableBytes room = room_for_frame(time, packet.path, size);
  if (mad::encode_frame({.link = link_, .crc32 = judge::fast_crc32}, packet, room)) return true;
  ends_.pop_back();
  return false;
}

void CaptureRecords::add_frame(Time time, const Path& path, Bytes frame) {
  std::ranges::copy(frame, room_for_frame(time, path, frame.size()).begin());
}

void CaptureRecords::add_whole(Time time, Bytes frame) {
  std::ranges::copy(frame, room_for_record(time, frame.size()).begin());
}

std::size_t CaptureRecords::whole_part(std::size_t size) const {
  const auto cut = std::ranges::upper_bound(ends_, size);
  return cut == ends_.begin() ? 0 : *(cut - 1);
}

MutableBytes CaptureRecords::room_for_bytes(std::size_t size) {
  const std::size_t start = bytes().size();
  if (buffer_.size() < start + size) buffer_.resize(start + size);
  ends_.push_back(start + size);
  return MutableBytes{buffer_}.subspan(start, size);
}

MutableBytes CaptureRecords::room_for_record(Time time, std::size_t size) {
  const auto nanoseconds = static_cast<std::uint64_t>(time.count());
  MutableBytes out = room_for_bytes(kRecordHeaderSize + size);
  put_little(out, nanoseconds / kBillion, 4);
  put_little(out, nanoseconds % kBillion, 4);
  put_little(out, size, 4);  // Captured.
  put_little(out, size, 4);  // On the wire.
  return out;
}

MutableBytes CaptureRecords::room_for_frame(Time time, const Path& path, std::size_t size) {
  if (link_ == mad::Link::kInfiniBand) {
    MutableBytes out = room_for_record(time, kErfHeaderSize + size);
    put_erf_header(out, static_cast<std::uint64_t>(time.count()), size);
    return out;
  }
  const mad::Envelope envelope = envelope_for(link_, path);
  const MutableBytes out = room_for_record(time, envelope.size() + size);
  static_cast<void>(mad::encode_envelope(envelope, out));  // Each value fits.
  return out.last(size);
}

}  // namespace fpgacm::port
