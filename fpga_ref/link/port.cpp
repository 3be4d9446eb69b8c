#include "fpga_ref/link/port.hpp"

#include "mad/frame.hpp"
#include "mad/partition.hpp"

namespace fpgacm::ref {

std::optional<mad::Packet> Port::unframe(Bytes frame) {
  mad::Frame read;
  if (const auto decoded = mad::decode_frame(state_.link, frame, read); !decoded) {
    ++(decoded.error() == mad::FrameError::kOtherTraffic ? drops_.not_ours : drops_.malformed);
    return std::nullopt;
  }
  if (mad::wrong_checksum(state_.link, read, crc32_)) {
    ++drops_.bad_crc;
    return std::nullopt;
  }
  return read.packet;
}

bool Port::admit_partition(mad::Packet& packet) {
  const std::optional<PKey> own = mad::own_pkey(state_.pkeys, packet.path.pkey);
  if (!own || !mad::can_talk(*own, packet.path.pkey)) {
    ++drops_.wrong_pkey;
    return false;
  }
  packet.path.pkey = *own;
  return true;
}

Bytes Port::frame(const mad::Packet& packet, MutableBytes out) {
  const auto written = mad::encode_frame({.link = state_.link, .crc32 = crc32_}, packet, out);
  if (written) return *written;
  ++drops_.unsendable;
  return {};
}

}  // namespace fpgacm::ref
