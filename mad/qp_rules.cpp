#include "mad/qp_rules.hpp"

#include <algorithm>

#include "mad/partition.hpp"
#include "mad/timing.hpp"

namespace fpgacm::mad {
namespace {

bool is_unicast(Lid lid) { return lid.value != 0 && lid != kPermissiveLid; }

// Each side receives from the PSN that it advertised, and sends from the peer's.
QpAttributes active_attributes(QpType type, const Req& req, const Rep& rep, const Path& path) {
  return {.type = type,
          .role = Role::kActive,
          .qp_num = req.local_qpn,
          .remote_read = req.responder_resources > 0,
          .path = path,
          .dest_qp_num = qpn_of(rep, type),
          .rq_psn = req.starting_psn,
          .max_dest_rd_atomic = rep.initiator_depth,
          .sq_psn = rep.starting_psn,
          .max_rd_atomic = rep.responder_resources,
          .retry_cnt = req.retry_count,
          .rnr_retry = rep.rnr_retry_count,
          .timeout = ack_timeout(rep.target_ack_delay, path.packet_lifetime)};
}

QpAttributes passive_attributes(QpType type, const Req& req, const Rep& rep, const Path& path) {
  return {
      .type = type,
      .role = Role::kPassive,
      .qp_num = qpn_of(rep, type),
      .remote_read = rep.responder_resources > 0,
      .path = path,
      .dest_qp_num = req.local_qpn,
      .rq_psn = rep.starting_psn,
      .max_dest_rd_atomic = rep.responder_resources,
      .sq_psn = req.starting_psn,
      .max_rd_atomic = rep.initiator_depth,
      .retry_cnt = req.retry_count,
      .rnr_retry = req.rnr_retry_count,
      .timeout = static_cast<std::uint8_t>(packet_lifetime_of(req.primary.local_ack_timeout) + 1)};
}

}  // namespace

std::optional<QpType> qp_type_of(const Req& req) {
  return qp_type_of(req.transport_service_type, req.extended_transport_type);
}

void set_qp_type(Req& req, QpType type) {
  req.transport_service_type = type == QpType::kUc ? TransportService::kUc : TransportService::kRc;
  if (type != QpType::kXrc) return;
  req.transport_service_type = TransportService::kExtended;
  req.extended_transport_type = ExtendedTransport::kXrc;
  req.responder_resources = req.retry_count = req.rnr_retry_count = 0;
  req.srq = false;
}

void set_qp(Rep& rep, QpType type, Qpn qpn) {
  if (type != QpType::kXrc) {
    rep.local_qpn = qpn;
    return;
  }
  rep.local_eecn = qpn;
  rep.initiator_depth = 0;
  rep.end_to_end_flow_control = false;
  rep.srq = true;
}

template <class WirePath>
WirePath to_wire(const Path& path, std::uint8_t ack_delay) {
  const bool routed = path.hop_limit > 1;
  const auto or_permissive = [&](Lid lid) { return routed && lid == Lid{} ? kPermissiveLid : lid; };
  WirePath wire;
  wire.local_lid = or_permissive(path.local_lid);
  wire.remote_lid = or_permissive(path.remote_lid);
  wire.local_gid = path.local_gid;
  wire.remote_gid = path.remote_gid;
  wire.flow_label = path.flow_label;
  wire.packet_rate = path.rate;
  wire.traffic_class = path.traffic_class;
  wire.hop_limit = path.hop_limit;
  wire.sl = path.sl;
  wire.subnet_local = !routed;
  wire.local_ack_timeout = ack_timeout(ack_delay, path.packet_lifetime);
  return wire;
}
template ReqPath to_wire(const Path&, std::uint8_t);
template LapPath to_wire(const Path&, std::uint8_t);

template <class WirePath>
Path from_wire(const WirePath& wire, const Path& like) {
  const bool has_lids = is_unicast(wire.local_lid) && is_unicast(wire.remote_lid);
  return {.local_gid = wire.remote_gid,
          .remote_gid = wire.local_gid,
          .flow_label = wire.flow_label,
          .local_lid = has_lids ? wire.remote_lid : Lid{},
          .remote_lid = has_lids ? wire.local_lid : Lid{},
          .pkey = like.pkey,
          .sl = wire.sl,
          .traffic_class = wire.traffic_class,
          .hop_limit = wire.hop_limit,
          .mtu = like.mtu,
          .rate = wire.packet_rate,
          .packet_lifetime = packet_lifetime_of(wire.local_ack_timeout)};
}
template Path from_wire(const ReqPath&, const Path&);
template Path from_wire(const LapPath&, const Path&);

Path passive_path(const Req& req, const Path& arrival) {
  Path path = from_wire(req.primary, Path{.pkey = req.pkey, .mtu = req.path_mtu});
  fit_to_arrival(path, arrival);
  return path;
}

void fit_to_arrival(Path& path, const Path& arrival) {
  // The answer has a GRH exactly when the REQ had one, whatever its hop limit field says.
  path.hop_limit = arrival.hop_limit;
  // The REQ shows its sender's membership. If that is limited, it drops data with the same key.
  if (same_partition(path.pkey, arrival.pkey)) path.pkey = arrival.pkey;
  const bool roce = arrival.remote_lid == Lid{};
  if (roce || !is_unicast(path.local_lid) || !is_unicast(path.remote_lid)) {
    path.local_lid = arrival.local_lid;
    path.remote_lid = arrival.remote_lid;
  }
}

void clear_what_the_type_lacks(QpAttributes& qp) {
  const bool uc = qp.type == QpType::kUc;
  const bool xrc = qp.type == QpType::kXrc;
  if (uc || (xrc && qp.role == Role::kActive)) {
    qp.remote_read = false;
    qp.max_dest_rd_atomic = 0;
  }
  if (uc || (xrc && qp.role == Role::kPassive)) qp.max_rd_atomic = qp.retry_cnt = qp.rnr_retry = 0;
  if (uc) qp.timeout = 0;
}

QpAttributes qp_attributes(Role role, const Req& req, const Rep& rep, const Path& path) {
  const QpType type = qp_type_of(req).value_or(QpType::kRc);
  QpAttributes qp =
      (role == Role::kPassive ? passive_attributes : active_attributes)(type, req, rep, path);
  clear_what_the_type_lacks(qp);
  return qp;
}

void set_alternate(QpAttributes& qp, const Path& path, const Rep& rep) {
  qp.alt_path = path;
  qp.alt_path->pkey = qp.path.pkey;
  qp.alt_path->mtu = qp.path.mtu;
  // The passive side's lifetime was derived from the ACK timeout that the active side sent.
  const unsigned delay = qp.role == Role::kActive ? rep.target_ack_delay : 0;
  qp.alt_timeout = qp.type == QpType::kUc ? 0 : ack_timeout(delay, path.packet_lifetime);
}

}  // namespace fpgacm::mad
