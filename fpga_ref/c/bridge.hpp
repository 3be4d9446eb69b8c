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

}  // namespace fpgacm::c
