#include "fpga_ref/c/bridge.hpp"
#include "mad/ecn.hpp"
#include "mad/frame.hpp"
#include "mad/partition.hpp"

using namespace fpgacm;

static_assert(FPGACM_ROCE_V2 == static_cast<int>(mad::Link::kRoceV2));
static_assert(FPGACM_MAX_FRAME >= mad::kMaxFrameSize);

namespace {

bool is_addressed_to(const fpgacm_port& port, const Path& path) {
  if (!mad::can_talk(path.pkey, PKey{port.pkey})) return false;
  if (port.link == FPGACM_INFINIBAND) return path.local_lid == Lid{port.lid};
  return std::memcmp(path.local_gid.bytes.data(), port.gid, sizeof(port.gid)) == 0;
}

int drop(uint32_t& counter) {
  ++counter;
  return FPGACM_FRAME_DROPPED;
}

}  // namespace

int fpgacm_read_frame(fpgacm_port* port, const uint8_t* frame, size_t size, fpgacm_mad* mad) {
  const auto link = static_cast<mad::Link>(port->link);
  auto read = mad::decode_frame(link, {frame, size});
  if (!read) {
    return drop(read.error() == mad::FrameError::kOtherTraffic ? port->dropped_not_ours
                                                               : port->dropped_malformed);
  }
  if (!mad::icrc_is_right(link, *read)) return drop(port->dropped_bad_crc);
  if (!is_addressed_to(*port, read->packet.path)) return drop(port->dropped_not_ours);
  if (!mad::is_management(read->packet)) return FPGACM_FRAME_DATA;
  read->packet.path.pkey = PKey{port->pkey};  // It was the sender's, who may be a limited member.
  return c::deliver(mad::datagram_of(read->packet), mad) ? FPGACM_FRAME_MAD
                                                         : drop(port->dropped_malformed);
}

size_t fpgacm_write_frame(const fpgacm_port* port, const fpgacm_mad* mad, uint8_t* frame,
                          size_t capacity) {
  mad::Packet packet = mad::packet_of(c::held<mad::Datagram>(mad));
  mad::clear_ecn(packet.path);
  const auto written =
      mad::encode_frame({static_cast<mad::Link>(port->link)}, packet, {frame, capacity});
  return written ? written->size() : 0;
}
