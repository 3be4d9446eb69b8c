#include "sa/port.hpp"

#include <algorithm>

#include "mad/partition.hpp"

namespace fpgacm::sa {

PKeyTable::PKeyTable(std::span<const PKey> table) : entries_{} {
  std::size_t count = 0;
  for (const PKey pkey : table) {
    const bool unused = (pkey.value | mad::kFullMember) == mad::kFullMember;
    if (!unused && count < kCapacity) entries_[count++] = pkey;
  }
}

std::optional<PKey> PKeyTable::find(PKey wanted) const { return mad::own_pkey(entries_, wanted); }

Expected<Path, Failure> path_from(const LocalPort& port, const PathRecord& record) {
  if (!is_unicast(record.dlid) || !is_valid(record.mtu)) {
    return Failure{Cause::kBadRecord};
  }
  const std::optional<PKey> own = port.pkeys.find(record.pkey);
  if (!own) return Failure{Cause::kNotMember, record.pkey.value};
  return Path{.local_gid = record.sgid,
              .remote_gid = record.dgid,
              .flow_label = record.flow_label,
              .local_lid = record.slid,
              .remote_lid = record.dlid,
              .pkey = *own,
              .sl = record.sl,
              .traffic_class = record.traffic_class,
              .hop_limit = record.hop_limit,
              .mtu = std::min(record.mtu, port.mtu),
              .rate = record.rate,
              .packet_lifetime = std::min<std::uint8_t>(record.packet_lifetime, mad::kMaxExponent)};
}

Expected<Path, Failure> static_path(const LocalPort& port, Lid dlid, Guid peer,
                                    std::optional<PKey> pkey) {
  const Path defaults;
  return path_from(port, {.dgid = Gid::from(port.gid.prefix(), peer),
                          .sgid = port.gid,
                          .dlid = dlid,
                          .slid = port.lid,
                          .pkey = pkey.value_or(port.pkeys.preferred()),
                          .mtu = defaults.mtu,
                          .packet_lifetime = defaults.packet_lifetime});
}

}  // namespace fpgacm::sa
