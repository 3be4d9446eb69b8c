#include "hdl/wire.hpp"

#include "text/format.hpp"

namespace fpgacm::hdl {
namespace {

Expected<mad::Packet, BadFrame> decode_mad(Bytes bytes) {
  if (bytes.size() != mad::kMadSize) {
    return BadFrame{fmt::format("a MAD of {} bytes, not {}", bytes.size(), mad::kMadSize)};
  }
  const mad::Datagram unaddressed;
  mad::Packet packet = mad::packet_of(unaddressed);
  packet.payload = bytes;
  return packet;
}

Expected<mad::Packet, BadFrame> decode_checked(mad::Link link, Bytes bytes) {
  const auto frame = mad::decode_frame(link, bytes);
  if (!frame) {
    if (frame.error() == mad::FrameError::kOtherTraffic) return BadFrame{};
    return BadFrame{
        fmt::format("a frame of {} bytes whose headers give another length", bytes.size())};
  }
  const std::optional<mad::Checksum> wrong = mad::wrong_checksum(link, *frame);
  if (!wrong) return frame->packet;
  if (wrong == mad::Checksum::kVcrc) return BadFrame{"bad VCRC"};
  if (wrong == mad::Checksum::kIpv4Header) return BadFrame{"bad IPv4 header checksum"};
  return BadFrame{fmt::format("bad ICRC: expected {:#010x}, got {:#010x}",
                              mad::icrc(link, frame->covered), frame->stored_icrc())};
}

}  // namespace

Expected<mad::Packet, BadFrame> Wire::decode(Bytes frame) {
  if (framing_ == Framing::kMad) return decode_mad(frame);
  if (framing_ != Framing::kEthernet) return decode_checked(link(), frame);
  constexpr std::size_t kStart = mad::EthernetHeader::kSize;
  if (frame.size() < kStart) return BadFrame{"a frame shorter than an Ethernet header"};
  const auto header = mad::decode_at<mad::EthernetHeader>(frame);
  const bool ip = header.type == mad::EtherType::kIpv4 || header.type == mad::EtherType::kIpv6;
  if (!ip) return BadFrame{};
  auto packet = decode_checked(link(), frame.subspan(kStart));
  if (packet) peer_mac_ = header.source;
  return packet;
}

Buffer Wire::encode(const mad::Packet& packet) const {
  if (framing_ == Framing::kMad) {
    if (!mad::is_management(packet)) return {};
    return {packet.payload.begin(), packet.payload.end()};
  }
  Buffer bytes(kLongestFrame);
  std::size_t start = 0;
  if (framing_ == Framing::kEthernet) {
    const mad::Envelope envelope{peer_mac_, mac_, mad::ether_type_of(packet.path.remote_gid)};
    if (!mad::encode_envelope(envelope, bytes)) return {};
    start = envelope.size();
  }
  const auto frame = mad::encode_frame({link()}, packet, MutableBytes{bytes}.subspan(start));
  bytes.resize(frame ? start + frame->size() : 0);
  return bytes;
}

}  // namespace fpgacm::hdl
