// Between the C API's structs and ours.
#pragma once

#include <fpgacm/device.h>

#include <bit>
#include <cstddef>
#include <cstring>
#include <new>
#include <optional>

#include <fpgacm/qp_attributes.hpp>

#include "fpga_ref/config.hpp"
#include "fpga_ref/link/port.hpp"
#include "fpga_ref/responder/responder.hpp"
#include "mad/header.hpp"

namespace fpgacm::c {

// A path and a MAD are laid out alike in both languages, so they cross as they are.
#define FPGACM_SAME_PLACE(member) \
  static_assert(offsetof(fpgacm_path, member) == offsetof(Path, member))
FPGACM_SAME_PLACE(remote_gid);
FPGACM_SAME_PLACE(flow_label);
FPGACM_SAME_PLACE(local_lid);
FPGACM_SAME_PLACE(remote_lid);
FPGACM_SAME_PLACE(pkey);
FPGACM_SAME_PLACE(sl);
FPGACM_SAME_PLACE(traffic_class);
FPGACM_SAME_PLACE(hop_limit);
FPGACM_SAME_PLACE(mtu);
FPGACM_SAME_PLACE(rate);
FPGACM_SAME_PLACE(packet_lifetime);
#undef FPGACM_SAME_PLACE
static_assert(offsetof(fpgacm_mad, qkey) == offsetof(mad::Datagram, qkey));
static_assert(offsetof(fpgacm_mad, bytes) == offsetof(mad::Datagram, mad));

/// The object that was made in the caller's storage.
template <class T, class Storage>
auto& held(Storage* storage) {
  static_assert(sizeof(T) <= sizeof(Storage));
  static_assert(alignof(Storage) % alignof(T) == 0);
  using Held = std::conditional_t<std::is_const_v<Storage>, const T, T>;
  return *std::launder(reinterpret_cast<Held*>(storage));
}

inline ref::Config config_of(const fpgacm_device_config& config) {
  return {.ca_guid = Guid{config.node_guid},
          .services = {reinterpret_cast<const ServiceId*>(config.services), config.service_count},
          .seed = config.seed,
          .tick_ns = config.tick_ns,
          .first_qpn = Qpn{config.first_qpn},
          .mtu = static_cast<Mtu>(config.mtu),
          .qp_types = config.qp_types,
          .responder_resources = config.responder_resources,
          .initiator_depth = config.initiator_depth,
          .ack_delay = config.ack_delay};
}

inline bool deliver(const std::optional<mad::Datagram>& datagram, fpgacm_mad* mad) {
  static_assert(sizeof(*mad) == sizeof(*datagram));
  if (datagram) std::memcpy(mad, &*datagram, sizeof(*mad));
  return datagram.has_value();
}

inline void set_qp(fpgacm_qp& out, const QpAttributes& qp) {
  std::memcpy(&out.path, &qp.path, sizeof(out.path));
  out.qp_num = qp.qp_num.value;
  out.dest_qp_num = qp.dest_qp_num.value;
  out.rq_psn = qp.rq_psn.value;
  out.sq_psn = qp.sq_psn.value;
  out.type = static_cast<std::uint8_t>(qp.type);
  out.active = qp.role == Role::kActive;
  out.max_dest_rd_atomic = qp.max_dest_rd_atomic;
  out.max_rd_atomic = qp.max_rd_atomic;
  out.retry_cnt = qp.retry_cnt;
  out.rnr_retry = qp.rnr_retry;
  out.timeout = qp.timeout;
  out.min_rnr_timer = qp.min_rnr_timer;
}

inline bool deliver(const std::optional<ref::Event>& ours, fpgacm_event* event) {
  if (!ours) return false;
  event->kind = static_cast<uint8_t>(ours->kind);
  event->cause = static_cast<uint8_t>(ours->cause);
  event->reason = static_cast<uint16_t>(ours->reason);
  event->slot = static_cast<uint32_t>(ours->slot);
  event->service_id = ours->service.value;
  event->peer_guid = ours->peer_ca_guid.value;
  event->private_data = ours->private_data.data();
  event->private_data_size = ours->private_data.size();
  set_qp(event->qp, ours->qp);
  return true;
}

/// Makes a kind of `ref::Port` in the caller's storage.
template <class Kind, class Storage, class... Arguments>
fpgacm_link* make_link(Storage* storage, const Arguments&... arguments) {
  static_assert(sizeof(Kind) <= sizeof(Storage));
  ref::Port* port = new (storage) Kind(arguments...);
  return reinterpret_cast<fpgacm_link*>(port);
}

inline ref::Port& port_of(fpgacm_link* link) { return *reinterpret_cast<ref::Port*>(link); }

}  // namespace fpgacm::c
