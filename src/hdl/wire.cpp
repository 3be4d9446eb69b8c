#include "hdl/wire.hpp"

#include "judge/headers.hpp"
#include "judge/icrc.hpp"
#include "mad/random.hpp"
#include "port/icrc.hpp"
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

Expected<mad::Packet, BadFrame> decode_checked(mad::Link link, Bytes bytes, Bytes ethernet,
                                               bool& sends_uc) {
  Buffer storage;
  const auto decoded = mad::decode_frame(link, bytes);
  const auto frame = decoded ? std::optional{*decoded} : judge::salvage(link, bytes, storage);
  if (!frame && decoded.error() == mad::FrameError::kOtherTraffic) return BadFrame{};
  const BadFrame misshapen{
      fmt::format("a frame of {} bytes whose headers give another length", bytes.size())};
  if (!frame) return misshapen;
  const bool icrc_is_right = mad::icrc_is_right(link, *frame, port::fast_crc32);
  // A sender whose ICRCs have been right may spoil one on purpose. The receiver just drops it.
  if (!icrc_is_right && sends_uc && judge::is_spoiled(link, *frame)) return BadFrame{};
  sends_uc =
      sends_uc || (icrc_is_right && mad::service_of(frame->packet.bth.opcode) == mad::Service::kUc);
  judge::Findings found;
  // In a simulation no capture can be to blame, so what is doubtful is wrong.
  judge::check_frame({link, *frame, icrc_is_right, ethernet}, found);
  if (!mad::is_management(frame->packet)) judge::check_packet(frame->packet, 0, found);
  if (const judge::Finding* fault = found.first_fault()) {
    if (fault->code != "bad_icrc")
      return BadFrame{fmt::format("{}: {}", fault->code, fault->cause)};
    return BadFrame{fmt::format("bad ICRC: expected {:#010x}, got {:#010x}{}",
                                mad::icrc(link, frame->covered), frame->stored_icrc(),
                                fault->cause.substr(fault->cause.find(": ")))};
  }
  if (!decoded) return misshapen;
  if (mad::wrong_checksum(link, *frame, port::fast_crc32)) return BadFrame{"bad VCRC"};
  return frame->packet;
}

}  // namespace

Expected<mad::Packet, BadFrame> Wire::decode(Bytes frame) {
  if (framing_ == Framing::kMad) return decode_mad(frame);
  if (framing_ != Framing::kEthernet) return decode_checked(link(), frame, {}, sends_uc_);
  constexpr std::size_t kStart = mad::EthernetHeader::kSize;
  if (frame.size() < kStart) return BadFrame{"a frame shorter than an Ethernet header"};
  const auto header = mad::decode_at<mad::EthernetHeader>(frame);
  const bool ip = header.type == mad::EtherType::kIpv4 || header.type == mad::EtherType::kIpv6;
  if (!ip) return BadFrame{};
  auto packet = decode_checked(link(), frame.subspan(kStart), frame.first(kStart), sends_uc_);
  if (packet) peer_mac_ = header.source;
  return packet;
}

Buffer Wire::encode(const mad::Packet& packet, std::uint16_t serial, port::Variety variety) const {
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
  mad::Framing framing{link(), mad::kRoceV2Port, port::fast_crc32};
  if (variety.ip_identification) framing.ipv4_identification = serial;
  if (serial != 0 && variety.source_port)
    framing.udp_source_port = static_cast<std::uint16_t>(0xc000U | mad::mix(serial));
  const auto frame = mad::encode_frame(framing, packet, MutableBytes{bytes}.subspan(start));
  bytes.resize(frame ? start + frame->size() : 0);
  return bytes;
}

}  // namespace fpgacm::hdl
