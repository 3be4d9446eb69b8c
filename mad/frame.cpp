#include "mad/frame.hpp"

namespace fpgacm::mad {
namespace {

void store_little_endian(MutableBytes out, std::uint32_t value) {
  for (std::uint8_t& byte : out) {
    byte = static_cast<std::uint8_t>(value);
    value >>= 8U;
  }
}

std::uint32_t load_little_endian(Bytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) value = value << 8U | bytes[i];
  return value;
}

std::uint16_t length16(std::size_t size) { return static_cast<std::uint16_t>(size); }

// Each encoder is given the frame from its own header through the ICRC.

Encoded encode_grh(const Path& path, std::uint8_t next_header, MutableBytes out) {
  return encode_at(Grh{.traffic_class = path.traffic_class,
                       .flow_label = path.flow_label,
                       .payload_length = length16(out.size() - Grh::kSize),
                       .next_header = next_header,
                       .hop_limit = path.hop_limit,
                       .sgid = path.local_gid,
                       .dgid = path.remote_gid},
                   out);
}

Encoded encode_infiniband(const Path& path, std::uint8_t virtual_lane, MutableBytes out) {
  const Encoded lrh =
      encode_at(Lrh{.virtual_lane = virtual_lane,
                    .sl = path.sl,
                    .next_header = path.is_global() ? LinkNext::kGrh : LinkNext::kBth,
                    .dlid = path.remote_lid,
                    .packet_length = length16(out.size() / 4),
                    .slid = path.local_lid},
                out);
  if (!lrh || !path.is_global()) return lrh;
  return encode_grh(path, kNextHeaderBth, out.subspan(Lrh::kSize));
}

Encoded encode_ipv4(const Path& path, std::uint16_t identification, MutableBytes out) {
  Ipv4Header header{.type_of_service = path.traffic_class,
                    .total_length = length16(out.size()),
                    .identification = identification,
                    .time_to_live = path.hop_limit,
                    .source = static_cast<std::uint32_t>(path.local_gid.guid().value),
                    .destination = static_cast<std::uint32_t>(path.remote_gid.guid().value)};
  if (const Encoded unsummed = encode_at(header, out); !unsummed) return unsummed;
  header.checksum = internet_checksum(out.first(Ipv4Header::kSize));
  return encode_at(header, out);
}

Encoded encode_roce_v2(const Framing& framing, const Path& path, MutableBytes out) {
  const Encoded ip = path.remote_gid.is_ipv4() ? encode_ipv4(path, framing.ipv4_identification, out)
                                               : encode_grh(path, kNextHeaderUdp, out);
  if (!ip) return ip;
  const MutableBytes udp = out.subspan(link_headers_size(Link::kRoceV2, path) - UdpHeader::kSize);
  return encode_at(
      UdpHeader{.source_port = framing.udp_source_port, .length = length16(udp.size())}, udp);
}

// Each of these fills in the path and the BTH's offset, and returns where the ICRC ends.
using End = Expected<std::size_t, FrameError>;

End open_grh(Bytes bytes, std::uint8_t next_header, Frame& frame) {
  if (bytes.size() < Grh::kSize) return FrameError::kTruncated;
  const auto grh = decode_at<Grh>(bytes);
  if (grh.version != 6 || grh.next_header != next_header) return FrameError::kOtherTraffic;
  Path& path = frame.packet.path;
  path.local_gid = grh.dgid;
  path.remote_gid = grh.sgid;
  path.flow_label = grh.flow_label;
  path.traffic_class = grh.traffic_class;
  path.hop_limit = kReplyHopLimit;
  frame.bth_offset = Grh::kSize;
  return Grh::kSize + grh.payload_length;
}

End open_infiniband(Bytes bytes, Frame& frame) {
  if (bytes.size() < Lrh::kSize) return FrameError::kTruncated;
  const auto lrh = decode_at<Lrh>(bytes);
  if (lrh.next_header < LinkNext::kBth) return FrameError::kOtherTraffic;
  if (lrh.next_header == LinkNext::kGrh) {
    if (const End end = open_grh(bytes.subspan(Lrh::kSize), kNextHeaderBth, frame); !end)
      return end.error();
  }
  frame.packet.path.local_lid = lrh.dlid;
  frame.packet.path.remote_lid = lrh.slid;
  frame.packet.path.sl = lrh.sl;
  frame.packet.virtual_lane = lrh.virtual_lane;
  frame.bth_offset += Lrh::kSize;
  return std::size_t{lrh.packet_length} * 4;
}

End open_ipv4(Bytes bytes, Frame& frame) {
  if (bytes.size() < Ipv4Header::kSize) return FrameError::kTruncated;
  const auto ip = decode_at<Ipv4Header>(bytes);
  const bool plain = ip.header_words == 5 && !ip.more_fragments && ip.fragment_offset == 0;
  if (!plain || ip.protocol != kNextHeaderUdp) return FrameError::kOtherTraffic;
  Path& path = frame.packet.path;
  path.local_gid = Gid::from_ipv4(ip.destination);
  path.remote_gid = Gid::from_ipv4(ip.source);
  path.traffic_class = ip.type_of_service;
  path.hop_limit = kReplyHopLimit;
  frame.bth_offset = Ipv4Header::kSize;
  return std::size_t{ip.total_length};
}

End open_roce_v2(Bytes bytes, Frame& frame) {
  const bool ipv4 = !bytes.empty() && bytes[0] >> 4U == 4;
  const End end = ipv4 ? open_ipv4(bytes, frame) : open_grh(bytes, kNextHeaderUdp, frame);
  if (!end) return end.error();
  if (bytes.size() < frame.bth_offset + UdpHeader::kSize) return FrameError::kTruncated;
  const auto udp = decode_at<UdpHeader>(bytes, frame.bth_offset);
  if (udp.destination_port != kRoceV2Port) return FrameError::kOtherTraffic;
  if (frame.bth_offset + udp.length != *end) return FrameError::kMalformed;
  frame.bth_offset += UdpHeader::kSize;
  return *end;
}

End open(Link link, Bytes bytes, Frame& frame) {
  if (link == Link::kInfiniBand) return open_infiniband(bytes, frame);
  return link == Link::kRoceV1 ? open_grh(bytes, kNextHeaderBth, frame)
                               : open_roce_v2(bytes, frame);
}

}  // namespace

std::size_t link_headers_size(Link link, const Path& path) {
  if (link == Link::kInfiniBand) return Lrh::kSize + (path.is_global() ? Grh::kSize : 0);
  if (link == Link::kRoceV1) return Grh::kSize;
  return (path.remote_gid.is_ipv4() ? Ipv4Header::kSize : Grh::kSize) + UdpHeader::kSize;
}

Encoded encode_link_headers(const Framing& framing, const Path& path, MutableBytes out,
                            std::uint8_t virtual_lane) {
  if (framing.link == Link::kInfiniBand) return encode_infiniband(path, virtual_lane, out);
  if (framing.link == Link::kRoceV1) return encode_grh(path, kNextHeaderBth, out);
  return encode_roce_v2(framing, path, out);
}

Expected<Bytes, FrameError> encode_frame(const Framing& framing, const Packet& packet,
                                         MutableBytes out) {
  const std::size_t bth_offset = link_headers_size(framing.link, packet.path);
  const std::size_t covered = bth_offset + encoded_size(packet);
  const std::size_t end = covered + kIcrcSize;
  const std::size_t size = end + (framing.link == Link::kInfiniBand ? kVcrcSize : 0);
  if (packet.payload.size() > kMaxPayload || size > out.size()) return FrameError::kNoRoom;
  if (!encode_link_headers(framing, packet.path, out.first(end), packet.virtual_lane) ||
      !encode_packet(packet, out.subspan(bth_offset))) {
    return FrameError::kTooWide;
  }
  store_little_endian(out.subspan(covered, kIcrcSize),
                      icrc(framing.link, out.first(covered), framing.crc32));
  if (size > end) store_little_endian(out.subspan(end, kVcrcSize), vcrc(out.first(end)));
  return Bytes{out.first(size)};
}

Expected<void, FrameError> decode_frame(Link link, Bytes bytes, Frame& frame) {
  const End end = open(link, bytes, frame);
  if (!end) return end.error();
  if (*end < frame.bth_offset + Bth::kSize + kIcrcSize) return FrameError::kMalformed;
  if (*end > bytes.size()) return FrameError::kTruncated;
  frame.covered = bytes.first(*end - kIcrcSize);
  frame.trailer = bytes.subspan(*end - kIcrcSize);
  if (!decode_packet(frame.covered.subspan(frame.bth_offset), frame.packet))
    return FrameError::kMalformed;
  return {};
}

Expected<Frame, FrameError> decode_frame(Link link, Bytes bytes) {
  Frame frame;
  if (const auto decoded = decode_frame(link, bytes, frame); !decoded) return decoded.error();
  return frame;
}

std::uint32_t Frame::stored_icrc() const { return load_little_endian(trailer.first(kIcrcSize)); }

bool icrc_is_right(Link link, const Frame& frame, Crc32 crc32) {
  return frame.stored_icrc() == icrc(link, frame.covered, crc32);
}

bool vcrc_is_right(const Frame& frame) {
  if (frame.trailer.size() < kIcrcSize + kVcrcSize) return false;
  const Bytes through_icrc{frame.covered.data(), frame.covered.size() + kIcrcSize};
  return load_little_endian(frame.trailer.subspan(kIcrcSize, kVcrcSize)) == vcrc(through_icrc);
}

std::optional<Checksum> wrong_checksum(Link link, const Frame& frame, Crc32 crc32) {
  if (!icrc_is_right(link, frame, crc32)) return Checksum::kIcrc;
  if (link == Link::kInfiniBand && frame.trailer.size() > kIcrcSize && !vcrc_is_right(frame)) {
    return Checksum::kVcrc;
  }
  const bool ipv4 = link == Link::kRoceV2 && frame.covered[0] >> 4U == 4;
  if (ipv4 && internet_checksum(frame.covered.first(Ipv4Header::kSize)) != 0) {
    return Checksum::kIpv4Header;
  }
  return std::nullopt;
}

}  // namespace fpgacm::mad
