#include "tools/trace/read/text/carve.hpp"

#include <algorithm>

#include "mad/frame.hpp"

namespace fpgacm::trace {
namespace {

constexpr std::size_t kMadPacketHeaders = mad::Bth::kSize + mad::Deth::kSize;

bool starts_mad(Bytes bytes) {
  if (bytes.size() < 4 || bytes[0] != mad::kBaseVersion) return false;
  const auto mad_class = static_cast<mad::MadClass>(bytes[1]);
  const bool sa = mad_class == mad::MadClass::kSa && bytes[2] == mad::kClassVersion;
  return mad_class == mad::MadClass::kCm || sa;
}

bool is_plausible(const mad::Frame& frame, LinkType type) {
  if (type != LinkType::kInfiniBand) return true;
  // An LRH has few fixed bits, so more must be right.
  const bool lrh_is_clean = (frame.covered[0] & 0x0fU) == 0 && (frame.covered[1] & 0x0cU) == 0 &&
                            (frame.covered[4] & 0xf8U) == 0;
  return lrh_is_clean && frame.packet.bth.version == 0 && frame.packet.path.local_lid != Lid{} &&
         frame.packet.bth.pkey != PKey{};
}

// `available` of the bytes are real. The rest are zeros, so that a frame that is cut is found too.
std::optional<Carving> carve_frame(LinkType type, Bytes bytes, std::size_t available) {
  const auto inner = strip_link_layer(type, bytes);
  if (!inner || inner->control) return std::nullopt;
  const auto frame = mad::decode_frame(inner->link, inner->bytes);
  if (!frame || !is_plausible(*frame, type)) return std::nullopt;
  std::size_t size = frame->trailer.data() - bytes.data() + mad::kIcrcSize;
  if (type == LinkType::kInfiniBand && size + mad::kVcrcSize <= available &&
      mad::vcrc_is_right(*frame)) {
    size += mad::kVcrcSize;
  }
  return Carving{Carving::Kind::kFrame, type, size, 0, mad::icrc_is_right(inner->link, *frame)};
}

std::optional<Carving> carve_behind_preamble(Bytes bytes, std::size_t available) {
  constexpr std::size_t kLongest = 7;
  std::size_t size = 0;
  while (size < kLongest && bytes[size] == 0x55) ++size;
  if (size == 0 || bytes[size] != 0xd5) return std::nullopt;
  ++size;
  auto carving = carve_frame(LinkType::kEthernet, bytes.subspan(size), available);
  if (carving) carving->size += carving->preamble = size;
  return carving;
}

}  // namespace

std::optional<Carving> carve(Bytes bytes) {
  mad::Octets<mad::kMaxFrameSize + 64> padded{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), padded.size()), padded.begin());
  if (starts_mad(bytes)) return Carving{Carving::Kind::kMad, {}, mad::kMadSize};
  if (const auto carving = carve_behind_preamble(padded, bytes.size())) return carving;
  for (const LinkType type : {LinkType::kEthernet, LinkType::kRawIp, LinkType::kSll,
                              LinkType::kSll2, LinkType::kInfiniBand, LinkType::kErf}) {
    if (const auto carving = carve_frame(type, padded, bytes.size())) return carving;
  }
  if (const auto frame = mad::decode_frame(mad::Link::kRoceV1, padded)) {
    return Carving{Carving::Kind::kFrame, LinkType::kGrh, frame->covered.size() + mad::kIcrcSize, 0,
                   mad::icrc_is_right(mad::Link::kRoceV1, *frame)};
  }
  const auto packet = mad::decode_packet(padded);
  if (packet && mad::is_management(*packet) && starts_mad(packet->payload)) {
    return Carving{Carving::Kind::kPacket, {}, kMadPacketHeaders + mad::kMadSize};
  }
  return std::nullopt;
}

Message bare_message(const Carving& carving, Bytes bytes) {
  bytes = bytes.first(carving.size);
  Message message{.packet = carving.kind == Carving::Kind::kPacket
                                ? mad::decode_packet(bytes).value_or(mad::Packet{})
                                : mad::packet_of({})};
  message.packet.payload = bytes.last(mad::kMadSize);
  return message;
}

}  // namespace fpgacm::trace
