#include "port/fabric/sa_records.hpp"

#include <algorithm>

#include "mad/partition.hpp"

namespace fpgacm::fabric {
namespace {

using sa::NodeRecord;
using sa::PathRecord;

constexpr std::uint8_t kRate100Gbps = 16;
constexpr std::uint8_t kPacketLifetime = 18;  // OpenSM's default.

std::optional<PKey> shared_pkey(const PortConfig& from, const PortConfig& to,
                                std::optional<PKey> wanted = {}) {
  for (const PKey own : from.pkeys) {
    const auto talks = [own](PKey other) { return mad::can_talk(own, other); };
    if (wanted && !mad::same_partition(own, *wanted)) continue;
    if (std::any_of(to.pkeys.begin(), to.pkeys.end(), talks)) return wanted.value_or(own);
  }
  return std::nullopt;
}

bool sees(const PortConfig& asker, const PortConfig& port) {
  return asker.port_guid == port.port_guid || shared_pkey(asker, port);
}

NodeRecord node_record(std::span<const PortConfig> ports, const PortConfig& port) {
  NodeRecord record{.lid = port.lid,
                    .base_version = mad::kBaseVersion,
                    .class_version = 1,
                    .node_type = sa::NodeType::kAdapter,
                    .system_image_guid = port.node_guid,
                    .node_guid = port.node_guid,
                    .port_guid = port.port_guid,
                    .partition_capacity = static_cast<std::uint16_t>(port.pkeys.size()),
                    .port_number = port.number};
  for (const PortConfig& other : ports) {
    if (other.node_guid == port.node_guid)
      record.num_ports = std::max(record.num_ports, other.number);
  }
  std::copy(port.description.begin(), port.description.end(), record.description.begin());
  return record;
}

Matches find_nodes(std::span<const PortConfig> ports, const PortConfig& asker, std::uint64_t mask,
                   const NodeRecord& query) {
  const auto allows = [mask](std::uint64_t bit, bool equal) { return (mask & bit) == 0 || equal; };
  Matches matches;
  for (const PortConfig& port : ports) {
    if (sees(asker, port) && allows(NodeRecord::kByLid, query.lid == port.lid) &&
        allows(NodeRecord::kByNodeGuid, query.node_guid == port.node_guid) &&
        allows(NodeRecord::kByPortGuid, query.port_guid == port.port_guid) &&
        allows(NodeRecord::kByPortNumber, query.port_number == port.number)) {
      matches.append(node_record(ports, port));
    }
  }
  return matches;
}

PathRecord path_record(const PortConfig& from, const PortConfig& to, PKey pkey, ServiceId service) {
  return {.service_id = service,
          .dgid = Gid::link_local(to.port_guid),
          .sgid = Gid::link_local(from.port_guid),
          .dlid = to.lid,
          .slid = from.lid,
          .reversible = true,
          .pkey = pkey,
          .mtu_selector = sa::Selector::kExactly,
          .mtu = std::min(from.mtu, to.mtu),
          .rate_selector = sa::Selector::kExactly,
          .rate = kRate100Gbps,
          .packet_lifetime_selector = sa::Selector::kExactly,
          .packet_lifetime = from.lid == to.lid ? std::uint8_t{0} : kPacketLifetime};
}

Matches find_paths(std::span<const PortConfig> ports, const PortConfig& asker, std::uint64_t mask,
                   const PathRecord& query) {
  if ((mask & (PathRecord::kBySgid | PathRecord::kBySlid)) == 0) {
    return {.status = sa::kStatusInsufficientComponents};
  }
  const auto allows = [mask](std::uint64_t bit, bool equal) { return (mask & bit) == 0 || equal; };
  std::optional<PKey> wanted;
  if ((mask & PathRecord::kByPKey) != 0) wanted = query.pkey;
  const auto from = std::find_if(ports.begin(), ports.end(), [&](const PortConfig& port) {
    return allows(PathRecord::kBySgid, query.sgid == Gid::link_local(port.port_guid)) &&
           allows(PathRecord::kBySlid, query.slid == port.lid);
  });
  Matches matches;
  if (from == ports.end() || !sees(asker, *from)) return matches;
  for (const PortConfig& to : ports) {
    const std::optional<PKey> pkey = shared_pkey(*from, to, wanted);
    if (pkey && sees(asker, to) && allows(PathRecord::kByDlid, query.dlid == to.lid) &&
        allows(PathRecord::kByDgid, query.dgid == Gid::link_local(to.port_guid))) {
      matches.append(path_record(*from, to, *pkey, query.service_id));
    }
  }
  return matches;
}

}  // namespace

Matches find_records(std::span<const PortConfig> ports, const PortConfig& asker,
                     const mad::Mad& query) {
  const sa::Headers headers = sa::headers_of(query);
  const mad::Method method = headers.common.method;
  const std::uint64_t mask = headers.sa.component_mask;
  if (headers.common.class_version != mad::kClassVersion) return {.status = mad::kStatusBadVersion};
  if (method != mad::Method::kGet && method != mad::Method::kGetTable) {
    return {.status = mad::kStatusBadAttribute};
  }
  switch (static_cast<sa::Attribute>(headers.common.attribute_id)) {
    case sa::Attribute::kNodeRecord:
      return find_nodes(ports, asker, mask, mad::decode_at<NodeRecord>(query, sa::kDataOffset));
    case sa::Attribute::kPathRecord:
      return find_paths(ports, asker, mask, mad::decode_at<PathRecord>(query, sa::kDataOffset));
    default: return {.status = mad::kStatusBadAttribute};
  }
}

}  // namespace fpgacm::fabric
