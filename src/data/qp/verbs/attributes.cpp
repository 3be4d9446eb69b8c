#include "data/qp/verbs/attributes.hpp"

#include <algorithm>

#include "mad/partition.hpp"
#include "mad/qp_rules.hpp"
#include "port/interfaces.hpp"
#include "text/format.hpp"

namespace fpgacm::data {
namespace {

constexpr std::uint8_t kDefaultHopLimit = 64;

struct Address {
  ibv_ah_attr vector{};
  std::uint16_t pkey_index = 0;
};

// On Ethernet each address is in the table once for each version of RoCE.
Result<std::uint8_t> gid_index(const PortTables& port, const Path& path) {
  const Gid& gid = path.local_gid;
  std::vector<std::uint8_t> indexes;
  std::vector<unsigned> interfaces;
  const std::uint32_t type = port.ethernet ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_IB;
  for (const ibv_gid_entry& entry : port.gids) {
    const Gid candidate = gid_of(entry.gid);
    // An InfiniBand port also answers to its GUID behind the link-local prefix.
    const bool same =
        candidate == gid || (!port.ethernet && Gid::link_local(candidate.guid()) == gid);
    if (same && entry.gid_type == type && entry.gid_index <= UINT8_MAX) {
      indexes.push_back(static_cast<std::uint8_t>(entry.gid_index));
      interfaces.push_back(entry.ndev_ifindex);
    }
  }
  if (!indexes.empty()) return indexes[port::choose_interface(interfaces, path.remote_gid)];
  return Error{ErrorCode::kNoPath,
               fmt::format("{} has no {}GID {}", port.name, port.ethernet ? "RoCEv2 " : "", gid),
               "List its GIDs with 'fpgacm doctor'"};
}

Result<Address> address_of(const Path& path, const PortTables& port) {
  const auto pkey_index = mad::find_pkey(port.pkeys, path.pkey);
  if (!pkey_index) {
    return text::error(
        ErrorCode::kNoPath, fmt::format("{} is not a member of partition {}", port.name, path.pkey),
        text::advice("Add the port to it in the subnet manager, or choose another with {}",
                     OptionId::kPkey));
  }
  ibv_ah_attr vector{.sl = path.sl, .static_rate = path.rate, .port_num = port.number};
  if (!port.ethernet) {
    vector.dlid = path.remote_lid.value;
    vector.src_path_bits = static_cast<std::uint8_t>(path.local_lid.value & ((1U << port.lmc) - 1));
  }
  if (path.is_global() || port.ethernet || port.needs_grh) {
    const auto index = gid_index(port, path);
    if (!index) return index.error();
    vector.is_global = 1;
    vector.grh = {.flow_label = path.flow_label,
                  .sgid_index = *index,
                  .hop_limit = path.is_global() ? path.hop_limit : kDefaultHopLimit,
                  .traffic_class = path.traffic_class};
    std::copy(path.remote_gid.bytes.begin(), path.remote_gid.bytes.end(), vector.grh.dgid.raw);
  }
  return Address{vector, static_cast<std::uint16_t>(*pkey_index)};
}

Transition to_init(const PortTables& port, std::size_t pkey_index, bool remote_read) {
  Transition step{"INIT", {.qp_state = IBV_QPS_INIT}};
  step.mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
  step.attributes.pkey_index = static_cast<std::uint16_t>(pkey_index);
  step.attributes.port_num = port.number;
  step.attributes.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  if (remote_read) step.attributes.qp_access_flags |= IBV_ACCESS_REMOTE_READ;
  if (remote_read && port.atomics) step.attributes.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
  return step;
}

Transition to_rtr(const QpAttributes& qp, const Address& address) {
  Transition step{"RTR", {.qp_state = IBV_QPS_RTR}};
  step.mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  step.attributes.ah_attr = address.vector;
  step.attributes.path_mtu = static_cast<ibv_mtu>(qp.path.mtu);
  step.attributes.dest_qp_num = qp.dest_qp_num.value;
  step.attributes.rq_psn = qp.rq_psn.value;
  if (mad::has_rnr_timer(qp)) {
    step.mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    step.attributes.max_dest_rd_atomic = qp.max_dest_rd_atomic;
    step.attributes.min_rnr_timer = qp.min_rnr_timer;
  }
  return step;
}

Transition to_rts(const QpAttributes& qp, const PortTables& port) {
  Transition step{"RTS", {.qp_state = IBV_QPS_RTS}, IBV_QP_STATE | IBV_QP_SQ_PSN};
  step.attributes.sq_psn = qp.sq_psn.value;
  if (qp.type == QpType::kUc) return step;
  step.mask |= IBV_QP_TIMEOUT;
  step.attributes.timeout = qp.timeout;
  if (qp.type == QpType::kXrc && qp.role == Role::kPassive) return step;
  step.mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  step.attributes.retry_cnt = qp.retry_cnt;
  step.attributes.rnr_retry = qp.rnr_retry;
  // A peer may offer more READs than we asked for, and we need not use them.
  step.attributes.max_rd_atomic = std::min(qp.max_rd_atomic, port.max_rd_atomic);
  return step;
}

void add_alternate(const Address& address, std::uint8_t timeout, Transition& rtr, Transition& rts) {
  rtr.mask |= IBV_QP_ALT_PATH;
  rtr.attributes.alt_ah_attr = address.vector;
  rtr.attributes.alt_pkey_index = address.pkey_index;
  rtr.attributes.alt_port_num = address.vector.port_num;
  rtr.attributes.alt_timeout = timeout;
  rts.mask |= IBV_QP_PATH_MIG_STATE;
  rts.attributes.path_mig_state = IBV_MIG_REARM;
}

}  // namespace

Gid gid_of(const ibv_gid& gid) {
  Gid ours;
  std::copy_n(gid.raw, ours.bytes.size(), ours.bytes.begin());
  return ours;
}

Result<ibv_ah_attr> address_vector(const Path& path, const PortTables& port) {
  const auto address = address_of(path, port);
  if (!address) return address.error();
  return address->vector;
}

Transition provisional_init(const PortTables& port) {
  const auto in_use = std::find_if(port.pkeys.begin(), port.pkeys.end(),
                                   [](PKey pkey) { return mad::same_partition(pkey, pkey); });
  return to_init(port, in_use != port.pkeys.end() ? in_use - port.pkeys.begin() : 0, false);
}

Result<Transition> rearm(const QpAttributes& qp, const PortTables& port) {
  const auto alternate = address_of(*qp.alt_path, port);
  if (!alternate) return alternate.error();
  Transition step{"RTS with an alternate path"};
  add_alternate(*alternate, qp.alt_timeout, step, step);
  return step;
}

Result<std::array<Transition, 3>> transitions_for(const QpAttributes& qp, const PortTables& port) {
  const auto primary = address_of(qp.path, port);
  if (!primary) return primary.error();
  Transition rtr = to_rtr(qp, *primary);
  Transition rts = to_rts(qp, port);
  if (qp.alt_path) {
    const auto alternate = address_of(*qp.alt_path, port);
    if (!alternate) return alternate.error();
    add_alternate(*alternate, qp.alt_timeout, rtr, rts);
  }
  return std::array{to_init(port, primary->pkey_index, qp.remote_read), rtr, rts};
}

}  // namespace fpgacm::data
