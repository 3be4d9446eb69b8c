#include "sa/resolution.hpp"

namespace fpgacm::sa {

Gid Resolution::peer_gid(const LocalPort& port) const {
  const Guid* guid = std::get_if<Guid>(&target_.peer);
  return guid != nullptr ? Gid::from(port.gid.prefix(), *guid) : *std::get_if<Gid>(&target_.peer);
}

Request Resolution::path_request(const LocalPort& port, const Gid& destination) const {
  PathRecord record{.dgid = destination, .sgid = port.gid, .reversible = true, .num_paths = 1};
  std::uint64_t mask = PathRecord::kByDgid | PathRecord::kBySgid | PathRecord::kByReversible |
                       PathRecord::kByNumPaths;
  if (target_.pkey) {
    record.pkey = port.pkeys.find(*target_.pkey).value_or(*target_.pkey);
    mask |= PathRecord::kByPKey;
  }
  if (target_.service) {
    record.service_id = *target_.service;
    mask |= PathRecord::kByServiceId;
  }
  return request_for(mad::Method::kGet, mask, record);
}

Request Resolution::request(const Context& context) const {
  const LocalPort& port = context.port;
  const Guid guid = peer_gid(port).guid();
  switch (stage_) {
    case Stage::kPortsOfNode:
      return request_for(mad::Method::kGetTable, NodeRecord::kByNodeGuid,
                         NodeRecord{.node_guid = guid});
    case Stage::kPortByNumber:
      return request_for(mad::Method::kGet, NodeRecord::kByNodeGuid | NodeRecord::kByPortNumber,
                         NodeRecord{.node_guid = guid, .port_number = port_number_});
    case Stage::kPathToPort:
      return path_request(port, Gid::from(port.gid.prefix(), ports_[next_port_]));
    case Stage::kIsPortKnown:
      return request_for(mad::Method::kGet, NodeRecord::kByPortGuid, NodeRecord{.port_guid = guid});
    case Stage::kPathToPeer: break;
  }
  return path_request(port, peer_gid(port));
}

void Resolution::begin_answer() {
  if (stage_ == Stage::kPortsOfNode) port_count_ = 0;
}

void Resolution::take(Bytes record) {
  if (stage_ == Stage::kPathToPeer || stage_ == Stage::kPathToPort) {
    path_ = mad::decode_at<PathRecord>(record);
    return;
  }
  const auto node = mad::decode_at<NodeRecord>(record);
  if (stage_ == Stage::kPortsOfNode) highest_number_ = node.num_ports;
  if (port_count_ < kMaxPorts) ports_[port_count_++] = node.port_guid;
}

Outcome Resolution::found(const LocalPort& port, const PathRecord& record) const {
  const Expected<Path, Failure> path = path_from(port, record);
  if (!path) return path.error();
  if (stage_ == Stage::kPathToPort) return Resolved{*path, Source::kNodeGuid};
  return Resolved{*path,
                  std::holds_alternative<Gid>(target_.peer) ? Source::kGid : Source::kPortGuid};
}

std::optional<Outcome> Resolution::try_ports() {
  if (port_count_ > 0 && next_port_ == port_count_) return Failure{Cause::kNoPath};
  stage_ = port_count_ > 0 ? Stage::kPathToPort : Stage::kIsPortKnown;
  return std::nullopt;
}

std::optional<Outcome> Resolution::end_answer(const Context& context, bool cut) {
  if (path_) return found(context.port, *path_);
  switch (stage_) {
    case Stage::kPathToPeer:
      stage_ =
          std::holds_alternative<Guid>(target_.peer) ? Stage::kPortsOfNode : Stage::kIsPortKnown;
      return std::nullopt;
    case Stage::kPortsOfNode:
      if (!cut) return try_ports();
      if (port_count_ == 0) return Failure{Cause::kBadRecord};
      stage_ = Stage::kPortByNumber;
      port_count_ = 0;
      [[fallthrough]];
    case Stage::kPortByNumber:
      if (port_number_ == highest_number_ || port_count_ == kMaxPorts) return try_ports();
      ++port_number_;
      return std::nullopt;
    case Stage::kPathToPort: ++next_port_; return try_ports();
    case Stage::kIsPortKnown: break;
  }
  return Failure{port_count_ > 0 ? Cause::kNoPath : Cause::kUnknownPeer};
}

}  // namespace fpgacm::sa
