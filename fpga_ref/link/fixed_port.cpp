#include "fpga_ref/link/fixed_port.hpp"

namespace fpgacm::ref {

FixedPort::FixedPort(mad::Link link, Lid lid, const Gid& gid, PKey pkey, mad::Crc32 crc32)
    : Port({.link = link, .gid = gid, .lid = lid, .pkeys = {&pkey_, 1}}, crc32), pkey_(pkey) {}

std::optional<mad::Packet> FixedPort::read(Bytes bytes) {
  std::optional<mad::Packet> packet = unframe(bytes);
  if (!packet) return std::nullopt;
  const bool ours = state_.link == mad::Link::kInfiniBand ? packet->path.local_lid == state_.lid
                                                          : packet->path.local_gid == state_.gid;
  if (!ours) ++drops_.not_ours;
  if (!ours || !admit_partition(*packet)) return std::nullopt;
  return packet;
}

}  // namespace fpgacm::ref
