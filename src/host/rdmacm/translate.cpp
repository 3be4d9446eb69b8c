#include "host/rdmacm/translate.hpp"

#include <endian.h>

#include <algorithm>
#include <cstring>

#include "data/qp/verbs/attributes.hpp"
#include "mad/ip_cm.hpp"
#include "sa/records.hpp"
#include "text/format.hpp"

namespace fpgacm::host::kernel {
namespace {

constexpr std::uint8_t kLinuxResponseTimeout = 20;  // 4.3 s
// The least that is worth leaving for one more REQ.
constexpr Duration kTimeToAnswer = std::chrono::seconds{1};

bool is_connected_ip_service(ServiceId service) {
  const auto space = mad::port_space(service);
  return space == PortSpace::kTcp || space == PortSpace::kIb;
}

// Without an IP CM header, the kernel still treats the first two bytes as the start of one.
Result<> check_raw_private_data(Bytes data) {
  constexpr const char* kInstead = "Start it with two zero bytes";
  if (!data.empty() && data[0] != 0) {
    return cannot("send private data whose first byte is not 0, which it would overwrite",
                  kInstead);
  }
  if (data.size() > 1 && (data[1] >> 4U == 4 || data[1] >> 4U == 6)) {
    return cannot("send private data whose second byte Linux would read as an IP version",
                  kInstead);
  }
  return {};
}

Address ib_address(const Gid& gid, PKey pkey, ServiceId service, std::uint64_t mask) {
  Address address{};
  address.ib = {.sib_family = AF_IB,
                .sib_pkey = htobe16(pkey.value),
                .sib_sid = htobe64(service.value),
                .sib_sid_mask = htobe64(mask)};
  std::copy(gid.bytes.begin(), gid.bytes.end(), address.ib.sib_addr.sib_raw);
  return address;
}

Address ip_address(const Gid& gid, std::uint16_t port, unsigned scope) {
  Address address{};
  address.ip = port::socket_address(port::family_of(gid), gid, port, scope);
  return address;
}

rdma_port_space space_of(ServiceId service) {
  if (mad::port_space(service) == PortSpace::kUdp) return RDMA_PS_UDP;
  return mad::port_space(service) == PortSpace::kTcp ? RDMA_PS_TCP : RDMA_PS_IB;
}

// Each type of queue pair takes its own set of attributes.
QpType type_of(const StateAttributes& rtr, const StateAttributes& rts) {
  const bool responds = (rtr.mask & IBV_QP_MAX_DEST_RD_ATOMIC) != 0;
  const bool requests = (rts.mask & IBV_QP_RETRY_CNT) != 0;
  if (responds != requests) return QpType::kXrc;
  return responds ? QpType::kRc : QpType::kUc;
}

}  // namespace

Error cannot(std::string_view what, const text::Advice& instead) {
  return text::error(ErrorCode::kUnsupported, fmt::format("the kernel back end cannot {}", what),
                     text::advice("{}{} {}, on a host where ib_cm is not loaded", instead,
                                  instead.empty() ? "Use" : ", or use", OptionId::kTransportUmad));
}

Result<> check_qp(const QpOptions& options) {
  if (options.psn) return cannot("start from a chosen PSN");
  return {};
}

Result<> check_connect(bool infiniband, ServiceId service, const ConnectOptions& options) {
  if (auto possible = check_qp(options.qp); !possible) return possible;
  if (options.response_timeout || options.max_retries != ConnectOptions{}.max_retries) {
    return cannot("change the CM's response timeout or its number of retries");
  }
  if (infiniband) {
    return mad::port_space(service) ? Result<>{} : check_raw_private_data(options.private_data);
  }
  if (!is_connected_ip_service(service)) {
    return cannot(fmt::format("reach service {} over RoCE", text::service_name(service)),
                  text::advice("Give {} or {}", OptionId::kTcpService, OptionId::kIbService));
  }
  if (options.qp_type != QpType::kRc && space_of(service) != RDMA_PS_IB) {
    return cannot(fmt::format("connect {} to a tcp: service", options.qp_type),
                  text::advice("Give {}", OptionId::kIbService));
  }
  return {};
}

Result<> check_listen(ServiceId service) {
  // Port 0 would have the kernel choose another.
  if (is_connected_ip_service(service) && mad::service_port(service) != 0) return {};
  return cannot(fmt::format("listen on service {}", text::service_name(service)),
                text::advice("Give {} or {}", OptionId::kTcpService, OptionId::kIbService));
}

Ends connecting_ends(bool infiniband, ServiceId service, const Path& path, unsigned scope) {
  if (!infiniband) {
    return {space_of(service), ip_address(path.local_gid, 0, scope),
            ip_address(path.remote_gid, mad::service_port(service), scope)};
  }
  // Our own end takes any port of the IB range. The peer's ServiceID is sent as it is.
  return {RDMA_PS_IB,
          ib_address(path.local_gid, path.pkey, ip_service(PortSpace::kIb, 0), RDMA_IB_IP_PS_MASK),
          ib_address(path.remote_gid, path.pkey, service, ServiceId::kMax)};
}

std::optional<Duration> own_resend_wait(const Path& path, Duration left) {
  const Duration linux_wait =
      mad::timeout_of(kLinuxResponseTimeout) + 2 * mad::timeout_of(path.packet_lifetime);
  if (left < kTimeToAnswer || left > linux_wait + kTimeToAnswer) return std::nullopt;
  return left / 2;
}

Ends listening_ends(bool infiniband, ServiceId service, const std::optional<Gid>& bind,
                    unsigned scope) {
  return {space_of(service),
          infiniband ? ib_address(bind.value_or(Gid{}), kDefaultPKey, service, ServiceId::kMax)
                     : ip_address(bind.value_or(Gid{}), mad::service_port(service), scope)};
}

ibv_path_data path_data(ServiceId service, const Path& path) {
  const sa::PathRecord record{.service_id = service,
                              .dgid = path.remote_gid,
                              .sgid = path.local_gid,
                              .dlid = path.remote_lid,
                              .slid = path.local_lid,
                              .flow_label = path.flow_label,
                              .hop_limit = path.hop_limit,
                              .traffic_class = path.traffic_class,
                              .reversible = true,
                              .num_paths = 1,
                              .pkey = path.pkey,
                              .sl = path.sl,
                              .mtu_selector = sa::Selector::kExactly,
                              .mtu = path.mtu,
                              .rate_selector = sa::Selector::kExactly,
                              .rate = path.rate,
                              .packet_lifetime_selector = sa::Selector::kExactly,
                              .packet_lifetime = path.packet_lifetime};
  std::array<std::uint8_t, sizeof(ibv_path_record)> bytes{};
  static_cast<void>(mad::encode_at(record, bytes));  // A resolved path's values all fit.
  ibv_path_data data{.flags =
                         IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL};
  std::memcpy(&data.path, bytes.data(), bytes.size());
  return data;
}

Path path_of(bool infiniband, const ibv_sa_path_rec& record) {
  return {.local_gid = data::gid_of(record.sgid),
          .remote_gid = data::gid_of(record.dgid),
          .flow_label = be32toh(record.flow_label) & 0xf'ffffU,
          .local_lid = infiniband ? Lid{be16toh(record.slid)} : Lid{},
          .remote_lid = infiniband ? Lid{be16toh(record.dlid)} : Lid{},
          .pkey = PKey{be16toh(record.pkey)},
          .sl = record.sl,
          .traffic_class = record.traffic_class,
          .hop_limit = record.hop_limit,
          .mtu = static_cast<Mtu>(record.mtu),
          .rate = record.rate,
          .packet_lifetime = record.packet_life_time};
}

QpAttributes attributes_of(Role role, Path path, const StateAttributes& rtr,
                           const StateAttributes& rts) {
  // The address vector has the last word: on the passive side it follows how the REQ arrived.
  const ibv_ah_attr& vector = rtr.values.ah_attr;
  path.hop_limit = vector.is_global != 0 ? std::max<std::uint8_t>(vector.grh.hop_limit, 1) : 0;
  if (path.remote_lid != Lid{}) path.remote_lid = Lid{vector.dlid};
  path.mtu = static_cast<Mtu>(rtr.values.path_mtu);
  return {.type = type_of(rtr, rts),
          .role = role,
          .remote_read = rtr.values.max_dest_rd_atomic > 0,
          .path = path,
          .dest_qp_num = Qpn{rtr.values.dest_qp_num},
          .rq_psn = Psn{rtr.values.rq_psn & Psn::kMax},
          .max_dest_rd_atomic = rtr.values.max_dest_rd_atomic,
          .sq_psn = Psn{rts.values.sq_psn & Psn::kMax},
          .max_rd_atomic = rts.values.max_rd_atomic,
          .retry_cnt = rts.values.retry_cnt,
          .rnr_retry = rts.values.rnr_retry,
          .timeout = rts.values.timeout};
}

}  // namespace fpgacm::host::kernel
